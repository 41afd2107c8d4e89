"""The configurations that the maker and the cell name."""

import numpy as np

from pg_arm_assets.cell import Cell
from pg_arm_assets.description import Description
from pg_arm_assets.errors import DescriptionError
from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.build.configurations import ConfigurationSampler
from pg_arm_envs.build.limits import overridden

HOME_NAMES = ("ready", "home")  # Where there are both, home is often stretched straight.
ROUNDING = 1e-3  # rad by which a pose that is written at a limit may lie past it


def named_poses(
    description: Description, sampler: ConfigurationSampler, notes: list[str]
) -> dict[str, list[float]]:
    """Those of the SRDF's poses that the arm can take in this cell."""
    poses = {}
    for name, by_joint in description.named_poses.items():
        written = np.array([by_joint.get(joint, np.nan) for joint in description.joint_names])
        position = written.clip(sampler.lower, sampler.upper)
        if not np.all(np.abs(position - written) <= ROUNDING):
            notes.append(f"The pose '{name}' is left out: it lacks a joint, or breaks a limit.")
        elif any(sampler.clearance.contacts(position)):
            notes.append(f"The pose '{name}' is left out: the arm collides there.")
        else:
            poses[name] = position.tolist()
    return poses


def given_home(
    description: Description,
    cell: Cell,
    sampler: ConfigurationSampler,
    named: dict[str, list[float]],
) -> Array:
    """The cell's home, or else the maker's. It is NaN for the joints that are left open."""
    makers = [named[name] for wanted in HOME_NAMES for name in named if name.lower() == wanted]
    if makers and not cell.home:
        return np.array(makers[0])
    lower, upper = sampler.lower, sampler.upper
    home = overridden(description, np.nan * lower, "home", cell.home)
    for name, low, value, high in zip(description.joint_names, lower, home, upper, strict=True):
        if name in cell.home and not low <= value <= high:
            raise DescriptionError(f"home of '{name}' is {value:g}, outside {low:g} to {high:g}.")
    return home
