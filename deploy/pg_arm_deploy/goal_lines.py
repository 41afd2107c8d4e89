"""Goals as lines of text: x y z, and then qx qy qz qw where the task has an orientation."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pg_arm_deploy.errors import PgArmError
from pg_arm_deploy.goals import Goal

MAX_BYTES = 10_000_000
HEADING = ["x", "y", "z", "qx", "qy", "qz", "qw"]


def read_waypoints(path: str | Path) -> list[Goal]:
    path = Path(path).expanduser()
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise PgArmError(f"{path} is missing, or is not a list of waypoints of up to 10 MB.")
    try:
        goals = list(parsed_goals(path.read_text("utf-8").splitlines(), str(path)))
    except UnicodeDecodeError:
        raise PgArmError(f"{path} is not UTF-8 text.") from None
    if not goals:
        raise PgArmError(f"{path} holds no waypoint.")
    return goals


def parsed_goals(lines: Iterable[str], source: str) -> Iterator[Goal]:
    """Commas or spaces part the numbers. Blank lines, # comments and a heading are skipped."""
    for number, line in enumerate(lines, 1):
        text = line.removeprefix("\ufeff").partition("#")[0].strip()
        words = [word.strip(' \t"') for word in re.split("," if "," in text else r"\s+", text)]
        if not text or [word.lower() for word in words] in (HEADING[:3], HEADING):
            continue
        try:
            values = [float(word) for word in words]
        except ValueError:
            values = []
        if len(values) not in (3, 7):
            raise PgArmError(
                f"Line {number} of {source} is not x y z, or x y z qx qy qz qw: {text[:80]!r}."
            )
        yield Goal(values[:3], values[3:] or None)
