"""Reaching among spheres that are given at run time."""

from dataclasses import dataclass
from typing import ClassVar

from pg_arm_envs.tasks.reach import Reach


@dataclass(frozen=True)
class Obstacles(Reach):
    among_obstacles: ClassVar[bool] = True
    budget_factor: ClassVar[float] = 5.0
