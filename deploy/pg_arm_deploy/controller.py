"""An exported arm controller, one tick at a time."""

import copy
import math
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.rotations import quaternions
from pg_arm_deploy.inputs import INPUTS, MAX_READING, Goal, checked, checked_goal
from pg_arm_deploy.limiter import Limiter, Limits, Motion
from pg_arm_deploy.policy_file import PolicyFile
from pg_arm_deploy.signals import NEAR_GUARD, Cause, Signals

OUTPUTS = ("joint_target", "next_state")
LIMIT_KEYS = ("lower", "upper", "velocity_limit", "acceleration_limit", "effort_limit")


class Controller:
    """Drives one arm, or a batch of them, and refuses input that the file is not safe for.

    Attributes:
        engine: What runs the file: `onnxruntime`, or `c`, which is quicker and needs a compiler.
        joint_names: The order of the joints in every array.
        tolerance: The distance [m] that counts as there.
        jerk_limit: A number a joint [rad/s³]; None for a file of format 1, which keeps none.
        goal_shapes: The inputs that must be given, without their batch axis.
        max_obstacles: How many spheres it takes; 0 for most files.
        max_shapes: How many shapes a scene file takes; 0 for any other.
        state: The file's own memory; None before the first tick.
    """

    def __init__(self, policy: str | Path | PolicyFile, engine: str = "onnxruntime") -> None:
        self.file = policy if isinstance(policy, PolicyFile) else PolicyFile(policy)
        session, metadata = self.file.session, self.file.metadata
        shapes = {tensor.name: tuple(tensor.shape[1:]) for tensor in session.get_inputs()}
        if "state" not in shapes:
            raise PgArmError(f"{self.file.path} is a policy for {metadata.get('env')}, not an arm.")
        try:
            self.joint_names, self.task = list[str](metadata["joint_names"]), str(metadata["task"])
            self.control_hz, self.tolerance = int(metadata["control_hz"]), metadata["tolerance"]
            per_joint = np.array([metadata[key] for key in ("home", *LIMIT_KEYS)], float)
            self.home, *limits = per_joint.reshape(-1, *shapes["joint_position"])
            self.limits = Limits(*limits)
            if metadata["format_version"] == 1:
                metadata = metadata | _format_1_state(shapes)
            jerk, layout = metadata["jerk_limit"], metadata["state_layout"]
            self.jerk_limit = np.array(jerk, float) if jerk else None
            window = int(metadata["smoothing_ticks"])
            self._limiter = Limiter.of(self.limits, self.control_hz, jerk or 0, window)
            ends = pairwise(accumulate(layout.values(), initial=0))
            self._columns = {name: slice(*each) for name, each in zip(layout, ends, strict=True)}
            self._columns.setdefault("motion.setpoint", self._columns["motion.command"])
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise PgArmError(f"{self.file.path} has damaged metadata: {error}.") from None
        self.goal_shapes = {name: shapes[name] for name in INPUTS if name in shapes}
        optional = session.get_overridable_initializers()
        self._shapes = self.goal_shapes | {one.name: tuple(one.shape[1:]) for one in optional}
        self.max_obstacles: int = self.goal_shapes.get("obstacles", (0,))[0]
        self.max_shapes: int = self.goal_shapes.get("shapes", (0,))[0]
        (self._state_size,) = shapes["state"]
        self.engine, self._engine = engine, self.file.engine(engine)
        self.state: Array | None = None
        self._posed = 3 * (self.home[:0],)

    def reset(self) -> None:
        """Begin again. The arm must be at rest at the next tick."""
        self.state = None

    def restarted(self) -> "Controller":
        """A copy that begins again at rest, but keeps the guard's separating planes.

        Those take some ticks to find. Any plane is safe, and a poor one understates the room.
        """
        fresh = copy.copy(self)
        if (state := self.state) is not None:
            planes, fresh.state = self._columns["guard.planes"], np.zeros_like(state)
            fresh.state[:, planes] = state[:, planes]
        return fresh

    def step(
        self,
        joint_position: ArrayLike,
        goal_position: ArrayLike | None = None,
        goal_orientation: ArrayLike | None = None,
        obstacles: ArrayLike | None = None,
        straight: ArrayLike | None = None,
        tool_speed: ArrayLike | None = None,
        goal_joints: ArrayLike | None = None,
        shapes: ArrayLike | None = None,
        carried: ArrayLike | None = None,
    ) -> Array:
        """The joint target for the coming tick. Each argument may have a batch axis first.

        Args:
            joint_position: Measured, (joints,) [rad or m]. The others are as in `Goal`.
        """
        position = checked("joint_position", joint_position, len(self.home), MAX_READING)
        goal = Goal(goal_position, goal_orientation, obstacles, straight, tool_speed, goal_joints)
        goal = goal._replace(shapes=shapes, carried=carried)
        feed, state = self.checked(goal, len(position)), self.state
        if state is None:
            self.require_in_range(position)
            state = np.zeros((len(position), self._state_size), np.float32)
        if len(position) != len(state):
            raise PgArmError(f"Got {len(position)} positions for {len(state)} arms.")
        if goal_joints is not None:
            feed["to_joints"] = np.ones((len(position), 1), np.float32)
        feed["joint_position"], feed["state"] = position, state
        target, self.state = self._engine.run(OUTPUTS, feed)
        return np.asarray(target[0] if np.ndim(joint_position) == 1 else target)

    def checked(self, goal: Goal, arms: int = 1) -> dict[str, Array]:
        """`goal` as the file's inputs, if it is one that the file can take."""
        if goal.goal_joints is not None and "goal_joints" in self._shapes:
            goal = self._with_pose(goal, goal.goal_joints)
        return checked_goal(goal, self._shapes, self.task, arms)

    def forward_kinematics(self, joint_position: ArrayLike) -> tuple[Array, Array]:
        """The tool's position [m] and quaternion x y z w in the root frame, by the file's own
        kinematics. `joint_position` may have a batch axis first. The state is left as it is."""
        if "tool_pose" not in self._columns:
            raise PgArmError("This file gives no kinematics. Write it anew with `pg-arm export`.")
        position = checked("joint_position", joint_position, len(self.home), MAX_READING)
        shapes = self.goal_shapes | {"state": (self._state_size,)}
        feed = {name: np.zeros((len(position), *shape), "f") for name, shape in shapes.items()}
        (state,) = self._engine.run(OUTPUTS[1:], feed | {"joint_position": position})
        pose = state[:, self._columns["tool_pose"]].reshape(-1, 3, 4).astype(float)
        rows = 0 if np.ndim(joint_position) == 1 else slice(None)
        return pose[rows, :, 3], quaternions(pose[:, :, :3])[rows]

    def braking_path(self) -> Array:
        """The targets that would follow the last one on the quickest way to rest that the guard has
        cleared, (ticks, arms, joints). They need no reading, and the last two are equal."""
        assert self.state is not None
        limiter, columns = self._limiter, self._columns
        motion = Motion(*(self.state[:, columns[f"motion.{name}"]] for name in Motion._fields))
        path = [motion.command]
        while len(path) < 3 or np.any(path[-1] != path[-2]) or motion.history.any():
            # The guard of format 1 clears the path on which each joint brakes by itself.
            wanted = 0 * motion.step if self.jerk_limit is None else limiter.braked(motion.step)
            motion = limiter.advanced(motion, limiter.allowed(motion, wanted))
            path.append(motion.command)
        return np.array(path[1:])

    @property
    def signals(self) -> Signals:
        """As of the last tick; NaN before the first."""
        state = np.full((1, self._state_size), np.nan) if self.state is None else self.state
        signals = Signals(*state[:, : len(Signals._fields)].T)
        if "signals.cause" in self._columns:
            return signals
        cause = np.where(signals.gap < NEAR_GUARD, Cause.COLLISION, Cause.NO_WAY)
        return signals._replace(cause=cause * signals.blocked, cell_gap=signals.gap)

    def require_in_range(self, position: Array, verb: str = "starts at") -> None:
        lower, upper = self.limits.lower, self.limits.upper
        outside = (position < lower.astype(np.float32)) | (position > upper.astype(np.float32))
        for row, joint in np.argwhere(outside):
            raise PgArmError(
                f"Joint '{self.joint_names[joint]}' {verb} {position[row, joint]:.4f}, "
                f"outside its limits of {lower[joint]:.4f} to {upper[joint]:.4f}."
            )

    def _with_pose(self, goal: Goal, goal_joints: ArrayLike) -> Goal:
        """The file wants the tool's pose beside joint angles."""
        joints = checked("goal_joints", goal_joints, len(self.home), MAX_READING)
        self.require_in_range(joints, "is asked to go to")
        if not np.array_equal(joints, self._posed[0]):
            self._posed = (joints, *self.forward_kinematics(joints))
        _, position, orientation = self._posed
        if goal.goal_position is not None:
            given = checked("goal_position", goal.goal_position, 3, MAX_READING)
            if np.abs(given - position).max() > self.tolerance:
                raise PgArmError("A goal gives either a position or joint angles, not both.")
        turned = orientation if "goal_orientation" in self.goal_shapes else None
        return goal._replace(goal_position=position, goal_orientation=turned)


def _format_1_state(shapes: dict[str, tuple[int, ...]]) -> dict[str, Any]:
    """What format 1 leaves unsaid: it smooths nothing, and its state begins so."""
    goal = sum(math.prod(shape) for name, shape in shapes.items() if name in INPUTS)
    (joints,) = shapes["joint_position"]
    layout = {"signals": 6, "stall": goal + 2, "motion.command": joints, "motion.step": joints}
    layout["motion.history"] = 0
    return {"jerk_limit": None, "smoothing_ticks": 1, "state_layout": layout}
