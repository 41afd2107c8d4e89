"""The whole control tick around the network: from a reading to an observation, and from an action
to a command. docs/control-law.md has the block diagram."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Tensor, as_float, float32, namespace
from pg_arm_deploy.inputs import input_shapes
from pg_arm_deploy.limiter import Limiter, Motion
from pg_arm_deploy.signals import NEAR_GUARD, Cause, Signals
from pg_arm_envs.collision.clearance import Clearances
from pg_arm_envs.collision.guard import Guard, Margins
from pg_arm_envs.collision.proximity import obstacles_in_order, proximity_parts
from pg_arm_envs.control.actions import ActionMap
from pg_arm_envs.control.guidance import Guidance, Request
from pg_arm_envs.control.observation import assembled, motion_parts, way_parts
from pg_arm_envs.control.observer import BiasObserver
from pg_arm_envs.control.state import LawState, zeros
from pg_arm_envs.control.straight import LineState, StraightLine
from pg_arm_envs.kinematics.vectors import length
from pg_arm_envs.model.arm import Arm, joint_units
from pg_arm_envs.settings import EnvSettings
from pg_arm_envs.tasks.protocol import ArmState, Task, TaskChoice, choose_task

Inputs = dict[str, Tensor]  # the exported file's, by name, but for the reading and the state
NEARLY_THERE = 0.03  # reaches, within which an unguided policy keeps the solution that it is at
NEAR_LIMIT = 0.02  # rad, within which a joint's limit is the cause of a stall


class Observed(NamedTuple):
    """The observation, and what `act` and the reward need besides.

    Attributes:
        way: From the arm to the solution of its inverse kinematics, (batch, joints) [joint units].
        full_step: What a scaled action of 1 asks for, (batch, joints) [rad or m].
        error: The task's, once the arm has caught up, (batch, 1) [reaches].
    """

    observation: Tensor
    way: Tensor
    full_step: Tensor
    feedforward: Tensor
    error: Tensor
    near: Clearances
    margins: Margins
    state: LawState


class Straight(NamedTuple):
    """The rows that move on a line (batch, 1), and the two terms of their step."""

    rows: Tensor
    along: Tensor
    correction: Tensor


class Extras(NamedTuple):
    """What else `observe` found. `straight` is None if the inputs cannot ask for it."""

    parts: dict[str, Tensor]
    request: Request
    straight: Straight | None


@dataclass(frozen=True)
class ControlLaw:
    """All arrays are float32, with the batch first.

    Attributes:
        input_shapes: The inputs that must be given, without their batch axis.
        needs_way: Whether the goal is so hard to find that being far from the inverse kinematics'
            solution counts as error, even in an unguided action mode.
    """

    task: Task
    observer: BiasObserver
    guidance: Guidance
    actions: ActionMap
    line: StraightLine
    guard: Guard
    limiter: Limiter
    units: Tensor
    guarded: bool
    hides_motion: bool
    needs_way: bool
    links: int
    input_shapes: dict[str, tuple[int, ...]]

    @classmethod
    def of(cls, arm: Arm, task: TaskChoice, settings: EnvSettings, stride: int = 1) -> "ControlLaw":
        """The law for ticks that are `stride` times as long as the settings say."""
        hz, units = settings.control_hz / stride, float32(joint_units(arm.description, arm.reach))
        chosen = choose_task(task).of(arm, hz)
        spheres = settings.spheres(chosen.among_obstacles)
        limiter = Limiter.of(arm.limits, hz, arm.stated_jerk)
        guard = Guard.of(arm, limiter, hz, spheres)
        names = [*chosen.inputs, *["obstacles"] * bool(spheres)]
        return cls(
            chosen,
            BiasObserver.of(arm, hz, settings.disturbances),
            Guidance.of(arm, chosen, guard.model),
            ActionMap(settings.action_mode, limiter, units, hz),
            StraightLine(chosen, limiter, units),
            guard,
            limiter,
            units,
            guarded=settings.guard,
            hides_motion=settings.observe == "partial",
            needs_way=settings.action_mode == "guided" or "goal_orientation" in names,
            links=len(arm.guarded.outlines),
            input_shapes=input_shapes(names, len(units), spheres),
        )

    def state_widths(self) -> LawState:
        """For a law on NumPy."""
        joints, task = len(self.units), self.task
        met = task.kinematics.forward(self.limiter.lower[None])
        goal = task.goal_of(met)
        features, rows = task.features(goal).shape[1], task.residual(met, goal)[1].shape[1]
        spheres = math.prod(self.input_shapes.get("obstacles", (0,)))
        return LawState(
            Signals(*[1] * len(Signals._fields)),
            12,
            Motion(joints, joints, joints, (self.limiter.window - 1) * joints),
            self.observer.widths,
            task.memory_size,
            self.guidance.widths(features, features + spheres + joints + 2),
            LineState(rows, 1),
            self.guard.widths,
        )

    def observation_parts(self) -> dict[str, slice]:
        """Where each named part lies in an observation."""
        inputs = {name: np.ones((1, *shape), "f") for name, shape in self.input_shapes.items()}
        parts = self.observe(self.limiter.lower[None], inputs, self.initial_state(1))[1].parts
        ends = np.cumsum([0, *(part.shape[1] for part in parts.values())]).tolist()
        return {name: slice(*ends[i : i + 2]) for i, name in enumerate(parts)}

    def initial_state(self, batch: int) -> LawState:
        return zeros(self.state_widths(), batch)

    def tick(
        self, actor: Callable[[Tensor], Tensor], reading: Tensor, inputs: Inputs, state: LawState
    ) -> LawState:
        """What the exported file does. The joint target is `motion.command` of the result."""
        observed, (_, request, straight) = self.observe(reading, inputs, state)
        unsolved, stuck = self.guidance.verdict(observed.state.guidance, request.straight)
        state = self.act(actor(observed.observation), observed, straight, unsolved | stuck)

        xp, kinematic = namespace(reading), self.task.kinematics.forward(reading)
        error, angle = self.task.miss(kinematic, inputs)
        off = xp.max(xp.abs(request.joints - reading) / self.units, axis=1, keepdims=True)
        angle = xp.where(request.to_joints, xp.maximum(off, angle), angle)
        gap = xp.min(observed.near.distance, axis=1, keepdims=True)
        blocked = as_float(unsolved | stuck)
        cause = blocked * self._cause(state, unsolved, gap, request.straight)
        signals = Signals(
            state.signals.begun, error, angle, blocked, state.guard.vetoed, gap, cause
        )
        pose = xp.concat([kinematic.tool_rotation, kinematic.tool_position], axis=2)
        return state._replace(signals=signals, tool_pose=xp.reshape(pose, (-1, 12)))

    def observe(self, reading: Tensor, inputs: Inputs, state: LawState) -> tuple[Observed, Extras]:
        """Take in `reading` (batch, joints) [rad or m]. Optional inputs may be left out."""
        xp, task, first = namespace(reading), self.task, state.signals.begun < 0.5
        state = self._started(reading, state)
        motion = state.motion
        observer = self.observer.corrected(state.observer, reading - motion.command)
        position = motion.setpoint + observer.offset
        kinematic, obstacles = task.kinematics.forward(position), self._obstacles(reading, inputs)
        near, guard = self.guard.measure(kinematic, obstacles, state.guard)
        lag = observer.lag_bound + self.limiter.window * xp.abs(motion.step)
        surprise = reading - motion.command - observer.offset
        margins = self.guard.margins(near, observer.offset, surprise, lag)

        normalised = self.normalised(motion.setpoint)
        now = ArmState(position, kinematic, normalised, motion.step, reading - position)
        aim = task.aim(now, {name: inputs[name] for name in task.inputs}, state.task)
        request = self._request(reading, inputs, aim.goal, obstacles)
        guidance, is_new = self.guidance.updated(
            state.guidance, request, position, aim.error, first
        )
        way = (guidance.ik.target - position) * (guidance.ik.usable / self.units)
        if self.actions.mode != "guided":
            near_enough = (aim.error < NEARLY_THERE) & (length(aim.local_step) > aim.error / 2)
            way = xp.where(near_enough, aim.local_step, way)
        distance = xp.maximum(length(way), aim.distance) if self.needs_way else aim.distance
        full_step = self.actions.full_step(distance)

        straight, line = None, state.line
        if "straight" in inputs:
            *terms, line = self.line.step(line, is_new, now, aim, motion, inputs["tool_speed"])
            straight = Straight(request.straight, *terms)

        parts = {
            **motion_parts(now, self.limiter, aim.feedforward, full_step, guard, self.hides_motion),
            **proximity_parts(near, kinematic.tool_position, self.units, task.reach, self.links),
            **aim.parts,
            **way_parts(way, guidance, aim.error, self.guidance.detector),
        }
        state = LawState(*state[:3], observer, aim.memory, guidance, line, guard)
        seen = (way, full_step, aim.feedforward, aim.error, near, margins, state)
        return Observed(assembled(parts), *seen), Extras(parts, request, straight)

    def act(
        self,
        action: Tensor,
        observed: Observed,
        straight: Straight | None = None,
        holding: Tensor | None = None,
    ) -> LawState:
        """Turn `action` (batch, joints) into a command. Rows that `holding` marks come to rest."""
        xp, limiter, guard, state = namespace(action), self.limiter, self.guard, observed.state
        motion, around = state.motion, (observed.near, observed.margins)
        scales = (observed.way, observed.full_step, observed.feedforward)
        wanted = self.actions.wanted_step(action, *scales, motion)
        if self.guarded:
            wanted = guard.projected(wanted * guard.step_scale(state.guard), *around)
        if straight:
            along = straight.along
            if self.guarded:
                along = along * guard.step_scale(state.guard)
                along = along * guard.slowed(along, *around)
            wanted = xp.where(straight.rows, along + straight.correction, wanted)
        if holding is not None:
            wanted = xp.where(holding, 0.0, wanted)

        # Scaled as a whole, so that the path does not bend while the speed changes.
        change = wanted - motion.step
        in_step = motion.step + change * limiter.share_within(change)
        if self.actions.mode == "guided":
            wanted = in_step
        elif straight:
            wanted = xp.where(straight.rows, in_step, wanted)
        step, stopping = limiter.allowed(motion, xp.stack([wanted, limiter.braked(motion.step)]))
        watch = state.guard
        if self.guarded:
            cleared = guard.can_brake(motion.setpoint, state.observer.offset, step, *around, watch)
            step, watch = xp.where(cleared, step, stopping), guard.after(watch, cleared)
        moved = limiter.advanced(motion, step)
        observer = self.observer.after(state.observer, moved.command - motion.command)
        return state._replace(motion=moved, observer=observer, guard=watch)

    def normalised(self, joint_position: Tensor) -> Tensor:
        """−1 at each joint's lower limit, and 1 at its upper one."""
        lower, upper = self.limiter.lower, self.limiter.upper
        return (joint_position - (lower + upper) / 2) * (2 / (upper - lower))

    def _started(self, reading: Tensor, state: LawState) -> LawState:
        """At the first tick, the commands begin where the arm is."""
        xp, begun, start = (
            namespace(reading),
            state.signals.begun,
            self.limiter.within_range(reading),
        )
        command, setpoint = (xp.where(begun > 0, last, start) for last in state.motion[:2])
        return state._replace(
            signals=state.signals._replace(begun=xp.clip(begun, 1.0, None)),
            motion=state.motion._replace(command=command, setpoint=setpoint),
        )

    def _obstacles(self, reading: Tensor, inputs: Inputs) -> Tensor:
        return obstacles_in_order(inputs["obstacles"]) if "obstacles" in inputs else reading[:, :0]

    def _request(self, reading: Tensor, inputs: Inputs, goal: Inputs, obstacles: Tensor) -> Request:
        xp, none = namespace(reading), 0 * reading[:, :1]
        to_joints, straight = (inputs.get(name, 0) + none for name in ("to_joints", "straight"))
        joints = inputs.get("goal_joints", 0) + 0 * reading
        size = math.prod(self.input_shapes.get("obstacles", (0,)))
        scene = [xp.reshape(obstacles, (-1, size))] if size else []
        place = self.task.features(goal) * self.task.reach
        whole = xp.concat([place, *scene, joints, to_joints, straight], axis=1)
        joints = self.limiter.within_range(joints)
        return Request(
            whole, goal, obstacles, joints, to_joints > 0, (straight > 0) & (to_joints <= 0)
        )

    def _cause(self, state: LawState, unsolved: Tensor, gap: Tensor, straight: Tensor) -> Tensor:
        xp, limiter, setpoint = namespace(gap), self.limiter, state.motion.setpoint
        room = xp.minimum(setpoint - limiter.lower, limiter.upper - setpoint) / self.units
        at_limit = xp.min(room, axis=1, keepdims=True) < NEAR_LIMIT
        cause = xp.where(straight, float(Cause.SINGULARITY), 0 * gap + float(Cause.NO_WAY))
        cause = xp.where(at_limit, float(Cause.JOINT_LIMIT), cause)
        cause = xp.where(gap < NEAR_GUARD, float(Cause.COLLISION), cause)
        no_solution = float(Cause.OUT_OF_REACH) + state.guidance.ik.collides
        return xp.where(unsolved, no_solution, cause)
