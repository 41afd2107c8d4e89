"""pg-arm record"""

from pg_arm_deploy.cli.record import main

__all__ = ["main"]
