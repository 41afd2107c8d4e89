"""Reading one moving joint: to control it, or to hold it still."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from pg_arm_assets.description import Array, Joint
from pg_arm_assets.urdf.xml import Element

# An endless joint still needs bounds: float32 loses resolution as an angle grows.
FULL_TURN = 2 * math.pi


def controlled_joint(element: Element, origin: Array, assumptions: list[str]) -> Joint:
    if element.all("mimic"):
        raise element.error("mimics another joint, so it cannot be on the way to the tool link")
    lower, upper = _range(element)
    if lower == upper:
        raise element.error("has no room between its limits; make it fixed, or widen them")
    slides = element.text("type") == "prismatic"
    if element.text("type") == "continuous" or (not slides and upper - lower > 4 * FULL_TURN):
        lower, upper = max(lower, -FULL_TURN), min(upper, FULL_TURN)
        assumptions.append(
            f"Joint '{element.text('name')}' turns without end; it is kept within one turn of zero."
        )
    limit = element.optional("limit")
    velocity, effort = limit.number("velocity", "0"), limit.number("effort", "0")
    damping = element.optional("dynamics").number("damping", "0")
    if min(velocity, effort, damping) < 0 or lower >= upper:
        raise element.error("has a negative velocity, effort or damping, or limits far from zero")
    name = element.text("name")
    return Joint(name, slides, origin, _axis(element), lower, upper, velocity, effort, damping)


def held_motion(element: Element) -> Array:
    """The motion (4, 4) of a joint off the tool's chain, held as near zero as its limits allow."""
    motion = np.eye(4)
    if element.text("type") != "fixed":
        displacement = _axis(element) * np.clip(0.0, *_range(element))
        if element.text("type") == "prismatic":
            motion[:3, 3] = displacement
        else:
            motion[:3, :3] = Rotation.from_rotvec(displacement).as_matrix()
    return motion


def _axis(element: Element) -> Array:
    axis = np.array(element.optional("axis").numbers("xyz", 3, "1 0 0"))
    length = float(np.linalg.norm(axis))
    if length < 1e-6:
        raise element.error("moves about a zero axis")
    return axis / length


def _range(element: Element) -> tuple[float, float]:
    if element.text("type") == "continuous":
        # URDF ignores these bounds, but simulators enforce them, so keeping to them is safe.
        limit = element.optional("limit")
        lower, upper = limit.number("lower", "0"), limit.number("upper", "0")
        return (lower, upper) if lower < upper else (-math.inf, math.inf)
    limit = element.required("limit")
    lower, upper = limit.number("lower", "0"), limit.number("upper", "0")
    if lower > upper:
        raise element.error(f"has inverted limits: lower {lower:g} is above upper {upper:g}")
    return lower, upper
