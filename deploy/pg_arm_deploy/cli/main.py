"""Choosing a command, and turning a user's mistake into one message."""

import argparse
import importlib
import os
import sys
from collections.abc import Mapping, Sequence

from pg_arm_deploy.base.errors import PgArmError

COMMANDS = {
    "run": "drive an arm in real time",
    "check": "check a driver of your own",
    "identify": "measure an arm's servos, and write the settings to train for them",
    "record": "record poses of an arm, to calibrate it from",
    "log": "read a flight log, and replay it",
}
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def main(arguments: Sequence[str] | None = None) -> int:
    about = "Runs pg_arm's exported controllers."
    return dispatch("pg-arm-deploy", about, __package__, COMMANDS, arguments)


def dispatch(
    program: str,
    about: str,
    package: str,
    commands: Mapping[str, str],
    arguments: Sequence[str] | None,
    mistakes: tuple[type[Exception], ...] = (),
) -> int:
    """Each command is a module of `package`, with a `main(program, arguments)`."""
    epilog = f"`{program} COMMAND --help` lists a command's options."
    parser = argparse.ArgumentParser(prog=program, description=about, epilog=epilog)
    choices = parser.add_subparsers(dest="command", required=True, title="commands")
    for name, summary in commands.items():
        choices.add_parser(name, help=summary, add_help=False)
    chosen, rest = parser.parse_known_args(arguments)
    mistakes += (PgArmError, OSError)
    try:
        module = importlib.import_module(f"{package}.{chosen.command}")
        try:
            return int(module.main(f"{program} {chosen.command}", rest))
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except mistakes as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        hint = " Add --resume to go on." if chosen.command in ("train", "compare") else ""
        print(f"\nInterrupted.{hint}", file=sys.stderr)
        return INTERRUPTED
