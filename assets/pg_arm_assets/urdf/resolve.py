"""From an opened source to a complete description, with a note of each gap that was filled."""

import numpy as np

from pg_arm_assets.description import Array, Description, Segment, transform_points
from pg_arm_assets.geometry.hulls import simple_hull
from pg_arm_assets.geometry.link_inertia import DENSITY, TOKEN, link_inertia
from pg_arm_assets.geometry.mass_properties import merged, moved
from pg_arm_assets.geometry.meshes import read_shapes
from pg_arm_assets.urdf.joints import controlled_joint
from pg_arm_assets.urdf.source import Source
from pg_arm_assets.urdf.tree import origin_of
from pg_arm_assets.urdf.xml import Element

MAX_HULLS = 16  # for one element; a mesh in more parts than this is wrapped whole


def resolve(source: Source) -> Description:
    tree, assumptions = source.tree, []
    if source.tool_was_found:
        assumptions.append(f"The tool is link '{source.tool_link}'. Set another with --tool-link.")
    held = [link for link in tree.links if tree.moves(link) and link not in source.chain]
    if held:
        names = ", ".join(tree.joint_above[link].text("name") for link in held)
        assumptions.append(f"Joints off the way to the tool are held still, nearest zero: {names}.")

    joints = []
    for link in source.chain:
        element = tree.joint_above[link]
        origin = source.placements[tree.parent(link)].frame @ origin_of(element)
        joints.append(controlled_joint(element, origin, assumptions))
    segments = _segments(source, assumptions)
    if absent := [name for name, folder in source.locator.packages.items() if folder is None]:
        assumptions.append(
            f"No package is named {', '.join(absent)}, so the meshes with those paths nearest the "
            "description stand in. Name the right folder with --package-path."
        )
    name = tree.robot.attributes.get("name", "").strip() or "robot"
    tool = source.placements[source.tool_link].frame
    return Description(name, joints, segments, source.tool_link, tool, assumptions)


def _segments(source: Source, assumptions: list[str]) -> list[Segment]:
    names = [source.tree.root, *source.chain]
    hulls: list[list[Array]] = [[] for _ in names]
    inertias = [[TOKEN] for _ in names]
    estimated, visual_only = [], []
    # Makers leave collision shapes off some links on purpose, but never off all of them.
    tag = "collision" if any(x.all("collision") for x in source.tree.links.values()) else "visual"
    for name, link in source.tree.links.items():
        segment, frame = source.placements[name]
        own_hulls = [hull for element in link.all(tag) for hull in _hulls(element, source)]
        hulls[segment] += [transform_points(frame, hull).round(6) for hull in own_hulls]
        inertia, is_estimate = link_inertia(link, own_hulls)
        if inertia:
            inertias[segment].append(moved(inertia, frame))
        if is_estimate and segment:
            estimated.append(name)
        if not own_hulls and link.all("visual"):
            visual_only.append(name)

    if not any(hulls):
        assumptions.append("No link has a shape, so nothing collides. Add <collision> elements.")
    elif tag == "visual":
        assumptions.append("No link has a <collision> element, so the visual shapes collide.")
    if visual_only:
        assumptions.append(
            f"Links with no <collision> element do not collide: {', '.join(visual_only)}."
        )
    if estimated:
        assumptions.append(
            f"Missing or impossible inertias come from the links' shapes ({DENSITY:g} kg/m³ "
            f"where the mass is missing too): {', '.join(estimated)}. Set them in <inertial>."
        )
    return [Segment(*fields) for fields in zip(names, map(merged, inertias), hulls, strict=True)]


def _hulls(element: Element, source: Source) -> list[Array]:
    parts = [np.asarray(part.vertices) for part in read_shapes(element, source.locator)]
    return [
        simple_hull(part) for part in (parts if len(parts) <= MAX_HULLS else [np.vstack(parts)])
    ]
