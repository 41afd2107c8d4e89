"""The Franka Research 3, through franky."""

from pg_arm_deploy.drivers.hardware import needing

with needing('Install the extra, as in pip install "./deploy[franka]".'):
    from pg_arm_deploy.drivers.franka.driver import Franka as Franka
