"""pg-arm play"""

from collections.abc import Sequence
from dataclasses import dataclass

import tyro

import pg_arm
from pg_arm.cli.flags import ArmCheck, parse


@dataclass(frozen=True, kw_only=True)
class Play(ArmCheck):
    """Watch a controller at true speed. In the window, sliders move the goal."""

    policy: tyro.conf.Positional[str | None] = None
    """A run's folder or an .onnx file. With none, a quick one is trained for --robot."""
    video: str | None = None
    """Write this .mp4 or .gif, which needs no display."""
    seconds: float | None = None
    """By default 10 for a video, and for a window until it is closed."""
    seed: int = 0
    """Picks the goals."""


def main(arguments: Sequence[str]) -> int:
    flags = parse("play", Play, arguments)
    pg_arm.play(flags.policy, flags.video, flags.seconds, flags.seed, flags.expected())
    if flags.video:
        print(f"Wrote {flags.video}.")
    return 0
