"""What the single and the vector Gymnasium environment share."""

import dataclasses
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.checks import require, require_one_of
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.inputs import Goal, checked_goal
from pg_arm_envs.build.load import load_arm, load_visuals
from pg_arm_envs.control.observation import OBSERVATION_BOUND
from pg_arm_envs.env.scene_sources import loaded_scene
from pg_arm_envs.env.sharded import ShardedEnv
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.settings import EnvSettings
from pg_arm_envs.tasks.protocol import EpisodeSpecs
from pg_arm_envs.view.env_view import EnvView

RENDER_MODES = ["rgb_array", "human"]
OPTIONS = {"goal": "goal_position", "orientation": "goal_orientation", "obstacles": "obstacles"}


class ArmEnvBase:
    """A batch of episodes, its view, and the keywords and options that shape it.

    Keywords are `task`, `scene`, `robot`, which may be an `Arm` too, and the other fields of
    `RobotSettings` and `EnvSettings`.
    """

    metadata: dict[str, Any]

    def _open(self, count: int, workers: int, render_mode: str | None, **keywords: Any) -> None:
        require_one_of("render_mode", render_mode, [None, *RENDER_MODES])
        self.task: str = keywords.pop("task", "reach")
        scene = keywords.pop("scene", None)
        self._scene = None if scene is None else loaded_scene(scene, self.task)
        names = [
            [f.name for f in dataclasses.fields(kind)] for kind in (RobotSettings, EnvSettings)
        ]
        for keyword in keywords:
            require_one_of("A keyword", keyword, [*names[0], *names[1]])
        of_robot, of_env = ({k: v for k, v in keywords.items() if k in group} for group in names)
        settings, given = EnvSettings(**of_env), of_robot.get("robot")
        robot = None if isinstance(given, Arm) else RobotSettings(**of_robot)
        self.arm: Arm = load_arm(robot) if robot else of_robot["robot"]
        self._robot, self._made_from = robot, (self.arm, self.task, settings, count, workers)
        self.render_mode, self._has_reset = render_mode, False
        self.metadata = self.metadata | {"render_fps": settings.control_hz}
        self._connect()
        self.observation_parts = self.episodes.local.observation_parts

    def _connect(self) -> None:
        self.episodes = ShardedEnv(*self._made_from, scene=self._scene)
        visuals = partial(load_visuals, self.arm, self._robot)
        self._view = EnvView(self.episodes, self.render_mode, visuals)

    def __getstate__(self) -> dict[str, Any]:
        """A copy gets a simulator of its own, and goes on exactly as the original does."""
        self.episodes.forget_contacts()
        return vars(self) | {"episodes": self.episodes.snapshot(), "_view": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._connect()
        self.episodes.restore(state["episodes"])

    def _require_reset(self) -> None:
        if not self._has_reset:
            raise gymnasium.error.ResetNeeded("Reset every environment first.")

    def _spaces(self) -> tuple[Box, Box]:
        size = self.episodes.local.observation_size
        return Box(-OBSERVATION_BOUND, OBSERVATION_BOUND, (size,)), Box(-1, 1, self.arm.home.shape)

    def _begin(self, fixed: EpisodeSpecs, rng: np.random.Generator) -> tuple[Array, Array]:
        begun, self._has_reset = self.episodes.begin(fixed, rng), True
        return begun

    def _fixed(self, options: dict[str, Any] | None) -> EpisodeSpecs:
        """What a reset's `options` fix of each episode: the `start`, and any of OPTIONS."""
        local, count, options = self.episodes.local, self.episodes.count, options or {}
        for name in options:
            require_one_of("A reset option", name, ("start", *OPTIONS))
        fixed = {}
        if "start" in options:
            starts = local.sampler.checked_starts(options["start"])
            require(len(starts) in (1, count), "The number of starts", len(starts), f"1 or {count}")
            fixed["start"] = starts.repeat(count // len(starts), axis=0)
        if given := {OPTIONS[name]: value for name, value in options.items() if name != "start"}:
            if local.law.task.moving:
                raise PgArmError(f"The task '{self.task}' draws its own path; only fix its start.")
            if local.law.task.among_shapes and "obstacles" in given:
                raise PgArmError(
                    "Give this task its shapes with the keyword scene, not as obstacles."
                )
            shapes = local.law.input_shapes
            stand_ins = {name: np.ones(shape) for name, shape in shapes.items()}
            inputs = checked_goal(Goal(**stand_ins | given), shapes, self.task, count)
            fixed |= {name: inputs[name] for name in given}
        return fixed

    def _release(self) -> None:
        self.episodes.close()
        self._view.close()
