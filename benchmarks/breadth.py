"""How time and memory grow with the job: joints, meshes, environments, episodes and seconds.

    python benchmarks/breadth.py

Each command runs as users run it, so its time includes starting Python.
"""

import re
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import psutil
import trimesh

import pg_arm
from pg_arm_assets.presets import PRESETS
from pg_arm_envs import tasks
from rates import stepping
from training import watched

SIDES = (50, 500)  # The second mesh has a hundred times the triangles.
LINK = """<link name="l{n}"><collision><origin xyz="0 0 {half}"/><geometry>
<cylinder radius="0.025" length="{body}"/></geometry></collision></link>"""
JOINT = """<joint name="j{n}" type="revolute"><parent link="l{last}"/><child link="l{n}"/>
<origin xyz="0 0 {length}"/><axis xyz="{axis}"/><limit lower="-2.2" upper="2.2" velocity="2.5"/>
</joint>"""


def chain(joints: int) -> str:
    """A metre of arm, whose joints twist and bend by turns."""
    size = {"length": 1 / joints, "half": 0.5 / joints, "body": 0.7 / joints}
    parts = [LINK.format(n=n, **size) for n in range(joints + 1)]
    for n in range(1, joints + 1):
        axis = "0 0 1" if n % 2 and (n == 1 or joints > 3) else "0 1 0"
        parts.append(JOINT.format(n=n, last=n - 1, axis=axis, **size))
    parts.append(
        f'<link name="tool"/><joint name="tip" type="fixed"><parent link="l{joints}"/>'
        f'<child link="tool"/><origin xyz="0 0 {1 / joints}"/></joint>'
    )
    return f'<robot name="chain">{"".join(parts)}</robot>'


def timed(what: str, *arguments: object) -> str:
    seconds, peak, output = watched([sys.executable, "-m", "pg_arm", *map(str, arguments)])
    print(f"| {what} | {seconds:.1f} s | {peak:.2f} GB |", flush=True)
    return output


def descriptions(folder: Path) -> None:
    for joints in (3, 12):
        (urdf := folder / f"{joints}.urdf").write_text(chain(joints))
        out = folder / f"run{joints}"
        flags = ("--robot", urdf, "--budget", "quick", "--out", out)
        output = timed(f"quick `train`, {joints} joints", "train", *flags)
        print(f"|   {re.search('Within.*episodes', output)[0]} | | |")
    plain = PRESETS["desk4"].file.read_text()
    (folder / "arm.urdf").write_text(re.sub(r"<box [^>]*>", '<mesh filename="link.stl"/>', plain))
    for sides in SIDES:
        # Every vertex is on the hull, which is the worst case.
        mesh = trimesh.creation.uv_sphere(count=(sides, sides // 2)).apply_scale([0.02, 0.02, 0.09])
        mesh.export(folder / "link.stl")
        timed(
            f"`inspect`, two meshes of {len(mesh.faces):,} triangles",
            "inspect",
            folder / "arm.urdf",
        )


def commands(folder: Path) -> None:
    run, log = folder / "panda", folder / "flight.jsonl"
    timed("`--help`", "--help")
    timed("quick `train`", "train", "--budget", "quick", "--out", run)
    timed("`export`", "export", run)
    for episodes in (100, 1000):
        timed(f"`eval`, {episodes} episodes", "eval", run, "--episodes", episodes)
    timed("`eval --report`, 100", "eval", run, "--episodes", 100, "--report", folder / "a.html")
    for seconds in (1, 10):
        timed(
            f"`play`, {seconds} s of video",
            "play",
            run,
            "--video",
            folder / "a.mp4",
            "--seconds",
            seconds,
        )
    timed("`run`, 2 s", "run", run, "--seconds", 2, "--log", log)
    timed("`log`, plotted and replayed", "log", log, "--plot", folder / "a.png", "--replay", run)


def environments() -> None:
    arm = pg_arm.inspect()
    sizes = [("reach", count) for count in (1, 64, 4096)] + [(task, 256) for task in tasks.names()]
    for task, count in sizes:
        began = time.perf_counter()
        env = gymnasium.make_vec(f"PgArm/{task.title()}-v0", count, robot=arm, workers=2)
        measure = stepping(env)
        made, steps = time.perf_counter() - began, measure()
        processes = [psutil.Process(), *psutil.Process().children()]
        memory = sum(process.memory_info().rss for process in processes) / 1e9
        print(f"| {task}, {count} arms: {steps:,.0f} steps/s | {made:.1f} s | {memory:.2f} GB |")
        env.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        descriptions(Path(scratch))
        commands(Path(scratch))
    environments()
