"""A scene in a flight log: a line holds only what has changed since the line before."""

from typing import Any

import numpy as np

from pg_arm_deploy.base.arrays import Array

Entry = dict[str, Any]


class SceneWriter:
    def __init__(self) -> None:
        self._rows: list[tuple[str, bytes]] = []
        self._carried: bytes | None = None

    def packed(self, entry: Entry) -> Entry:
        """With `scene` in place of `shapes`, `shape_names` and `carried`."""
        if "shapes" not in entry:
            return entry
        entry, changes = dict(entry), dict[str, Any]()
        shapes, names, carried = (entry.pop(key) for key in ("shapes", "shape_names", "carried"))
        rows = [(name, row.tobytes()) for name, row in zip(names, shapes, strict=True)]
        if len(rows) != len(self._rows) or self._carried is None:
            changes["count"] = len(rows)
        for index, row in enumerate(rows):
            if [row] != self._rows[index : index + 1]:
                changes.setdefault("rows", {})[index] = [names[index], *_shortest(shapes[index])]
        if carried.tobytes() != self._carried:
            changes["carried"] = _shortest(carried)
        self._rows, self._carried = rows, carried.tobytes()
        return entry | {"scene": changes} if changes else entry


class SceneReader:
    def __init__(self) -> None:
        self._rows: dict[str, list[Any]] = {}
        self._scene: Entry = {}

    def unpacked(self, entry: Entry) -> Entry:
        """A tick that was steered in a scene gets all of it back."""
        if changes := entry.pop("scene", None):
            self._rows |= changes.get("rows", {})
            count = changes["count"] if "count" in changes else len(self._scene["shapes"])
            rows = [self._rows[str(index)] for index in range(count)]
            self._scene = {
                "shapes": [row[1:] for row in rows],
                "shape_names": [row[0] for row in rows],
                "carried": changes.get("carried") or self._scene["carried"],
            }
        return entry | self._scene if "error_mm" in entry else entry


def _shortest(row: Array) -> list[float]:
    """The shortest decimals that give the same float32 numbers back."""
    return [float(str(number)) for number in row.astype(np.float32)]
