"""pg-arm play"""

from collections.abc import Sequence
from dataclasses import dataclass

import tyro

import pg_arm
from pg_arm.cli.flags import ArmCheck
from pg_arm.evaluation.settings import EvalSettings
from pg_arm_deploy.cli.flags import find_local_modules, narrowed, parse


@dataclass(frozen=True, kw_only=True)
class Play(ArmCheck, EvalSettings):
    """Watch a controller at true speed. In the window, sliders move the goal, and shapes can be
    dragged with the mouse."""

    policy: tyro.conf.Positional[str | None] = None
    """A run's folder or an .onnx file. With none, a quick one is trained for --robot."""
    video: str | None = None
    """Write this .mp4 or .gif, which needs no display."""
    seconds: float | None = None
    """By default 10 for a video, and for a window until it is closed."""
    episode: int | None = None
    """Show this episode of the scoring that --episodes, --seed and so on describe."""
    log: str | None = None
    """Show what this flight log recorded."""
    task: str | None = None
    """The policy's task as module:Class, if it is your own."""


def main(program: str, arguments: Sequence[str]) -> int:
    flags = parse(program, Play, arguments)
    find_local_modules(flags.task)
    shown = {name: getattr(flags, name) for name in ("episode", "log", "task")}
    shown |= vars(narrowed(flags, EvalSettings))
    pg_arm.play(flags.policy, flags.video, flags.seconds, robot=flags.expected(), **shown)
    if flags.video:
        print(f"Wrote {flags.video}.")
    return 0
