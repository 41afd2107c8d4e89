"""What is around the arm and in its gripper, as users describe it."""

from pg_arm_deploy.scene.goal_region import GoalRegion
from pg_arm_deploy.scene.pose import Pose
from pg_arm_deploy.scene.scene import Scene
from pg_arm_deploy.scene.shape import Shape

__all__ = ["GoalRegion", "Pose", "Scene", "Shape"]
