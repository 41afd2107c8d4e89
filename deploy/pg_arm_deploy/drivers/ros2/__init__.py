"""Any arm that ros2_control drives, through the user's own rclpy."""

from pg_arm_deploy.drivers.hardware import needing

with needing("Source your ROS 2 installation, in an environment that can see its packages."):
    from pg_arm_deploy.drivers.ros2.driver import Ros2 as Ros2
