"""The columns of a table of waypoints, and what their cells mean."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pg_arm_deploy.loop.waypoint import Waypoint

# Fields of `Waypoint` that take several columns. A row fills all of a field's columns, or none.
VECTORS = {"position": ("x", "y", "z"), "orientation": ("qx", "qy", "qz", "qw")}
NUMBERS = ("speed", "tool_speed", "blend", "gripper", "wait")
SWITCHES, NAMES = ("straight", "put_down"), ("joints", "touch", "pick_up")
COLUMNS = (*VECTORS["position"], *VECTORS["orientation"], *NAMES, *SWITCHES, *NUMBERS)
# The unit that a heading may state, in brackets. Any other would change what the numbers mean.
UNITS = {"x": "m", "y": "m", "z": "m", "tool_speed": "m/s", "blend": "m", "wait": "s"}
JOINT_UNITS = ("rad", "m")
# The only columns that are passed over. The first that a row fills names its waypoint.
LABELS = (
    "name", "label", "point", "waypoint", "id", "index", "description",
    "note", "notes", "comment", "comments", "remark", "remarks", "",
)  # fmt: skip
SWITCH = {"": False, "0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}


class Columns:
    """A joint's column has its name, or `joints.NAME` if that is another column's too."""

    def __init__(self, joint_names: Sequence[str]) -> None:
        self._joints = {
            name: "joints." * (name.lower() in (*COLUMNS, *LABELS)) + name.lower()
            for name in joint_names
        }
        self._known = (*COLUMNS, *self._joints.values())

    def named(self, cell: str) -> str:
        """The column that a cell of a heading names, whatever its case and spacing."""
        text = cell.lower()
        name, *unit = re.split(r"\s*[(\[](.*)[)\]]$", text)
        name = name if name in self._known else re.sub(r"[\s-]+", "_", name)
        units = JOINT_UNITS if name in self._joints.values() else [UNITS.get(name)]
        return name if name in self._known and (not unit or unit[0] in units) else text

    def is_heading(self, names: list[str], is_first: bool) -> bool:
        """A comment or a later row is one only if it names a whole position, turn or posture."""
        words, joints = set(re.findall(r"[a-z]+", " ".join(names))), set(self._joints.values())
        is_whole = words >= {"x", "y", "z"} or words >= {"qx", "qw"} or set() < joints <= set(names)
        return is_whole or (is_first and any(name in self._known for name in names))

    def checked_heading(self, names: list[str]) -> list[str]:
        for name in names:
            if name not in (*self._known, *LABELS):
                raise ValueError(
                    f"There is no column '{name}'. The columns are {', '.join(self._known)}, "
                    "in metres, radians and seconds, and name or note for text"
                )
            if name in self._known and names.count(name) > 1:
                raise ValueError(f"The column '{name}' is there twice")
        return names

    def waypoint(self, row: Mapping[str, str]) -> Waypoint:
        """`row` has the cells by their columns' names."""
        fields: dict[str, Any] = {name: _number(row, name) for name in NUMBERS if row.get(name)}
        fields |= {name: row[name] for name in NAMES if row.get(name)}
        fields |= {name: True for name in SWITCHES if _switch(row, name)}
        if any(map(row.get, self._joints.values())):
            if "joints" in fields:
                raise ValueError("It has both a named pose and joint angles")
            fields["joints"] = {name: _number(row, each) for name, each in self._joints.items()}
        needs_position = not fields.keys() & {"joints", "gripper", "wait", "pick_up", "put_down"}
        for field, columns in VECTORS.items():
            if any(map(row.get, columns)) or (field == "position" and needs_position):
                fields[field] = [_number(row, column) for column in columns]
        name = next(filter(None, map(row.get, LABELS)), "")
        return Waypoint(**fields, name=name)


def _switch(row: Mapping[str, str], column: str) -> bool:
    switch = re.sub(r"[.,]0+$", "", row.get(column, "").lower())
    if switch not in SWITCH:
        raise ValueError(f"The column {column} needs 1 or 0, and has {row[column]!r}")
    return SWITCH[switch]


def _number(row: Mapping[str, str], column: str) -> float:
    cell = row.get(column, "")
    try:
        return float(cell.replace(",", "."))  # A comma that parts no cells is a decimal one.
    except ValueError:
        raise ValueError(f"The column {column} needs a number, and has {cell!r}") from None
