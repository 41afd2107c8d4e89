"""Choosing a command, and turning a user's mistake into one message."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from pg_arm_assets.errors import DescriptionError
from pg_arm_deploy.errors import PgArmError

COMMANDS = {
    "train": "train a controller, and export it",
    "inspect": "show what pg_arm makes of a robot's description",
    "export": "write a run's latest checkpoint as an ONNX file",
    "eval": "score an exported file in simulation",
    "play": "watch a controller, in a window or on video",
    "run": "drive an arm in real time",
    "compare": "train several methods over several seeds, and plot them",
}
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="pg-arm",
        description="From a robot arm's URDF to a reaching controller in one ONNX file.",
        epilog="`pg-arm COMMAND --help` lists a command's options.",
    )
    commands = parser.add_subparsers(dest="command", required=True, title="commands")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary, add_help=False)
    chosen, rest = parser.parse_known_args(arguments)
    try:
        status: int = importlib.import_module(f"pg_arm.cli.{chosen.command}").main(rest)
    except (PgArmError, DescriptionError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        hint = " Add --resume to go on." if chosen.command in ("train", "compare") else ""
        print(f"\nInterrupted.{hint}", file=sys.stderr)
        return INTERRUPTED
    return status
