"""A run's metrics: about a hundred rows, each summing up the steps since the last."""

import csv
import io
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean, median
from typing import Any

from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.files import require_format, write_file

FORMAT_VERSION = 1
ROWS = 100
Row = dict[str, float]


class Log:
    def __init__(self, budget: int) -> None:
        self.rows: list[Row] = []
        self._budget = budget
        self._pending: dict[str, list[float]] = defaultdict(list)

    def add(self, metrics: Mapping[str, float]) -> None:
        for name, value in metrics.items():
            self._pending[name].append(value)

    def close_row(self, steps: int, seconds: float) -> Row | None:
        """The new row, if `steps` has reached the next hundredth of the budget."""
        last = int(self.rows[-1]["steps"]) if self.rows else 0
        if steps * ROWS // self._budget == last * ROWS // self._budget:
            return None
        row = {"steps": steps, "seconds": round(seconds, 3)}
        row["episodes"] = len(self._pending.get("return", ()))
        for name, values in self._pending.items():
            # A few far misses would swamp a mean error.
            row[name] = (median if name == "error_mm" else fmean)(values)
        self._pending.clear()
        self.rows.append(row)
        return row

    def snapshot(self) -> dict[str, Any]:
        return {"rows": self.rows, "pending": dict(self._pending)}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.rows, self._pending = snapshot["rows"], defaultdict(list, snapshot["pending"])


def write_rows(path: Path, rows: list[dict[str, Any]]) -> None:
    text = io.StringIO()
    columns = dict.fromkeys(name for row in rows for name in row) or {"steps": None}
    writer = csv.DictWriter(text, [*columns, "format_version"], lineterminator="\n")
    writer.writeheader()
    writer.writerows(row | {"format_version": FORMAT_VERSION} for row in rows)
    write_file(path, text.getvalue().encode())


def read_metrics(path: str | Path) -> list[Row]:
    """The rows of a metrics.csv. A metric that a row lacks is left out of it."""
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        try:
            rows = [{n: float(v) for n, v in row.items() if v} for row in csv.DictReader(file)]
        except (TypeError, ValueError) as error:
            raise PgArmError(f"{path} is damaged: {error}.") from None
    for row in rows:
        require_format(Path(path), int(row.pop("format_version", 0)), FORMAT_VERSION)
    return rows
