"""The control law around the network: from a reading to an observation, an action to a command."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.arrays import Tensor, float32, namespace
from pg_arm_deploy.limiter import Limiter
from pg_arm_envs.arm import Arm, joint_units
from pg_arm_envs.control.kinematics import Kinematics
from pg_arm_envs.control.proximity import Proximity
from pg_arm_envs.settings import ActionMode, EnvSettings
from pg_arm_envs.tasks.reach import Reach

APPROACH_RATE = 8.0  # a full scaled action covers the distance left this many times a second,
MAX_APPROACH = 0.5  # but at most this share of it in one tick
OBSERVATION_BOUND = 10.0
SERVO_LAG = 0.04  # s
MOTION_PARTS = ("speed", "scaled_step", "scaled_lag")


class Memory(NamedTuple):
    """What the law carries from tick to tick, each (batch, joints) [rad or m].

    Attributes:
        command: The last joint target.
        step: What the last tick added to it.
        lag: Recent steps, faded as a servo would catch up with them. Unlike the measured lag,
            this is zero at rest even on an arm that sags.
    """

    command: Tensor
    step: Tensor
    lag: Tensor


class Percept(NamedTuple):
    """The observation's parts by name, the size of a full step (batch, joints), and the error."""

    parts: dict[str, Tensor]
    full_step: Tensor
    error: Tensor

    def observation(self) -> Tensor:
        xp = namespace(self.error)
        whole = xp.concat(list(self.parts.values()), axis=1)
        return xp.clip(whole, -OBSERVATION_BOUND, OBSERVATION_BOUND)


@dataclass(frozen=True)
class ControlLaw:
    kinematics: Kinematics
    proximity: Proximity
    task: Reach
    limiter: Limiter
    action_mode: ActionMode
    hidden_parts: tuple[str, ...]
    middle: Tensor
    half_range: Tensor
    approach_step: Tensor
    lag_kept: float

    @classmethod
    def of(cls, arm: Arm, settings: EnvSettings, stride: int = 1) -> "ControlLaw":
        """The law for ticks that are `stride` times as long as the settings say."""
        lower, upper, hz = arm.limits.lower, arm.limits.upper, settings.control_hz / stride
        approach = min(APPROACH_RATE / hz, MAX_APPROACH)
        return cls(
            Kinematics.of(arm.description),
            Proximity.of(arm.probes),
            Reach.of(arm),
            Limiter.of(arm.limits, hz),
            settings.action_mode,
            MOTION_PARTS if settings.observe == "partial" else (),
            middle=float32((lower + upper) / 2),
            half_range=float32((upper - lower) / 2),
            approach_step=float32(joint_units(arm.description, arm.reach) * approach),
            lag_kept=float(np.exp(-1 / (SERVO_LAG * hz))),
        )

    def at_rest(self, joint_position: Tensor) -> Memory:
        still = namespace(joint_position).zeros_like(joint_position)
        return Memory(self.limiter.within_range(joint_position), still, still)

    def off_centre(self, joint_position: Tensor) -> Tensor:
        """-1 at each joint's lower limit, and 1 at its upper one."""
        return (joint_position - self.middle) / self.half_range

    def perceive(self, joint_position: Tensor, goal: Tensor, memory: Memory) -> Percept:
        """Observe `joint_position` (batch, joints) and `goal` (batch, 3), both float32."""
        xp = namespace(joint_position)
        posture = self.kinematics.posture(joint_position)
        off_centre = self.off_centre(memory.command)
        aim = self.task.aim(posture, goal, off_centre)
        nearness, way_out = self.proximity.sense(self.kinematics, posture)
        # The step shrinks with the error, which makes the goal an equilibrium of any policy.
        full_step = xp.minimum(aim.joint_distance * self.approach_step, self.limiter.max_step)
        per_full_step = 0.5 / (full_step + 1e-7)
        cubed = off_centre * off_centre * off_centre
        parts = {
            "joint_position": off_centre,
            "near_limit": cubed * cubed * cubed,
            "joint_sine": xp.sin(joint_position),
            "joint_cosine": xp.cos(joint_position),
            "speed": memory.step / self.limiter.max_step,
            "scaled_step": 2 * xp.tanh(memory.step * per_full_step),
            "scaled_lag": 2 * xp.tanh(memory.lag * per_full_step),
            "nearness": 2 * nearness,
            "way_out": 2 * xp.tanh(way_out * (10 / self.task.reach)),
            **aim.parts,
        }
        shown = {name: part for name, part in parts.items() if name not in self.hidden_parts}
        return Percept(shown, full_step, aim.error)

    def act(self, action: Tensor, full_step: Tensor, memory: Memory) -> Memory:
        """Turn `action` (batch, joints) into the next command. Values past ±1 count as ±1."""
        action = namespace(action).clip(action, -1.0, 1.0)
        if self.action_mode == "absolute":
            wanted = self.middle + action * self.half_range - memory.command
        else:
            wanted = action * (full_step if self.action_mode == "scaled" else self.limiter.max_step)
        command = self.limiter.next_command(memory.command, memory.step, wanted)
        step = command - memory.command
        return Memory(command, step, self.lag_kept * memory.lag + step)
