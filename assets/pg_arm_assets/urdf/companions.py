"""Finding the MoveIt files that lie beside a description."""

import contextlib
from itertools import islice
from pathlib import Path

from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.urdf.xml import read_bytes

PATTERNS = {"--srdf": ("*.srdf", "*.srdf.xacro"), "--moveit-limits": ("*joint_limits.yaml",)}
FOLDERS = ("", "config/", "srdf/", "*moveit*/config/", "*moveit*/srdf/")
LEVELS_ABOVE = 3  # the file's folder, its package and the repository
MAX_LISTED = 4


def find_companions(description: Path, names: list[str]) -> dict[str, list[Path]]:
    """By the flag that takes them, the files nearby that mention one of the arm's `names`."""

    def is_about_the_arm(path: Path) -> bool:
        with contextlib.suppress(DescriptionError, OSError):
            data = read_bytes(path)
            return b"xacro:" in data or any(name.encode() in data for name in names)
        return False

    found = {}
    for flag, patterns in PATTERNS.items():
        paths = (
            path
            for above in islice(description.absolute().parents, LEVELS_ABOVE)
            for pattern in (folder + name for folder in FOLDERS for name in patterns)
            for path in sorted(above.glob(pattern))
        )
        found[flag] = list(filter(is_about_the_arm, dict.fromkeys(paths)))[:MAX_LISTED]
    return found
