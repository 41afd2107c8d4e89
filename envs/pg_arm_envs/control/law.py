"""The control law around the network: from a reading to an observation, an action to a command."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Tensor, between, float32, namespace
from pg_arm_deploy.limiter import Limiter
from pg_arm_envs.collision.clearance import Clearances
from pg_arm_envs.collision.guard import Guard, GuardState
from pg_arm_envs.collision.proximity import nearness_parts, obstacles_in_order
from pg_arm_envs.control.observer import BiasObserver
from pg_arm_envs.kinematics.forward import Kinematics, KinematicState
from pg_arm_envs.model.arm import Arm, joint_units
from pg_arm_envs.settings import ActionMode, EnvSettings
from pg_arm_envs.tasks.protocol import ArmState, Goal, Task, TaskChoice, choose_task

APPROACH_RATE = 10.0  # a full scaled action covers the distance left this many times a second,
MAX_APPROACH = 0.7  # but at most this share of it in one tick
OBSERVATION_BOUND = 10.0
MOTION_PARTS = ("speed", "scaled_step", "caution")


class LawState(NamedTuple):
    """What the law carries from tick to tick; but for the command, zeros at first.

    Attributes:
        command: The last joint target, (batch, joints) [rad or m].
        step: What the last tick added to it.
        slack: How far the arm may still be behind its commands; see `BiasObserver`.
        offset: How far it stands from them for good.
        task: Whatever the task keeps, (batch, task.memory_size).
    """

    command: Tensor
    step: Tensor
    slack: Tensor
    offset: Tensor
    task: Tensor
    watch: GuardState


class Observed(NamedTuple):
    """What `act` needs of `observe`.

    Attributes:
        full_step: What an action of 1 asks for, (batch, joints) [rad or m].
        point: As in `Aim`; likewise `lead`.
        error: How far the arm will be from its goal once it has caught up, (batch, 1) [m].
    """

    observation: Tensor
    full_step: Tensor
    point: Tensor
    lead: Tensor
    error: Tensor
    posture: KinematicState
    near: Clearances
    memory: LawState


@dataclass(frozen=True)
class ControlLaw:
    kinematics: Kinematics
    observer: BiasObserver
    guard: Guard
    task: Task
    limiter: Limiter
    guarded: bool
    action_mode: ActionMode
    hidden_parts: tuple[str, ...]
    middle: Tensor
    half_range: Tensor
    units: Tensor
    approach: float

    @classmethod
    def of(cls, arm: Arm, task: TaskChoice, settings: EnvSettings, stride: int = 1) -> "ControlLaw":
        """The law for ticks that are `stride` times as long as the settings say."""
        lower, upper, hz = arm.limits.lower, arm.limits.upper, settings.control_hz / stride
        chosen = choose_task(task).of(arm, hz)
        obstacles = settings.max_obstacles if "obstacles" in chosen.inputs else 0
        return cls(
            Kinematics.of(arm.description),
            BiasObserver.of(arm, hz),
            Guard.of(arm, hz, obstacles),
            chosen,
            Limiter.of(arm.limits, hz),
            settings.guard,
            settings.action_mode,
            MOTION_PARTS if settings.observe == "partial" else (),
            middle=float32((lower + upper) / 2),
            half_range=float32((upper - lower) / 2),
            units=float32(joint_units(arm.description, arm.reach)),
            approach=min(APPROACH_RATE / hz, MAX_APPROACH),
        )

    @property
    def memory_widths(self) -> list[int]:
        return [*4 * [len(self.middle)], self.task.memory_size, *self.guard.watch_widths]

    @property
    def input_shapes(self) -> dict[str, tuple[int, ...]]:
        """The task's inputs, without their batch axis."""
        obstacles = (self.guard.model.obstacle_of_pair.shape[1], 4)
        shapes = {"goal_position": (3,), "goal_orientation": (4,), "obstacles": obstacles}
        return {name: shapes[name] for name in self.task.inputs}

    def observation_parts(self) -> dict[str, slice]:
        """Where each named part lies in an observation."""
        reading = self.middle[None]
        goal = {name: np.ones((1, *shape), np.float32) for name, shape in self.input_shapes.items()}
        parts = self.observe_in_parts(reading, goal, self.at_rest(reading))[1]
        ends = np.cumsum([0, *(part.shape[1] for part in parts.values())]).tolist()
        return {name: slice(*ends[i : i + 2]) for i, name in enumerate(parts)}

    def memory(self, *columns: Tensor) -> LawState:
        """From arrays of `memory_widths`."""
        command, step, slack, offset, task, *watch = columns
        return LawState(command, step, slack, offset, task, GuardState(*watch))

    def at_rest(self, reading: Tensor) -> LawState:
        zeros = (np.zeros((len(reading), width), np.float32) for width in self.memory_widths[1:])
        return self.memory(self.limiter.within_range(reading), *zeros)

    def normalised_position(self, joint_position: Tensor) -> Tensor:
        """-1 at each joint's lower limit, and 1 at its upper one."""
        return (joint_position - self.middle) / self.half_range

    def observe(self, reading: Tensor, goal: Goal, memory: LawState) -> Observed:
        """Take in `reading` (batch, joints) and `goal`, all float32."""
        return self.observe_in_parts(reading, goal, memory)[0]

    def observe_in_parts(
        self, reading: Tensor, goal: Goal, memory: LawState
    ) -> tuple[Observed, dict[str, Tensor]]:
        """`observe`, with the observation's parts by name."""
        xp = namespace(reading)
        offset = self.observer.offset(reading - memory.command, memory.slack, memory.offset)
        position = memory.command + offset
        posture, normalised_position = (
            self.kinematics.forward(position),
            self.normalised_position(memory.command),
        )
        spheres = obstacles_in_order(goal["obstacles"]) if "obstacles" in goal else reading[:, :0]
        near, watch = self.guard.sense(posture, spheres, memory.watch)
        now = ArmState(
            position, posture, normalised_position, memory.step, reading - position, near
        )
        aim = self.task.aim(now, goal, memory.task)

        # The step shrinks with the error, which makes the goal an equilibrium of any policy.
        scaled = aim.joint_distance * (self.units * self.approach)
        full_step = xp.minimum(scaled, self.limiter.max_step)
        cubed = normalised_position * normalised_position * normalised_position
        parts = {
            "joint_position": normalised_position,
            "near_limit": cubed * cubed * cubed,
            "joint_sine": xp.sin(position),
            "joint_cosine": xp.cos(position),
            "speed": memory.step / self.limiter.max_step,
            "scaled_step": 2 * xp.tanh((memory.step - aim.lead) / (2 * full_step + 1e-7)),
            "caution": 2 * watch.caution,
            **nearness_parts(near, self.units),
            **aim.parts,
        }
        shown = {name: part for name, part in parts.items() if name not in self.hidden_parts}
        whole = xp.concat(list(shown.values()), axis=1)
        observation = xp.clip(whole, -OBSERVATION_BOUND, OBSERVATION_BOUND)
        memory = memory._replace(offset=offset, task=aim.memory, watch=watch)
        return Observed(
            observation, full_step, aim.point, aim.lead, aim.error, posture, near, memory
        ), shown

    def as_read(self, reading: Tensor, observed: Observed) -> KinematicState:
        """The percept's posture, with the tool point where `reading` puts it, to first order."""
        posture, behind = (
            observed.posture,
            reading - observed.memory.command - observed.memory.offset,
        )
        return posture._replace(
            tool_position=posture.tool_position + posture.jacobian @ behind[:, :, None]
        )

    def act(self, action: Tensor, observed: Observed, holding: Tensor | None = None) -> LawState:
        """Turn `action` (batch, joints) into the next command. Values past ±1 count as ±1.

        Arms that `holding` (batch, 1) marks ask for rest instead.
        """
        xp, limiter, near = namespace(action), self.limiter, observed.near
        last, last_step, slack, offset, task, watch = observed.memory
        action = xp.clip(action, -1.0, 1.0)
        if self.action_mode == "absolute":
            wanted = self.middle + action * self.half_range - last
            wanted = between(wanted, -limiter.max_step, limiter.max_step)
        elif self.action_mode == "step":
            wanted = action * limiter.max_step
        else:
            wanted = action * observed.full_step + observed.lead
        if self.guarded:
            wanted = self.guard.steer(wanted, near, watch)
        if holding is not None:
            wanted = xp.where(holding, 0.0, wanted)
        command = limiter.next_command(last, last_step, wanted)
        if self.guarded:
            cleared = self.guard.clears(last + offset, command - last, near, watch)
            command = xp.where(cleared, command, limiter.braked(last, last_step))
            watch = self.guard.after(watch, cleared)
        step = command - last
        return LawState(command, step, self.observer.slack(slack, step), offset, task, watch)
