"""Goals as lines of text: x y z, and then qx qy qz qw where the task has an orientation."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.inputs import Goal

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
    """A heading may name the columns, in any order. Blank lines and `# comments` are skipped."""
    heading: list[str] = []
    for number, line in enumerate(lines, 1):
        # With no space after it, a # may begin a spreadsheet's error, which must not be skipped.
        text = re.sub(r"#(\s.*|$)", "", line.removeprefix("\ufeff")).strip()
        if not any(cells := _cells(text)):
            continue
        if set(HEADING[:3]) <= set(cells):
            heading = cells
            continue
        named = dict(zip(heading, cells, strict=False))
        wanted = [named.get(name, "") for name in HEADING if name in heading] if heading else cells
        try:
            values = [float(cell) for cell in wanted]
        except ValueError:
            values = []
        if len(values) not in (3, 7) or len(cells) > len(heading or cells):
            raise PgArmError(
                f"Line {number} of {source} is not x y z, or x y z qx qy qz qw: {text[:80]!r}."
            )
        yield Goal(values[:3], values[3:] or None)


def _cells(text: str) -> list[str]:
    """Parted by semicolons, and then a comma is a decimal one; else by commas; else by spaces."""
    text = text.lower().rstrip(",;")
    cells = (
        text.replace(",", ".").split(";")
        if ";" in text
        else text.split("," if "," in text else None)
    )
    return [cell.strip(' \t"') for cell in cells]
