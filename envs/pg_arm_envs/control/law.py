"""The whole control tick around the network: from a reading to an observation, and from an action
to a command. docs/control-law.md has the block diagram."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pg_arm_deploy.base.arrays import Tensor, float32, namespace, on_rows
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.inputs import input_shapes
from pg_arm_deploy.limiter import Limiter, Motion
from pg_arm_deploy.signals import Signals
from pg_arm_envs.collision.clearance import NONE, ClearanceModel, ShapeDetail
from pg_arm_envs.collision.guard import Guard, Surroundings
from pg_arm_envs.collision.proximity import proximity_parts
from pg_arm_envs.control.actions import ActionMap
from pg_arm_envs.control.guidance import Guidance
from pg_arm_envs.control.navigation import Navigator
from pg_arm_envs.control.observation import assembled, motion_parts, way_parts
from pg_arm_envs.control.observed import Computed, Extras, Observed
from pg_arm_envs.control.observer import BiasObserver
from pg_arm_envs.control.request import Inputs, Request
from pg_arm_envs.control.state import LawState, zeros
from pg_arm_envs.control.status import Reporter
from pg_arm_envs.control.straight import LineState, LineStep, StraightLine
from pg_arm_envs.kinematics.vectors import length
from pg_arm_envs.model.arm import Arm, joint_units
from pg_arm_envs.settings import EnvSettings
from pg_arm_envs.tasks.protocol import ArmState, Task, TaskChoice, choose_task

LIKELY_LAG = 0.6  # of the observer's bound, which has room to spare: about 0.25 s of motion
NEARLY_THERE = 0.03  # reaches, within which an unguided policy keeps the solution that it is at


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
    navigator: Navigator | None
    units: Tensor
    guarded: bool
    hides_motion: bool
    needs_way: bool
    links: int
    input_shapes: dict[str, tuple[int, ...]]

    @classmethod
    def of(
        cls,
        arm: Arm,
        task: TaskChoice,
        settings: EnvSettings,
        stride: int = 1,
        shapes: int | None = None,
    ) -> "ControlLaw":
        """The law for ticks that are `stride` times as long as the settings say. In a scene, one
        for long ticks sees a rounded arm and is told a `solution`, as it is only for learning on.

        Args:
            shapes: How many rows a scene has, if not the settings' `max_shapes`.
        """
        hz, units = settings.control_hz / stride, float32(joint_units(arm.description, arm.reach))
        chosen = choose_task(task).of(arm, hz)
        spheres = settings.spheres(chosen.among_obstacles)
        limiter = Limiter.of(arm.limits, hz, arm.stated_jerk)
        names, rows = [*chosen.inputs, *["obstacles"] * bool(spheres)], spheres
        detail: ShapeDetail = None
        if chosen.among_shapes:
            require(not spheres, "obstacles", True, "left out: the task scene takes spheres anyway")
            names, rows = [*names, "shapes", "carried"], shapes or settings.max_shapes
            detail = "exact" if stride == 1 else "rounded"
        guard = Guard.of(arm, limiter, hz, ClearanceModel.of(arm, spheres, detail))
        watchful = guard if settings.guard else None
        told = {"solution": units.shape} if detail == "rounded" else {}
        return cls(
            chosen,
            BiasObserver.of(arm, hz, settings.disturbances),
            Guidance.of(arm, chosen, guard.model),
            ActionMap(settings.action_mode, limiter, units, hz),
            StraightLine(chosen, limiter, watchful, units),
            guard,
            limiter,
            Navigator.of(arm, rows, hz, watchful) if detail else None,
            units,
            guarded=settings.guard,
            hides_motion=settings.observe == "partial",
            needs_way=settings.action_mode == "guided" or "goal_orientation" in names,
            links=len(arm.guarded.outlines),
            input_shapes=input_shapes(names, len(units), rows) | told,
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
            self.navigator.widths if self.navigator else NONE,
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
        if self.navigator:
            state = state._replace(scene=self.navigator.tracked(state.scene, inputs["shapes"]))
        observed, (_, request, computed) = self.observe(reading, inputs, state)
        verdict = self.guidance.verdict(observed.state.guidance, request.straight)
        state = self.act(actor(observed.observation), observed, computed, verdict.blocked)
        reporter = Reporter(self.task, self.limiter, self.units, self.guard.model.with_itself)
        return reporter.reported(state, reading, inputs, request, verdict, observed.near.distance)

    def observe(self, reading: Tensor, inputs: Inputs, state: LawState) -> tuple[Observed, Extras]:
        """Take in `reading` (batch, joints) [rad or m]. Optional inputs may be left out."""
        xp, task, first = namespace(reading), self.task, state.signals.begun < 0.5
        state = self._started(reading, state)
        motion = state.motion
        observer = self.observer.corrected(state.observer, reading - motion.command)
        position = motion.setpoint + observer.offset
        kinematic, normalised = task.kinematics.forward(position), self.normalised(motion.setpoint)
        now = ArmState(position, kinematic, normalised, motion.step, reading - position)
        aim = task.aim(now, {name: inputs[name] for name in task.inputs}, state.task)
        navigator, scene, shapes, news = self.navigator, state.scene, NONE, None
        if navigator:
            shapes = navigator.reader.read(inputs["shapes"], inputs["carried"])
            news = navigator.news(scene, shapes, inputs.get("solution"))
        request = Request.of(task, aim.goal, inputs, reading, shapes)

        near, guard = self.guard.measure(kinematic, request.scenery, motion.step, state.guard)
        lag = LIKELY_LAG * (observer.lag_bound + self.limiter.window * xp.abs(motion.step))
        surprise = reading - motion.command - observer.offset
        margins = self.guard.margins(near, observer.offset, surprise, lag)

        guidance, is_new = self.guidance.updated(
            state.guidance, request, position, aim.error, first, news
        )
        way = to_target = (guidance.ik.target - position) * (guidance.ik.usable / self.units)
        if self.actions.mode != "guided":
            near_enough = (aim.error < NEARLY_THERE) & (length(aim.local_step) > aim.error / 2)
            way = xp.where(near_enough, aim.local_step, way)
        heading, freedom, in_scene = way, 0 * aim.error, NONE
        if navigator:
            scene, heading, freedom, in_scene = navigator.bearings(
                scene, now, aim.goal["goal_position"], way, shapes, guidance.stalls
            )
        distance = xp.maximum(length(way), aim.distance) if self.needs_way else aim.distance
        full_step = self.actions.full_step(distance)

        computed, line = None, state.line
        if "straight" in inputs:
            around = Surroundings(near, margins, guard)
            given = (line, is_new, now, aim, motion, request.tool_speed, around)
            step, line = on_rows(request.straight, self.line.step, LineStep(0 * way, line), *given)
            computed = Computed(request.straight, step)
            if self.actions.mode != "guided":  # Such a network knows nothing of joint goals.
                direct = self.actions.towards(to_target * self.units)
                computed = Computed(
                    request.straight | request.to_joints, xp.where(request.straight, step, direct)
                )

        parts = {
            **motion_parts(now, self.limiter, aim.feedforward, full_step, guard, self.hides_motion),
            **proximity_parts(near, kinematic.tool_position, self.units, task.reach, self.links),
            **aim.parts,
            **way_parts(heading, guidance, aim.error, self.guidance.detector),
            **in_scene,
        }
        state = LawState(*state[:3], observer, aim.memory, guidance, line, guard, scene)
        seen = (way, heading, freedom, full_step, aim.feedforward, aim.error, near, margins, state)
        return Observed(assembled(parts), *seen), Extras(parts, request, computed)

    def act(
        self,
        action: Tensor,
        observed: Observed,
        computed: Computed | None = None,
        holding: Tensor | None = None,
    ) -> LawState:
        """Turn `action` (batch, joints) into a command. Rows that `holding` marks come to rest."""
        xp, limiter, guard, state = namespace(action), self.limiter, self.guard, observed.state
        motion, around = state.motion, Surroundings(observed.near, observed.margins, state.guard)
        scales = (observed.heading, observed.full_step, observed.feedforward, observed.freedom)
        wanted = self.actions.wanted_step(action, *scales, motion)
        if self.guarded:
            wanted = guard.projected(wanted, around)
        if computed:
            wanted = xp.where(computed.rows, computed.step, wanted)
        if holding is not None:
            wanted = xp.where(holding, 0.0, wanted)
        if self.navigator and holding is not None:  # Shapes move only at run time.
            position = motion.setpoint + state.observer.offset
            wanted, scene = self.navigator.evaded(wanted, position, state.scene, around)
            state = state._replace(scene=scene)

        # Scaled as a whole, so that the path does not bend while the speed changes.
        change = wanted - motion.step
        in_step = motion.step + change * limiter.share_within(change)
        if self.actions.mode == "guided":
            wanted = in_step
        elif computed:
            wanted = xp.where(computed.rows, in_step, wanted)
        step, stopping = limiter.allowed(motion, xp.stack([wanted, limiter.braked(motion.step)]))
        if self.guarded:
            cleared = guard.can_brake(motion.setpoint, state.observer.offset, step, around)
            step = xp.where(cleared, step, stopping)
            state = state._replace(guard=guard.after(state.guard, cleared))
        moved = limiter.advanced(motion, step)
        observer = self.observer.after(state.observer, moved.command - motion.command)
        return state._replace(motion=moved, observer=observer)

    def normalised(self, joint_position: Tensor) -> Tensor:
        """−1 at each joint's lower limit, and 1 at its upper one."""
        lower, upper = self.limiter.lower, self.limiter.upper
        return (joint_position - (lower + upper) / 2) * (2 / (upper - lower))

    def _started(self, reading: Tensor, state: LawState) -> LawState:
        """At the first tick, the commands begin where the arm is."""
        xp, begun = namespace(reading), state.signals.begun
        start = self.limiter.within_range(reading)
        command, setpoint = (xp.where(begun > 0, last, start) for last in state.motion[:2])
        return state._replace(
            signals=state.signals._replace(begun=xp.clip(begun, 1.0, None)),
            motion=state.motion._replace(command=command, setpoint=setpoint),
        )
