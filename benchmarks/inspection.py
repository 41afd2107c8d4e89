"""How the time of `pg-arm inspect` grows with the size of an arm's meshes."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import trimesh

from pg_arm_assets.presets import PRESETS

SIDES = (50, 158, 500)  # Each has ten times the triangles of the last.


def main(folder: Path) -> None:
    plain = PRESETS["desk4"].file.read_text()
    (folder / "arm.urdf").write_text(re.sub(r"<box [^>]*>", '<mesh filename="link.stl"/>', plain))
    for sides in SIDES:
        # Every vertex is on the hull, which is the worst case.
        mesh = trimesh.creation.uv_sphere(count=(sides, sides // 2)).apply_scale([0.02, 0.02, 0.09])
        mesh.export(folder / "link.stl")
        began = time.perf_counter()
        command = [sys.executable, "-m", "pg_arm", "inspect", str(folder / "arm.urdf")]
        subprocess.run(command, check=True, capture_output=True)
        print(f"two meshes of {len(mesh.faces):9,} triangles: {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
