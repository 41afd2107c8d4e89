"""An exported arm controller, one tick at a time."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.arrays import Array
from pg_arm_deploy.errors import PgArmError
from pg_arm_deploy.limiter import Limits
from pg_arm_deploy.policy_file import PolicyFile

INPUTS = ("joint_position", "goal_position", "state")
OUTPUTS = ("joint_target", "next_state")
LIMIT_KEYS = ("lower", "upper", "velocity_limit", "acceleration_limit", "effort_limit")
MAX_GOAL = 100.0  # m
MAX_READING = 1e4  # rad or m


class Controller:
    """Drives one arm, or a batch of them, and refuses input that the file is not safe for.

    Attributes:
        joint_names: The order of the joints in every array.
        state: The file's own memory; None before the first tick.
    """

    def __init__(self, policy: str | Path | PolicyFile) -> None:
        self.file = policy if isinstance(policy, PolicyFile) else PolicyFile(policy)
        shapes = {tensor.name: tensor.shape for tensor in self.file.session.get_inputs()}
        metadata = self.file.metadata
        if shapes.keys() != set(INPUTS):
            raise PgArmError(f"{self.file.path} is a policy for {metadata.get('env')}, not an arm.")
        try:
            self.joint_names = list[str](metadata["joint_names"])
            self.control_hz = int(metadata["control_hz"])
            per_joint = np.array([metadata[key] for key in ("home", *LIMIT_KEYS)], float)
            self.home, *limits = per_joint.reshape(-1, shapes["joint_position"][1])
            self.limits = Limits(*limits)
        except (KeyError, TypeError, ValueError) as error:
            raise PgArmError(f"{self.file.path} has damaged metadata: {error}.") from None
        self._state_size = shapes["state"][1]
        self.state: Array | None = None

    def reset(self) -> None:
        """Begin again. The arm must be at rest at the next tick."""
        self.state = None

    def step(self, joint_position: ArrayLike, goal_position: ArrayLike) -> Array:
        """The joint target for the coming tick.

        Args:
            joint_position: Measured, (joints,) or (batch, joints) [rad or m].
            goal_position: In the URDF's root frame, (3,) or (batch, 3) [m].
        """
        position = _checked("joint position", joint_position, len(self.home), MAX_READING)
        goal = checked_goal(goal_position)
        state = self.state
        if state is None:
            self._require_in_range(position)
            state = np.zeros((len(position), self._state_size), np.float32)
        if not len(position) == len(goal) == len(state):
            raise PgArmError(
                f"Got {len(position)} positions and {len(goal)} goals for {len(state)} arms."
            )
        feed = dict(zip(INPUTS, (position, goal, state), strict=True))
        target, self.state = self.file.session.run(OUTPUTS, feed)
        return np.asarray(target[0] if np.ndim(joint_position) == 1 else target)

    @property
    def error(self) -> Array:
        """Each arm's distance from its goal at the last tick's reading, (batch,) [m]."""
        return np.full(1, np.nan) if self.state is None else self.state[:, 1]

    def _require_in_range(self, position: Array) -> None:
        lower, upper = self.limits.lower, self.limits.upper
        outside = (position < lower.astype(np.float32)) | (position > upper.astype(np.float32))
        for row, joint in np.argwhere(outside):
            raise PgArmError(
                f"Joint '{self.joint_names[joint]}' starts at {position[row, joint]:.4f}, "
                f"outside its limits of {lower[joint]:.4f} to {upper[joint]:.4f}."
            )


def checked_goal(goal_position: ArrayLike) -> Array:
    return _checked("goal", goal_position, 3, MAX_GOAL)


def _checked(name: str, values: ArrayLike, width: int, bound: float) -> Array:
    array = np.array(values, float, ndmin=2)
    if array.ndim != 2 or array.shape[1] != width or not array.size:
        raise PgArmError(f"The {name} needs {width} numbers; its shape is {np.shape(values)}.")
    if not np.abs(array).max() <= bound:
        raise PgArmError(f"The {name} must be finite and within ±{bound:g}; got {array.squeeze()}.")
    return array.astype(np.float32)
