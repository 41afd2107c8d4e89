"""The geometry of a <collision> or <visual> element, as triangle meshes."""

import numpy as np
import trimesh

from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.geometry.mesh_files import read_mesh
from pg_arm_assets.urdf.locate import SEARCH_PATH_HINT, Locator
from pg_arm_assets.urdf.tree import MAX_LENGTH, origin_of
from pg_arm_assets.urdf.xml import Element


def read_shapes(element: Element, locator: Locator) -> list[trimesh.Trimesh]:
    """The element's parts, in its link's frame."""
    geometry = element.required("geometry")
    if len(geometry.children) != 1:
        raise geometry.error("must hold exactly one shape")
    shape = geometry.children[0]
    parts = _mesh_parts(shape, locator) if shape.tag == "mesh" else [_primitive(shape)]
    for part in parts:
        if not np.abs(part.vertices).max() < MAX_LENGTH / 10:
            raise shape.error(
                f"is {part.extents.max():.3g} m across. Lengths are in metres: "
                'a mesh in millimetres needs scale="0.001 0.001 0.001"'
            )
        part.apply_transform(origin_of(element))
    return parts


def _primitive(shape: Element) -> trimesh.Trimesh:
    def size(attribute: str, count: int = 1) -> list[float]:
        values = shape.numbers(attribute, count)
        if min(values) < 0:
            raise shape.error(f"has a negative {attribute}")
        return [max(value, 1e-6) for value in values]

    mesh: trimesh.Trimesh
    match shape.tag:
        case "box":
            mesh = trimesh.creation.box(size("size", 3))
        case "sphere":
            mesh = trimesh.creation.icosphere(3, *size("radius"))
        case "cylinder":
            mesh = trimesh.creation.cylinder(size("radius")[0], size("length")[0])
        case "capsule":
            mesh = trimesh.creation.capsule(*size("length"), *size("radius"))
        case _:
            raise shape.error("is not a box, sphere, cylinder, capsule or mesh")
    return mesh


def _mesh_parts(shape: Element, locator: Locator) -> list[trimesh.Trimesh]:
    uri = shape.text("filename")
    is_uniform = len(shape.attributes.get("scale", "").split()) == 1
    scale = 3 * [shape.number("scale")] if is_uniform else shape.numbers("scale", 3, "1 1 1")
    if 0 in scale:
        raise shape.error("has a scale of zero")
    path = locator.mesh(uri)
    if path is None:
        raise shape.error(f"names {uri}, which was not found. {SEARCH_PATH_HINT[:-1]}")
    try:
        parts = read_mesh(path)
    except DescriptionError as error:
        raise shape.error(f"cannot be used: {str(error).rstrip('.')}") from None
    return [part.apply_transform(np.diag([*scale, 1])) for part in parts]
