"""pg-arm identify"""

from pg_arm_deploy.cli.identify import main

__all__ = ["main"]
