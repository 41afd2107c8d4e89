"""An exported arm controller, one tick at a time."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.inputs import Goal, checked, checked_goal
from pg_arm_deploy.limiter import Limiter, Limits
from pg_arm_deploy.policy_file import PolicyFile
from pg_arm_deploy.signals import Signals

OUTPUTS = ("joint_target", "next_state")
LIMIT_KEYS = ("lower", "upper", "velocity_limit", "acceleration_limit", "effort_limit")
MAX_READING = 1e4  # rad or m


class Controller:
    """Drives one arm, or a batch of them, and refuses input that the file is not safe for.

    Attributes:
        joint_names: The order of the joints in every array.
        tolerance: The distance [m] that counts as there.
        goal_shapes: The inputs that the task uses, without their batch axis.
        max_obstacles: How many spheres it takes; 0 in most tasks.
        state: The file's own memory; None before the first tick.
    """

    def __init__(self, policy: str | Path | PolicyFile) -> None:
        self.file = policy if isinstance(policy, PolicyFile) else PolicyFile(policy)
        shapes = {tensor.name: tuple(tensor.shape[1:]) for tensor in self.file.session.get_inputs()}
        metadata = self.file.metadata
        if "state" not in shapes:
            raise PgArmError(f"{self.file.path} is a policy for {metadata.get('env')}, not an arm.")
        try:
            self.joint_names, self.task = list[str](metadata["joint_names"]), str(metadata["task"])
            self.control_hz, self.tolerance = int(metadata["control_hz"]), metadata["tolerance"]
            per_joint = np.array([metadata[key] for key in ("home", *LIMIT_KEYS)], float)
            self.home, *limits = per_joint.reshape(-1, *shapes["joint_position"])
            self.limits = Limits(*limits)
        except (KeyError, TypeError, ValueError) as error:
            raise PgArmError(f"{self.file.path} has damaged metadata: {error}.") from None
        self.goal_shapes = {name: shapes[name] for name in Goal._fields if name in shapes}
        self.max_obstacles: int = self.goal_shapes.get("obstacles", (0,))[0]
        (self._state_size,) = shapes["state"]
        self.state: Array | None = None
        jerk = metadata.get("jerk_limit")
        self.jerk_limit = None if jerk is None else np.array(jerk, float)
        self._limiter = Limiter.of(self.limits, self.control_hz)

    def reset(self) -> None:
        """Begin again. The arm must be at rest at the next tick."""
        self.state = None

    def step(
        self,
        joint_position: ArrayLike,
        goal_position: ArrayLike,
        goal_orientation: ArrayLike | None = None,
        obstacles: ArrayLike | None = None,
    ) -> Array:
        """The joint target for the coming tick. Each argument may have a batch axis first.

        Args:
            joint_position: Measured, (joints,) [rad or m]. The others are as in `Goal`.
        """
        position = checked("joint_position", joint_position, len(self.home), MAX_READING)
        feed = self.checked(Goal(goal_position, goal_orientation, obstacles), len(position))
        state = self.state
        if state is None:
            self.require_in_range(position)
            state = np.zeros((len(position), self._state_size), np.float32)
            self._command = self._limiter.within_range(position)
        if len(position) != len(state):
            raise PgArmError(f"Got {len(position)} positions for {len(state)} arms.")
        feed["joint_position"], feed["state"] = position, state
        target, self.state = self.file.session.run(OUTPUTS, feed)
        self._command, self._step = target, target - self._command
        return np.asarray(target[0] if np.ndim(joint_position) == 1 else target)

    def braking_path(self) -> Array:
        """The targets that would follow the last one on the quickest way to rest that the guard has
        cleared, (ticks, arms, joints). They need no reading, and the last two are equal."""
        path, step = [self._command], self._step
        while len(path) < 3 or step.any():
            path.append(self._limiter.braked(path[-1], step))
            step = path[-1] - path[-2]
        return np.array(path[1:])

    def checked(self, goal: Goal, arms: int = 1) -> dict[str, Array]:
        """`goal` as the file's inputs, if it is one that the file can take."""
        return checked_goal(goal, self.goal_shapes, self.task, arms)

    @property
    def signals(self) -> Signals:
        """As of the last tick; NaN before the first."""
        state = np.full((1, self._state_size), np.nan) if self.state is None else self.state
        return Signals(*state[:, : len(Signals._fields)].T)

    def require_in_range(self, position: Array) -> None:
        lower, upper = self.limits.lower, self.limits.upper
        outside = (position < lower.astype(np.float32)) | (position > upper.astype(np.float32))
        for row, joint in np.argwhere(outside):
            raise PgArmError(
                f"Joint '{self.joint_names[joint]}' starts at {position[row, joint]:.4f}, "
                f"outside its limits of {lower[joint]:.4f} to {upper[joint]:.4f}."
            )
