"""Goals as rows of a table, read by its heading."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.inputs import Goal

MAX_BYTES = 10_000_000
# Each field of `Goal`, and its columns. A row fills all of a field's columns, or none.
COLUMNS = {"goal_position": ("x", "y", "z"), "goal_orientation": ("qx", "qy", "qz", "qw")}
# The only columns that are passed over. Any other may change what a row means.
LABELS = (
    "", "name", "label", "point", "waypoint", "id", "index", "description",
    "note", "notes", "comment", "comments", "remark", "remarks",
)  # fmt: skip
WITHOUT_HEADING = [*COLUMNS["goal_position"], *COLUMNS["goal_orientation"]]


def read_waypoints(path: str | Path) -> list[Goal]:
    path = Path(path).expanduser()
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise PgArmError(f"{path} is missing, or is not a list of waypoints of up to 10 MB.")
    try:
        goals = list(parsed_goals(f"{path.read_text('utf-8-sig')}\n".splitlines(True), str(path)))
    except UnicodeDecodeError:
        raise PgArmError(f"{path} is not UTF-8 text.") from None
    if not goals:
        raise PgArmError(f"{path} holds no waypoint.")
    return goals


def parsed_goals(lines: Iterable[str], source: str) -> Iterator[Goal]:
    """Blank lines and comments are skipped, but a comment that names columns is a heading."""
    heading: list[str] = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip() and not line.endswith("\n"):
                raise ValueError("It has no end of line, so it may have been cut short")
            # A # may also begin a spreadsheet's error, such as #DIV/0!, which must not be skipped.
            is_comment = bool(re.match(r"\s*#(?![A-Z/0]+[!?]|N/A)", line))
            text = line.lstrip("# \t") if is_comment else re.sub(r"\s#\s.*", "", line)
            cells, delimiter = _cells(text)
            names = [re.sub(r"\s*[(\[]m[)\]]$", "", cell.lower()) for cell in cells]
            if _is_heading(" ".join(names)):
                heading = _checked_heading(names)
            elif any(cells) and not is_comment:
                yield _goal(cells, heading, delimiter)
        except (ValueError, csv.Error) as error:
            raise PgArmError(
                f"Line {number} of {source}, {line.strip()[:80]!r}: {error}."
            ) from None


def _cells(text: str) -> tuple[list[str], str]:
    text = text.replace(",\t", ", ").rstrip("\r\n")
    unquoted = re.sub(r'"[^"]*"', "", text)
    delimiter = next((mark for mark in ";\t," if mark in unquoted), " ")
    row = next(csv.reader([text.strip(" ")], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in row], delimiter


def _is_heading(text: str) -> bool:
    words = set(re.findall(r"[a-z]+", text))
    return words >= {"x", "y", "z"} or words >= {"qx", "qw"}


def _checked_heading(names: list[str]) -> list[str]:
    known = [column for columns in COLUMNS.values() for column in columns]
    for name in names:
        if name not in (*known, *LABELS):
            raise ValueError(
                f"There is no column '{name}'. The columns are {', '.join(known)}, in metres, "
                "and name or note for text"
            )
        if name in known and names.count(name) > 1:
            raise ValueError(f"The column '{name}' is there twice")
    return names


def _goal(cells: list[str], heading: list[str], delimiter: str) -> Goal:
    filled = max(place for place, cell in enumerate(cells, 1) if cell)
    if not heading and filled not in (3, 7):
        raise ValueError("With no heading, a row is x y z, or x y z qx qy qz qw")
    if heading and not filled <= len(heading) <= len(cells):
        raise ValueError(f"It has {len(cells)} cells, and the heading has {len(heading)}")
    if delimiter == " " and set(heading[:-1]) & set(LABELS):
        raise ValueError("Spaces cannot part text from numbers. Use commas")
    row = dict(zip(heading or WITHOUT_HEADING, cells, strict=False))
    return Goal(
        **{
            field: [_number(row.get(column, ""), column) for column in columns]
            for field, columns in COLUMNS.items()
            if field == "goal_position" or any(map(row.get, columns))
        }
    )


def _number(cell: str, column: str) -> float:
    try:
        return float(cell.replace(",", "."))  # A comma that parts no cells is a decimal one.
    except ValueError:
        raise ValueError(f"The column {column} needs a number, and has {cell!r}") from None
