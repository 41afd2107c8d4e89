"""The SO-101, on its bus of Feetech STS3215 servos."""

from pg_arm_deploy.drivers.so101.driver import So101 as So101
