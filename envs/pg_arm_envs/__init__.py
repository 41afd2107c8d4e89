"""Robot arms in PyBullet, as Gymnasium environments. Importing this package registers them."""

import gymnasium

gymnasium.register(
    "PgArm/Reach-v0",
    entry_point="pg_arm_envs.gym_env:ReachEnv",
    vector_entry_point="pg_arm_envs.gym_env:ReachVectorEnv",
)
