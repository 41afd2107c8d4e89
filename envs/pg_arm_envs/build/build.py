"""From a description and a cell to an arm model, by trying configurations in PyBullet."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pg_arm_assets.cell import Box, Cell
from pg_arm_assets.description import Description
from pg_arm_assets.errors import DescriptionError
from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.limiter import Limits
from pg_arm_envs.build.collision_pairs import guard_shapes
from pg_arm_envs.build.configurations import ConfigurationSampler
from pg_arm_envs.build.home import given_home, named_poses
from pg_arm_envs.build.limits import MotionLimits, position_range
from pg_arm_envs.build.motors import Loads
from pg_arm_envs.kinematics.forward import Kinematics
from pg_arm_envs.model.arm import Arm, joint_units
from pg_arm_envs.model.workcell import GRAVITY, Workcell, build_workcell
from pg_arm_envs.sim.bullet.checker import CollisionChecker
from pg_arm_envs.sim.bullet.world import Pair

TRIED, GUARD_TRIED = 300, 3000  # configurations; the guard's pairs depend on rarer ones
ALWAYS, USUALLY = 0.9, 0.5  # shares of them
REGION_POINTS = 2000
MIN_REACH, MAX_REACH = 0.02, 20.0  # m


def build_arm(description: Description, cell: Cell, preset: str | None = None) -> Arm:
    """The same description and cell always give the same arm."""
    rng = np.random.default_rng(0)
    workcell, notes = build_workcell(description, cell), list(description.assumptions)
    kinematics = Kinematics.of(workcell.description)
    lower, upper = position_range(description, notes)
    # What overlaps by design is judged over the maker's range: the cell's may hide a collision.
    stated = np.transpose([(joint.lower, joint.upper) for joint in description.joints])
    anywhere = rng.uniform(stated[0], stated[1], (10 * TRIED, len(lower)))
    reach = _reach(description, kinematics.tool_position(anywhere))
    ignored, snug = _overlaps_by_design(workcell, anywhere[:TRIED])

    with contextlib.closing(CollisionChecker(workcell, ignored, snug)) as checker:
        sampler = ConfigurationSampler(checker, kinematics, lower, upper)
        unloaded = replace(description, tool=workcell.description.tool)
        loads = Loads(unloaded, -GRAVITY * workcell.up, sampler.draw(rng, TRIED))
        motion = MotionLimits(loads, cell, joint_units(description, reach), notes)
        velocity, acceleration, effort, spare = motion.complete()
        named = named_poses(description, sampler, notes)
        home = sampler.home(rng, given_home(description, cell, sampler, named), reach)
        region = cell.goal_region
        goals = _goals_in(region, sampler, rng, reach, notes) if region else None
        # A joint is at one of its limits in a quarter of these, as rare collisions lie there.
        shares = rng.uniform(-1 / 6, 7 / 6, (GUARD_TRIED, len(lower))).clip(0, 1)
        guarded = guard_shapes(checker, lower + shares * (upper - lower))
    return Arm(
        rig=workcell,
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
        named_poses=named,
    )


def _reach(description: Description, tool_positions: Array) -> float:
    first_joint = description.moving_joints[0].origin[:3, 3]
    reach = float(np.linalg.norm(tool_positions - first_joint, axis=1).max())
    if np.ptp(tool_positions, axis=0).max() < MIN_REACH:
        raise DescriptionError(f"The joints hardly move the tool link '{description.tool_link}'.")
    if reach > MAX_REACH:
        raise DescriptionError(
            f"The arm reaches {reach:.0f} m. URDF lengths are in metres; lock the joints of a "
            "mobile base in cell.joint_limits."
        )
    return reach


def _overlaps_by_design(workcell: Workcell, positions: Array) -> tuple[list[Pair], list[Pair]]:
    """The pairs that nearly always touch or that the maker exempts, and those usually close."""
    with contextlib.closing(CollisionChecker(workcell)) as clearance:
        found = [contact[:2] for position in positions for contact in clearance.contacts(position)]
    # Only a segment on the base may rest in an obstacle, as a turret does in its table.
    joints = workcell.description.moving_joints
    found = [((a, b), gap) for (a, b), gap in found if b <= len(joints) or not joints[a - 1].parent]
    touching = Counter(pair for pair, gap in found if gap < 0)
    close = Counter(pair for pair, _ in found)
    ignored = {pair for pair, count in touching.items() if count >= ALWAYS * len(positions)}
    ignored |= {*workcell.description.disabled_pairs, *_hinged_pairs(workcell.description)}
    snug = {pair for pair, count in close.items() if count >= USUALLY * len(positions)}
    return sorted(ignored), sorted(snug - ignored)


def _hinged_pairs(description: Description) -> Iterator[Pair]:
    """Neighbours at a hinge that follows two motors, which a URDF has to write as two joints."""
    joints = description.moving_joints
    for number, joint in enumerate(joints, 1):
        if joint.parent and not description.segments[joint.parent].hulls:
            above = joints[joint.parent - 1]
            in_line = np.cross(joint.origin[:3, :3] @ joint.axis, above.axis)
            on_axis = np.cross(joint.origin[:3, 3], above.axis)
            if (joint.mimic or above.mimic) and np.allclose([in_line, on_axis], 0, atol=1e-4):
                yield above.parent, number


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
