"""pg-arm check"""

from pg_arm_deploy.cli.check import main

__all__ = ["main"]
