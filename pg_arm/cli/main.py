"""The commands of pg-arm."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from pg_arm_assets.errors import DescriptionError
from pg_arm_deploy.cli import main as runtime

COMMANDS = {
    "train": "train a controller, and export it",
    "inspect": "show what pg_arm makes of a robot's description",
    "export": "write a run's latest checkpoint as an ONNX file",
    "eval": "score an exported file in simulation",
    "play": "watch a controller, in a window or on video",
    **runtime.COMMANDS,
    "calibrate": "fit the joints' zeros and the tool offset, and write a corrected file",
    "compare": "train several methods over several seeds, and plot them",
}
BATCH_JOBS = {"train", "inspect", "export", "eval", "compare"}  # nothing in them runs in real time


def main(arguments: Sequence[str] | None = None) -> int:
    about = "From a robot arm's URDF to a reaching controller in one ONNX file."
    if arguments is None and BATCH_JOBS.intersection(sys.argv[1:2]):
        _start_and_end_quickly()
    return runtime.dispatch("pg-arm", about, __package__, COMMANDS, arguments, (DescriptionError,))


def _start_and_end_quickly() -> None:
    """For a process that is ours alone. By default, Python searches torch's and SciPy's objects for
    garbage over and over as they are imported, and again at exit: over a second in all."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # More would spin on the workers' cores.
