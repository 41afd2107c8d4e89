"""What users would otherwise run: inverse kinematics, and then a jerk-limited move by Ruckig.

It has the file's limits and the same servos. It is blind to collisions, and takes no time to plan.
"""

from dataclasses import dataclass

import numpy as np
import ruckig

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.limiter import Limiter
from pg_arm_envs.kinematics.batch_ik import BatchIk
from pg_arm_envs.model.arm import Arm, joint_units
from pg_arm_envs.tasks.protocol import Goal, Task

SEEDS = 6  # The first is the arm itself.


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
        task, lower, upper = self.task, self.arm.limits.lower, self.arm.limits.upper
        units = joint_units(self.arm.description, self.arm.reach)
        shape = (len(starts), SEEDS, starts.shape[1])
        seeds = np.random.default_rng(0).uniform(lower, upper, shape)
        seeds[:, 0] = starts
        goal = {name: goal[name].repeat(SEEDS, axis=0) for name in task.inputs}
        ik = BatchIk(task.kinematics, task.residual, units, lower, upper)
        positions, solved = ik.solve(seeds.reshape(-1, shape[2]), goal)
        by_episode = zip(positions.reshape(shape), solved.reshape(shape[:2]), strict=True)
        return [each[kept] for each, kept in by_episode]
