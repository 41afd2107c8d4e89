"""The Gymnasium environments: two thin faces of one batch of episodes."""

import dataclasses
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.checks import require, require_one_of
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.inputs import Goal, checked_goal
from pg_arm_envs.build.load import load_arm, load_visuals
from pg_arm_envs.control.law import OBSERVATION_BOUND
from pg_arm_envs.env.sharded import ShardedEnv
from pg_arm_envs.env.step_result import StepResult
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.settings import EnvSettings
from pg_arm_envs.view.env_view import EnvView

RENDER_MODES = ["rgb_array", "human"]
OPTIONS = {"goal": "goal_position", "orientation": "goal_orientation", "obstacles": "obstacles"}


class _Episodic:
    """What the two environments share.

    Keywords are `task`, `robot`, which may be an `Arm` too, and the other fields of `RobotSettings`
    and `EnvSettings`.
    """

    metadata: dict[str, Any]

    def _open(self, count: int, workers: int, render_mode: str | None, **keywords: Any) -> None:
        require_one_of("render_mode", render_mode, [None, *RENDER_MODES])
        self.task: str = keywords.pop("task", "reach")
        names = [
            [f.name for f in dataclasses.fields(kind)] for kind in (RobotSettings, EnvSettings)
        ]
        for keyword in keywords:
            require_one_of("A keyword", keyword, [*names[0], *names[1]])
        of_robot, of_env = ({k: v for k, v in keywords.items() if k in group} for group in names)
        settings, given = EnvSettings(**of_env), of_robot.get("robot")
        robot = None if isinstance(given, Arm) else RobotSettings(**of_robot)
        self.arm: Arm = load_arm(robot) if robot else of_robot["robot"]
        self.episodes = ShardedEnv(self.arm, self.task, settings, count, workers)
        self.observation_parts = self.episodes.local.observation_parts
        self.render_mode = render_mode
        self.metadata = self.metadata | {"render_fps": settings.control_hz}
        self._view = EnvView(self.episodes, render_mode, lambda: load_visuals(self.arm, robot))

    def _spaces(self) -> tuple[Box, Box]:
        size = self.episodes.local.observation_size
        return Box(-OBSERVATION_BOUND, OBSERVATION_BOUND, (size,)), Box(-1, 1, self.arm.home.shape)

    def _begin(
        self, rng: np.random.Generator, options: dict[str, Any] | None
    ) -> tuple[Array, Array]:
        """Reset every arm. `options` may fix the `start`, and any of OPTIONS."""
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
            shapes = local.law.input_shapes
            stand_ins = {name: np.ones(shape) for name, shape in shapes.items()}
            inputs = checked_goal(Goal(**stand_ins | given), shapes, self.task, count)
            fixed |= {name: inputs[name] for name in given}
        self._view.clear()
        return self.episodes.begin(fixed, rng)

    def _release(self) -> None:
        self.episodes.close()
        self._view.close()


class ArmEnv(_Episodic, gymnasium.Env[Array, Array]):
    """One arm."""

    metadata: ClassVar = {"render_modes": RENDER_MODES, "render_fps": 30}  # type: ignore[misc]

    def __init__(self, render_mode: str | None = None, **keywords: Any) -> None:
        self._open(1, 1, render_mode, **keywords)
        self.observation_space, self.action_space = self._spaces()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        observation, error = self._begin(self.np_random, options)
        self._view.follow()
        return observation[0], {"error": float(error[0])}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.episodes.step(
            np.asarray(action)[None], self.np_random
        )
        self._view.follow()
        own_info = {name: values[0].item() for name, values in info.items()}
        return observation[0], float(reward[0]), bool(terminated[0]), bool(truncated[0]), own_info

    def render(self) -> Any:
        return self._view.picture(0)

    def close(self) -> None:
        self._release()


class ArmVectorEnv(_Episodic, VectorEnv[Array, Array, Array]):
    """Many arms, stepped together.

    Args:
        workers: Processes that simulate, counting this one.
        autoreset_mode: Gymnasium's NEXT_STEP or SAME_STEP.
        max_episode_steps: In place of `episode_seconds`.
    """

    metadata: ClassVar = ArmEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}  # type: ignore[misc]

    def __init__(
        self,
        num_envs: int = 1,
        workers: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **keywords: Any,
    ) -> None:
        self._mode = AutoresetMode(autoreset_mode)
        if self._mode is AutoresetMode.DISABLED:
            raise PgArmError("autoreset_mode must be NEXT_STEP or SAME_STEP.")
        if max_episode_steps:
            hz = keywords.get("control_hz", EnvSettings.control_hz)
            keywords["episode_seconds"] = max_episode_steps / hz
        self._open(num_envs, workers, render_mode, **keywords)
        self.metadata["autoreset_mode"] = self._mode
        self.num_envs = num_envs
        self.single_observation_space, self.single_action_space = self._spaces()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._ended = np.zeros(num_envs, bool)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        observation, error = self._begin(self.np_random, options)
        self._ended[:] = False
        self._view.follow()
        return observation, _masked({"error": error}, ~self._ended)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        next_step = self._mode is AutoresetMode.NEXT_STEP
        step = self._step_resetting_later if next_step else self._step_resetting_at_once
        observation, reward, terminated, truncated, info = step(np.asarray(actions))
        self._view.follow()
        return observation, reward, terminated, truncated, info

    def render(self) -> Any:
        if self.render_mode != "rgb_array":
            return None
        return tuple(map(self._view.picture, range(self.num_envs)))

    def close_extras(self, **_: Any) -> None:
        self._release()

    def _step_resetting_later(self, actions: Array) -> StepResult:
        observation, *paid_and_ends, figures = self.episodes.step(actions, self.np_random)
        live = ~self._ended
        if len(rows := np.flatnonzero(self._ended)):
            observation[rows] = self.episodes.reset(rows, self.np_random)
        reward, terminated, truncated = (values * live for values in paid_and_ends)
        self._ended = terminated | truncated
        info = _masked({name: values * live for name, values in figures.items()}, live)
        return StepResult(observation, reward, terminated, truncated, info)

    def _step_resetting_at_once(self, actions: Array) -> StepResult:
        outcome, onward = self.episodes.advance(actions, self.np_random)
        info = _masked(outcome.info, np.ones(self.num_envs, bool))
        if (ended := outcome.terminated | outcome.truncated).any():
            final = np.full(self.num_envs, None)
            for row in np.flatnonzero(ended):
                final[row] = outcome.observation[row]
            info |= _masked({"final_obs": final, "final_info": _masked(outcome.info, ended)}, ended)
        return outcome._replace(observation=onward, info=info)


def _masked(info: dict[str, Any], present: Array) -> dict[str, Any]:
    """`info` with Gymnasium's masks, which say which environments have each entry."""
    return info | {f"_{name}": present.copy() for name in info}
