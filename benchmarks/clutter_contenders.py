"""The clutter benchmark's contenders. Each is made for one batch of episodes, and steers it."""

from typing import Any

import numpy as np

from pg_arm.evaluation.baseline import HandWritten
from pg_arm.evaluation.evaluator import Evaluator
from pg_arm_deploy.shape_rows import KIND
from pg_arm_deploy.signals import Signals
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.tasks.pose import Pose
from pg_arm_envs.tasks.protocol import EpisodeSpecs


class PlannedMoves:
    """Plans each episode, and then sends the commands whatever the readings are.

    Args:
        arm: With any carried part among its hulls.
    """

    def __init__(self, evaluator: Evaluator, arm: Arm, episodes: EpisodeSpecs) -> None:
        from clutter_planner import Planner  # Only this contender needs OMPL and TOPP-RA.

        self.control_hz = hz = evaluator.controller.control_hz
        planner, commands, has_no_plan = Planner(arm, evaluator.trial.seed), [], []
        for row, (start, shapes) in enumerate(
            zip(episodes["start"], episodes["shapes"], strict=True)
        ):
            goal = {name: episodes[name][row] for name in Pose.inputs}
            plan = planner.plan(start, goal, shapes[shapes[:, KIND] > 0])
            commands.append(plan.commands(start, arm.limits, hz, evaluator.seconds * hz))
            has_no_plan.append(plan.motion is None)
        self._commands, self.has_no_plan = np.stack(commands, axis=1), np.array(has_no_plan)
        self.signals = Signals(*np.full((len(Signals._fields), len(commands)), np.nan))

    def reset(self) -> None:
        self._ticks = iter(self._commands)

    def step(self, *_: Any, **__: Any) -> np.ndarray:
        return next(self._ticks)


CONTENDERS = {
    "file": lambda evaluator, *_: evaluator.controller,
    "hand-written": lambda evaluator, *_: HandWritten(evaluator.law()),
    "ompl": PlannedMoves,
}
