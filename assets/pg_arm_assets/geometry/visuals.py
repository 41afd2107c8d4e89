"""What an arm looks like. Nothing here affects training, so nothing here may stop it."""

import numpy as np
import trimesh

from pg_arm_assets.description import Array, Description, VisualMesh, transform_points
from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.geometry.hulls import hull_faces
from pg_arm_assets.geometry.meshes import read_shapes
from pg_arm_assets.urdf.source import Source
from pg_arm_assets.urdf.xml import Element

PLAIN_COLOURS = np.array([[0.36, 0.52, 0.72, 1], [0.88, 0.88, 0.86, 1]])


def plain_visuals(description: Description) -> list[VisualMesh]:
    """The collision shapes, in alternating colours."""
    return [
        VisualMesh(index, hull, hull_faces(hull), PLAIN_COLOURS[index % 2])
        for index, segment in enumerate(description.segments)
        for hull in segment.hulls
    ]


def read_visuals(
    source: Source, description: Description, moving_fingers: bool = False
) -> list[VisualMesh]:
    """The visual shapes; the collision shapes for a segment whose visuals cannot all be read.

    Args:
        moving_fingers: The fingers are segments of their own, as `description` then has them.
    """
    placements = source.layout.finger_placements if moving_fingers else source.layout.placements
    looks, spoiled = [], set()
    for name, elements in source.shapes("visual", stand_in="collision").items():
        segment, frame = placements[name]
        try:
            for visual in elements:
                for part in read_shapes(visual, source.locators[name]):
                    part.merge_vertices(merge_norm=True)
                    vertices = transform_points(frame, part.vertices).astype(np.float32)
                    colour = _colour(part, visual, source.tree.robot, PLAIN_COLOURS[segment % 2])
                    looks.append(VisualMesh(segment, vertices, part.faces.astype(np.int32), colour))
        except DescriptionError:
            spoiled.add(segment)
    drawn = {look.segment for look in looks} - spoiled
    stand_ins = [look for look in plain_visuals(description) if look.segment not in drawn]
    return [look for look in looks if look.segment in drawn] + stand_ins


def _colour(part: trimesh.Trimesh, visual: Element, robot: Element, default: Array) -> Array:
    if isinstance(part.visual, trimesh.visual.TextureVisuals) and part.visual.uv is None:
        return np.append(part.visual.material.main_color[:3] / 255, 1)
    material = visual.optional("material")
    shared = [m for m in robot.all("material") if m.attributes == material.attributes]
    for candidate in (material, *shared):
        if candidate.all("color"):
            return np.append(np.clip(candidate.optional("color").numbers("rgba", 4)[:3], 0, 1), 1)
    return default
