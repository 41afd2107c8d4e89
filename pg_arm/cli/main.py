"""The commands of pg-arm."""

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


def main(arguments: Sequence[str] | None = None) -> int:
    about = "From a robot arm's URDF to a reaching controller in one ONNX file."
    return runtime.dispatch("pg-arm", about, __package__, COMMANDS, arguments, (DescriptionError,))
