"""Waypoints as rows of a table, read by its heading."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.loop.waypoint import Waypoint
from pg_arm_deploy.loop.waypoint_columns import LABELS, VECTORS, Columns

MAX_BYTES = 10_000_000
DELIMITERS = ";\t,"  # The first that a line holds parts it; with none, spaces do.
WITHOUT_HEADING = [*VECTORS["position"], *VECTORS["orientation"]]


def read_waypoints(path: str | Path, joint_names: Sequence[str] = ()) -> list[Waypoint]:
    """The rows of a table. Give the policy's `joint_names` if it may have columns for them."""
    path = Path(path).expanduser()
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise PgArmError(f"{path} is missing, or is not a list of waypoints of up to 10 MB.")
    try:
        lines = f"{path.read_text('utf-8-sig')}\n".splitlines(True)
    except UnicodeDecodeError:
        raise PgArmError(f"{path} is not UTF-8 text.") from None
    if not (goals := list(parsed_waypoints(lines, str(path), joint_names))):
        raise PgArmError(f"{path} holds no waypoint.")
    return goals


def parsed_waypoints(
    lines: Iterable[str], source: str, joint_names: Sequence[str] = ()
) -> Iterator[Waypoint]:
    """Blank lines and comments are skipped, but a comment that names columns is a heading."""
    heading, columns, marks = list[str](), Columns(joint_names), DELIMITERS
    for number, line in enumerate(lines, 1):
        try:
            if line.strip() and not line.endswith("\n"):
                raise ValueError("It has no end of line, so it may have been cut short")
            # A # may also begin a spreadsheet's error, such as #DIV/0!, which must not be skipped.
            is_comment = bool(re.match(r"\s*#(?![A-Z/0]+[!?]|N/A)", line))
            text = line.lstrip("# \t") if is_comment else re.sub(r"\s#\s.*", "", line)
            cells, delimiter = _cells(text, marks)
            names = [columns.named(cell) for cell in cells]
            if columns.is_heading(names, is_first=not (heading or is_comment)):
                # The heading's delimiter comes first, as a note may hold another.
                heading, marks = columns.checked_heading(names), delimiter.strip(" ") + DELIMITERS
            elif any(cells) and not is_comment:
                yield columns.waypoint(_row(cells, heading, delimiter))
        except (ValueError, csv.Error) as error:
            raise PgArmError(
                f"Line {number} of {source}, {line.strip()[:80]!r}: {error}."
            ) from None


def _cells(text: str, marks: str) -> tuple[list[str], str]:
    text = text.replace(",\t", ", ").rstrip("\r\n")
    unquoted = re.sub(r'"[^"]*"', "", text)
    delimiter = next((mark for mark in marks if mark in unquoted), " ")
    row = next(csv.reader([text.strip(" ")], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in row], delimiter


def _row(cells: list[str], heading: list[str], delimiter: str) -> dict[str, str]:
    filled = max(place for place, cell in enumerate(cells, 1) if cell)
    if not heading and filled not in (3, 7):
        raise ValueError("With no heading, a row is x y z, or x y z qx qy qz qw")
    if heading and not filled <= len(heading) <= len(cells):
        raise ValueError(f"It has {len(cells)} cells, and the heading has {len(heading)}")
    if delimiter == " " and set(heading[:-1]) & set(LABELS):
        raise ValueError("Spaces cannot part text from numbers. Use commas")
    return dict(zip(heading or WITHOUT_HEADING, cells, strict=False))
