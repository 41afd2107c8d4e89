"""What sharing gradients costs: default training on one rank, and on two.

python benchmarks/distributed.py
torchrun … benchmarks/distributed.py --exchanges    # the exchanges alone, across your own machines
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

from pg_arm.learning import distributed
from pg_arm.methods.ppo import ARM_DEFAULTS, Learner
from pg_arm.runs.log import read_metrics
from pg_arm.vec_env.protocol import Spaces

STEPS = 150_000
PANDA = Spaces(observations=90, actions=7, discrete=False)


def exchanges() -> None:
    gradient = torch.zeros(sum(p.numel() for p in Learner(PANDA, ARM_DEFAULTS).actor.parameters()))
    with distributed.joined():
        distributed.all_reduce_mean(gradient)
        began = time.perf_counter()
        for _ in range(1000):
            distributed.all_reduce_mean(gradient)
        if not distributed.rank():
            print(
                f"one exchange of {len(gradient):,} numbers: {time.perf_counter() - began:.2f} ms"
            )


def torchrun(count: int, *arguments: str) -> str:
    launch = ["-m", "torch.distributed.run", "--master-addr=127.0.0.1", f"--nproc-per-node={count}"]
    command = [sys.executable, *launch, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


if __name__ == "__main__":
    if "--exchanges" in sys.argv:
        sys.exit(exchanges())
    print(torchrun(2, __file__, "--exchanges"), end="")
    for count in (1, 2):
        with tempfile.TemporaryDirectory() as out:
            torchrun(
                count, "-m", "pg_arm", "train", f"--steps={STEPS}", "--workers=1", f"--out={out}"
            )
            seconds = read_metrics(Path(out, "metrics.csv"))[-1]["seconds"]
        print(f"{count} ranks of one core, {STEPS:,} steps: {seconds:.1f} s")
