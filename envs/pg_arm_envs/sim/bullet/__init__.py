"""Arms in PyBullet."""
