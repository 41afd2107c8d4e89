"""The time and memory of one `pg-arm train`, from its start to its exported file.

python benchmarks/training.py --out RUN [any other flags of pg-arm train]
"""

import contextlib
import json
import subprocess
import sys
import time
from pathlib import Path

import psutil

from pg_arm.runs.log import read_metrics


def resident_bytes(parent: psutil.Process) -> int:
    """Of all its processes. Shared libraries count once in each, so this errs upward."""
    with contextlib.suppress(psutil.NoSuchProcess):
        return sum(each.memory_info().rss for each in (parent, *parent.children(recursive=True)))
    return 0


def measure(flags: list[str]) -> dict[str, float | str]:
    run = Path(flags[flags.index("--out") + 1])
    began, peak = time.time(), 0
    command = [sys.executable, "-m", "pg_arm", "train", *flags]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, resident_bytes(process))
            time.sleep(0.2)
    if process.returncode:
        sys.exit(process.returncode)
    return {
        "run": str(run),
        "training_s": round(read_metrics(run / "metrics.csv")[-1]["seconds"]),
        "to_exported_file_s": round((run / "policy.onnx").stat().st_mtime - began),
        "with_scoring_s": round(time.time() - began),
        "peak_gb": round(peak / 1e9, 2),
    }


if __name__ == "__main__":
    if "--out" not in sys.argv:
        sys.exit(__doc__)
    print(json.dumps(measure(sys.argv[1:])))
