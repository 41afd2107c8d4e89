"""From a description and a cell to an arm model, by trying poses in PyBullet."""

import contextlib
from collections import Counter
from dataclasses import replace

import numpy as np

from pg_arm_assets.cell import Box, Cell
from pg_arm_assets.description import Description
from pg_arm_assets.errors import DescriptionError
from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.limiter import Limits
from pg_arm_envs.build.collision_pairs import guard_shapes
from pg_arm_envs.build.configurations import ConfigurationSampler
from pg_arm_envs.build.limits import MotionLimits, overridden, position_range
from pg_arm_envs.build.motors import Loads
from pg_arm_envs.kinematics.forward import Kinematics
from pg_arm_envs.model.arm import Arm, joint_units
from pg_arm_envs.model.workcell import GRAVITY, Workcell, build_workcell
from pg_arm_envs.sim.bullet.checker import CollisionChecker
from pg_arm_envs.sim.bullet.world import Pair

TRIED_POSES, GUARDED_POSES = 300, 3000
ALWAYS, USUALLY = 0.9, 0.5
REGION_POINTS = 2000
MIN_REACH, MAX_REACH = 0.02, 20.0  # m


def build_arm(description: Description, cell: Cell, preset: str | None = None) -> Arm:
    """The same description and cell always give the same arm."""
    rng = np.random.default_rng(0)
    rig, notes = build_workcell(description, cell), list(description.assumptions)
    kinematics = Kinematics.of(rig.description)
    lower, upper = position_range(description, notes)
    # What overlaps by design is judged over the maker's range: the cell's may hide a collision.
    stated = np.transpose([(joint.lower, joint.upper) for joint in description.joints])
    anywhere = rng.uniform(stated[0], stated[1], (10 * TRIED_POSES, len(lower)))
    reach = _reach(description, kinematics.tool_position(anywhere))
    ignored, snug = _overlaps_by_design(rig, anywhere[:TRIED_POSES])

    with contextlib.closing(CollisionChecker(rig, ignored, snug)) as checker:
        sampler = ConfigurationSampler(checker, kinematics, lower, upper)
        unloaded = replace(description, tool=rig.description.tool)
        loads = Loads(unloaded, -GRAVITY * rig.up, sampler.draw(rng, TRIED_POSES))
        motion = MotionLimits(loads, cell, joint_units(description, reach), notes)
        velocity, acceleration, effort, spare = motion.complete()
        home = sampler.home(rng, _given_home(description, cell, lower, upper), reach)
        region = cell.goal_region
        goals = _goals_in(region, sampler, rng, reach, notes) if region else None
        # A joint is at one of its limits in a quarter of these, as rare collisions lie there.
        shares = rng.uniform(-1 / 6, 7 / 6, (GUARDED_POSES, len(lower))).clip(0, 1)
        guarded = guard_shapes(checker, lower + shares * (upper - lower))
    return Arm(
        rig=rig,
        preset=preset,
        tool_offset=np.array(cell.tool_offset, float),
        limits=Limits(lower, upper, velocity, acceleration, effort),
        home=home,
        reach=reach,
        ignored_pairs=ignored,
        snug_pairs=snug,
        guarded=guarded,
        spare_payload=spare,
        goal_poses=goals,
        notes=notes,
        stated_jerk=motion.jerk(),
        named_poses={},
    )


def _reach(description: Description, tool_positions: Array) -> float:
    first_joint = description.moving_joints[0].origin[:3, 3]
    reach = float(np.linalg.norm(tool_positions - first_joint, axis=1).max())
    if np.ptp(tool_positions, axis=0).max() < MIN_REACH:
        raise DescriptionError(f"The joints hardly move the tool link '{description.tool_link}'.")
    if reach > MAX_REACH:
        raise DescriptionError(f"The arm reaches {reach:.0f} m; URDF lengths are in metres.")
    return reach


def _overlaps_by_design(rig: Workcell, positions: Array) -> tuple[list[Pair], list[Pair]]:
    """The pairs that nearly always touch, and the others that are usually close."""
    with contextlib.closing(CollisionChecker(rig)) as clearance:
        found = [contact[:2] for position in positions for contact in clearance.contacts(position)]
    # Only the first moving segment may rest in an obstacle, as a turret does in its table.
    found = [((a, b), gap) for (a, b), gap in found if b < len(rig.description.segments) or a == 1]
    touching = Counter(pair for pair, gap in found if gap < 0)
    close = Counter(pair for pair, _ in found)
    ignored = sorted(pair for pair, count in touching.items() if count >= ALWAYS * len(positions))
    snug = {pair for pair, count in close.items() if count >= USUALLY * len(positions)}
    return ignored, sorted(snug - set(ignored))


def _given_home(description: Description, cell: Cell, lower: Array, upper: Array) -> Array:
    home = overridden(description, np.nan * lower, "home", cell.home)
    for name, low, value, high in zip(description.joint_names, lower, home, upper, strict=True):
        if name in cell.home and not low <= value <= high:
            raise DescriptionError(f"home of '{name}' is {value:g}, outside {low:g} to {high:g}.")
    return home


def _goals_in(
    region: Box,
    poses: ConfigurationSampler,
    rng: np.random.Generator,
    reach: float,
    notes: list[str],
) -> Array:
    points = rng.uniform(region.lower, region.upper, (REGION_POINTS, 3))
    found = poses.reaching(rng, points, reach)
    if not len(found):
        raise DescriptionError(f"None of goal_region is within the arm's reach of {reach:.2f} m.")
    if len(found) < len(points):
        notes.append(
            f"{1 - len(found) / len(points):.1%} of the goal region is out of reach or blocked; "
            "goals are drawn from the rest."
        )
    return found.round(6)
