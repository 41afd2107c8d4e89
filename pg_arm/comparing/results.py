"""What a comparison keeps of each run, and the table made from that."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from pg_arm.evaluation.intervals import Estimate
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.files import require_format

FORMAT_VERSION = 1
RESULT_NAME = "result.json"
COLUMNS = {
    "steps": ("steps", "{:,.0f}"),
    "seconds": ("training [s]", "{:.0f}"),
    "success": ("within {:g} mm", "{:.1%}"),
    "error_mm": ("median error [mm]", "{:.3f}"),
    "collided": ("collided", "{:.1%}"),
    "return": ("return", "{:.1f}"),
}


@dataclass(frozen=True)
class Result:
    """One run. `scores` are of its exported file; `variances` are by returns and baseline."""

    algo: str
    seed: int
    steps: int
    seconds: float
    scores: dict[str, float]
    variances: dict[str, float]
    format_version: int = FORMAT_VERSION

    def figures(self) -> dict[str, float]:
        return {"steps": self.steps, "seconds": self.seconds, **self.scores}


def read_result(run: Path) -> Result:
    path = run / RESULT_NAME
    try:
        content = msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
        require_format(path, content.get("format_version"), FORMAT_VERSION)
        return msgspec.convert(content, Result)
    except msgspec.MsgspecError:
        raise PgArmError(
            f"{path} is damaged. Delete it and resume, to score that run again."
        ) from None


def markdown_table(results: dict[str, list[Result]], tolerance: float) -> str:
    """A row a method: means over its seeds, and for scores the 95% interval's half width."""
    names = list(next(iter(results.values()))[0].figures())
    rows = [["method", "seeds", *(COLUMNS[name][0].format(1e3 * tolerance) for name in names)]]
    rows.append(["---", *["--:"] * (len(names) + 1)])
    for algo, runs in results.items():
        cells = []
        for name in names:
            estimate, style = Estimate.of([run.figures()[name] for run in runs]), COLUMNS[name][1]
            has_margin = name in runs[0].scores and len(runs) > 1
            cells.append(
                style.format(estimate.mean) + has_margin * f" ± {style.format(estimate.margin)}"
            )
        rows.append([algo, str(len(runs)), *cells])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
