"""Reading a URDF's moving joints, with the limits that the file states."""

import math
from dataclasses import replace

import numpy as np

from pg_arm_assets.description import Array, Joint, Mimic, Range
from pg_arm_assets.urdf.tree import Tree, origin_of
from pg_arm_assets.urdf.xml import Element


def read_joints(tree: Tree) -> dict[str, Joint]:
    """Each joint that is not fixed, by the link that it moves.

    Its origin is in its parent link's frame. Its range is as written, even if empty or inverted,
    and infinite if it turns without end.
    """
    elements = {element.text("name"): element for element in tree.joint_above.values()}
    return {
        link: _joint(tree.joint_above[link], elements) for link in tree.links if tree.moves(link)
    }


def leader_name(joint: Element) -> str | None:
    """The joint that this one mimics. Macros and exporters also write itself there, or nothing."""
    name = joint.optional("mimic").attributes.get("joint", "").strip()
    return name if name not in ("", joint.text("name")) else None


def narrowed(joint: Joint, bounds: Range) -> Joint:
    """With its soft range cut to `bounds`, unless that would leave it no room."""
    low, high = joint.usable_range
    common = max(low, bounds[0]), min(high, bounds[1])
    changes = common[0] < common[1] and common != (low, high)
    return replace(joint, soft_range=common) if changes else joint


def tightest(*limits: float) -> float:
    """The least of the limits that are stated, or 0. Exporters write 0 or -1 for none."""
    return min((limit for limit in limits if limit > 0), default=0.0)


def _joint(element: Element, elements: dict[str, Element]) -> Joint:
    limit, soft = element.optional("limit"), element.optional("safety_controller")
    lower, upper = limit.number("lower", "0"), limit.number("upper", "0")
    # URDF ignores a continuous joint's bounds, but simulators enforce them, so they are kept to.
    if element.text("type") == "continuous" and lower >= upper:
        lower, upper = -math.inf, math.inf

    def stated(*attributes: str) -> float:
        return tightest(*(limit.number(attribute, "0") for attribute in attributes))

    joint = Joint(
        name=element.text("name"),
        prismatic=element.text("type") == "prismatic",
        parent=0,
        origin=origin_of(element),
        axis=_axis(element),
        lower=lower,
        upper=upper,
        velocity=stated("velocity"),
        effort=stated("effort"),
        damping=max(element.optional("dynamics").number("damping", "0"), 0.0),
        acceleration=stated("acceleration", "deceleration"),
        jerk=stated("jerk"),
        mimic=_mimic(element, elements),
    )
    soft_lower, soft_upper = (soft.number(f"soft_{end}_limit", "0") for end in ("lower", "upper"))
    return narrowed(joint, (soft_lower, soft_upper))


def _axis(element: Element) -> Array:
    axis = np.array(element.optional("axis").numbers("xyz", 3, "1 0 0"))
    length = float(np.linalg.norm(axis))
    if length < 1e-6:
        raise element.error("moves about a zero axis")
    return axis / length


def _leads_on(joint: Element, elements: dict[str, Element], followers: set[str]) -> bool:
    """A joint whose leader does not exist still leads its own `followers`."""
    leader = leader_name(joint)
    return bool(leader) and (leader in elements or not followers)


def _mimic(element: Element, elements: dict[str, Element]) -> Mimic | None:
    """Followed through any joints that mimic others in turn. Its leader may not exist."""
    mimic, seen = Mimic(element.text("name")), set[str]()
    while (above := elements.get(mimic.leader)) and _leads_on(above, elements, seen):
        if mimic.leader in seen:
            raise element.error("is in a cycle of mimic joints")
        seen.add(mimic.leader)
        tag = above.optional("mimic")
        multiplier = mimic.multiplier * tag.number("multiplier", "1")
        mimic = Mimic(tag.text("joint"), multiplier, mimic.position(tag.number("offset", "0")))
    if above and above.text("type") == "fixed":
        return replace(mimic, multiplier=0.0)
    return mimic if seen else None
