"""The time and memory of one `pg-arm train`, from its start to its exported file.

python benchmarks/training.py --out RUN [any other flags of pg-arm train]

With `--budget quick` it takes seconds, and all but the training is the same. The first run for an
arm and a task also compiles the control law; set XDG_CACHE_HOME to an empty folder to time that.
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


def watched(command: list[str]) -> tuple[float, float, str]:
    """A command's seconds, its peak memory [GB], and what it printed."""
    began, peak = time.time(), 0
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            peak = max(peak, resident_bytes(process))
            time.sleep(0.02 if time.time() - began < 2 else 0.2)
        if process.returncode:
            sys.exit(process.returncode)
        return time.time() - began, peak / 1e9, process.stdout.read()


def measure(flags: list[str]) -> dict[str, float | str]:
    run, began = Path(flags[flags.index("--out") + 1]), time.time()
    seconds, peak, _ = watched([sys.executable, "-m", "pg_arm", "train", *flags])
    training = read_metrics(run / "metrics.csv")[-1]["seconds"]
    return {
        "run": str(run),
        "training_s": round(training, 1),
        "all_but_training_s": round(seconds - training, 1),
        "to_exported_file_s": round((run / "policy.onnx").stat().st_mtime - began, 1),
        "with_scoring_s": round(seconds, 1),
        "peak_gb": round(peak, 2),
    }


if __name__ == "__main__":
    if "--out" not in sys.argv:
        sys.exit(__doc__)
    print(json.dumps(measure(sys.argv[1:])))
