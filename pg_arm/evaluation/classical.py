"""What users would otherwise run: inverse kinematics, and then a jerk-limited move by Ruckig.

It has the file's limits and the same servos. It is blind to collisions, and takes no time to plan.
"""

from dataclasses import dataclass

import numpy as np
import ruckig

from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_deploy.limiter import Limiter
from pg_arm_envs.kinematics.dls import pseudoinverse
from pg_arm_envs.model.arm import Arm, joint_units
from pg_arm_envs.tasks.protocol import Goal, Task

STARTS, ITERATIONS = 6, 30  # the first start is the arm itself
DAMPING, LONGEST_STEP, SOLVED = 0.02, 0.7, 2e-4  # reaches, rad, reaches


@dataclass(frozen=True)
class Classical:
    arm: Arm
    task: Task

    def commands(self, starts: Array, goal: Goal, ticks: int) -> Array:
        """(ticks, episodes, joints), to the quickest solution found; NaN where none was."""
        limits, hz = self.arm.limits, self.task.control_hz
        planner, asked = ruckig.Ruckig(starts.shape[1]), ruckig.InputParameter(starts.shape[1])
        asked.max_velocity, asked.max_acceleration = limits.velocity, limits.acceleration
        asked.max_jerk = Limiter.of(limits, hz, self.arm.stated_jerk).jerk
        commands = np.full((ticks, *starts.shape), np.nan)
        for row, solutions in enumerate(self._solutions(starts, goal)):
            asked.current_position, moves = starts[row].tolist(), []
            for asked.target_position in solutions.tolist():
                moves.append(ruckig.Trajectory(starts.shape[1]))
                planner.calculate(asked, moves[-1])
            if move := min(moves, key=lambda each: each.duration, default=None):
                times = np.minimum(np.arange(1, ticks + 1) / hz, move.duration)
                commands[:, row] = [move.at_time(time)[0] for time in times.tolist()]
        return commands

    def _solutions(self, starts: Array, goal: Goal) -> list[Array]:
        limits, kinematics = self.arm.limits, self.task.kinematics
        units = joint_units(self.arm.description, self.arm.reach)
        shape = (len(starts), STARTS, starts.shape[1])
        seeds = np.random.default_rng(0).uniform(limits.lower, limits.upper, shape)
        seeds[:, 0] = starts
        position = seeds.reshape(-1, shape[2])
        goal = {name: goal[name].repeat(STARTS, axis=0) for name in self.task.inputs}
        for _ in range(ITERATIONS):
            jacobian, error = self.task.residual(kinematics.forward(float32(position)), goal)
            inverse = pseudoinverse(kinematics.vectors, jacobian, DAMPING**2 * np.eye(3))
            step = (inverse @ error)[:, :, 0]
            step /= np.maximum(np.linalg.norm(step, axis=1, keepdims=True) / LONGEST_STEP, 1)
            position = np.clip(position + step * units, limits.lower, limits.upper)
        solved = np.linalg.norm(error, axis=1).reshape(shape[:2]) < SOLVED
        return [each[kept] for each, kept in zip(position.reshape(shape), solved, strict=True)]
