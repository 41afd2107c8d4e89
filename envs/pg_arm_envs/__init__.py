"""Robot arms in PyBullet, as Gymnasium environments. Importing this package registers them."""

import gymnasium

from pg_arm_envs import tasks

for _task in tasks.names():
    gymnasium.register(
        f"PgArm/{_task.title()}-v0",
        entry_point="pg_arm_envs.gym_env:ArmEnv",
        vector_entry_point="pg_arm_envs.gym_env:ArmVectorEnv",
        kwargs={"task": _task},
    )
