"""From an opened source to a complete description, with a note of each gap that was filled."""

from collections import defaultdict
from dataclasses import replace
from itertools import combinations, product

from pg_arm_assets.description import Description, Gripper, Joint, Segment, transform_points
from pg_arm_assets.geometry.bodies import Body, read_bodies
from pg_arm_assets.geometry.link_inertia import solvable
from pg_arm_assets.geometry.mass_properties import moved
from pg_arm_assets.geometry.sweep import spread, swept_hulls
from pg_arm_assets.urdf.layout import Placement
from pg_arm_assets.urdf.source import Source


def resolve(source: Source) -> Description:
    return assemble(source, *read_bodies(source))


def assemble(source: Source, bodies: dict[str, Body], notes: list[str]) -> Description:
    """The description, from the links' `bodies` and the `notes` on them."""
    tree, layout = source.tree, source.layout
    names = [tree.root, *layout.moving]
    segments, gripper = _segments(names, layout.placements, bodies), None
    if layout.fingers:
        parts = _segments([*names, *layout.fingers], layout.finger_placements, bodies)
        segments, gripper = _with_gripper(segments, parts, list(layout.fingers.values()))

    notes = [*source.notes, *layout.notes, *notes]
    packages = [item for each in source.locators.values() for item in each.packages.items()]
    if absent := {name: None for name, folder in packages if folder is None}:
        notes.append(
            f"No package is named {', '.join(absent)}, so the meshes with those paths nearest the "
            "description stand in. Name the right folder with --package-path."
        )
    return Description(
        tree.robot.attributes.get("name", "").strip() or "robot",
        list(layout.moving.values()),
        segments,
        source.tool_link,
        *layout.placements[source.tool_link],
        notes,
        gripper,
        source.given_ranges,
        source.mount_link,
        _disabled_pairs(source, bodies),
        source.srdf.named_poses if source.srdf else {},
    )


def _disabled_pairs(source: Source, bodies: dict[str, Body]) -> list[tuple[int, int]]:
    """The segments between which the SRDF disables every pair of links that have shapes."""
    if not source.srdf:
        return []
    solid = defaultdict(list)
    for link in filter(lambda link: bodies[link].hulls, bodies):
        solid[source.layout.placements[link].segment].append(link)
    return [
        (first, second)
        for first, second in combinations(sorted(solid), 2)
        if set(map(frozenset, product(solid[first], solid[second]))) <= source.srdf.disabled_pairs
    ]


def _segments(
    names: list[str], placements: dict[str, Placement], bodies: dict[str, Body]
) -> list[Segment]:
    segments = []
    for number, name in enumerate(names):
        own = [(bodies[link], at.frame) for link, at in placements.items() if at.segment == number]
        hulls = [transform_points(at, hull).round(6) for body, at in own for hull in body.hulls]
        inertia = solvable([moved(body.inertia, at) for body, at in own if body.inertia])
        segments.append(Segment(name, inertia, hulls))
    return segments


def _with_gripper(
    rigid: list[Segment], parts: list[Segment], joints: list[Joint]
) -> tuple[list[Segment], Gripper]:
    """The `rigid` segments with their fingers swept. `parts` has the fingers as segments too."""
    first, fingers = len(rigid), parts[len(rigid) :]
    paths: list[list[Joint]] = []
    for joint in joints:
        paths.append([joint, *(paths[joint.parent - first] if joint.parent >= first else [])])
    leaders = {joint.name: joint for joint in joints if not joint.mimic}
    shapes = [(hull, path) for x, path in zip(fingers, paths, strict=True) for hull in x.hulls]
    palms = {path[-1].parent: parts[path[-1].parent] for path in paths}

    segments = list(rigid)
    for number, palm in palms.items():
        own = (shape for shape in shapes if shape[1][-1].parent == number)
        swept = [hull for shape in own for hull in swept_hulls(*shape, leaders)]
        segments[number] = replace(rigid[number], hulls=palm.hulls + swept)

    opened, closed = {}, {}
    middle = {name: (joint.lower + joint.upper) / 2 for name, joint in leaders.items()}
    hand = palms[max(palms)].hulls
    for name, joint in leaders.items():
        ends = {end: spread(hand, shapes, middle | {name: end}) for end in joint.usable_range}
        closed[name], opened[name] = sorted(ends, key=ends.__getitem__)
    return segments, Gripper(joints, fingers, palms, opened, closed)
