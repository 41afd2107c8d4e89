"""A batch of arms in onnxruntime, which takes a branch for every row if any row needs it."""

from collections.abc import Mapping, Sequence

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.policy_file import Engine, PolicyFile

RESTING = "guidance.ik.resting"
MIN_RESTING = 8  # arms; fewer save less than a second call costs


class GroupingController(Controller):
    """Runs the arms whose inverse kinematics searches apart from the others. Or one unsolved goal
    would make every arm's tick several times as long, until the episodes end."""

    def __init__(self, file: PolicyFile, engine: str) -> None:
        super().__init__(file, engine)
        if engine == "onnxruntime" and RESTING in self._columns:
            self._engine = _Grouped(self._engine, self._columns[RESTING].start)


class _Grouped:
    def __init__(self, engine: Engine, column: int) -> None:
        self._engine, self._column = engine, column

    def run(self, outputs: Sequence[str], feed: Mapping[str, Array], /) -> list[Array]:
        resting = feed["state"][:, self._column] > 0.5
        if resting.all() or resting.sum() < MIN_RESTING:
            return self._engine.run(outputs, feed)
        groups = (np.flatnonzero(resting), np.flatnonzero(~resting))
        feeds = ({name: values[rows] for name, values in feed.items()} for rows in groups)
        parts = (self._engine.run(outputs, each) for each in feeds)
        order = np.argsort(np.concatenate(groups))
        return [np.concatenate(both)[order] for both in zip(*parts, strict=True)]
