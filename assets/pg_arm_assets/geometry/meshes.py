"""The geometry of a <collision> or <visual> element, as triangle meshes."""

import io
from pathlib import Path

import numpy as np
import trimesh

from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.urdf.locate import SEARCH_PATH_HINT, Locator
from pg_arm_assets.urdf.tree import MAX_LENGTH, origin_of
from pg_arm_assets.urdf.xml import Element, read_bytes

MAX_MESH_BYTES = 200_000_000
MESH_TYPES = ("stl", "obj", "dae", "ply", "glb")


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
    scale = shape.numbers("scale", 3, "1 1 1")
    if 0 in scale:
        raise shape.error("has a scale of zero")
    path = locator.mesh(uri)
    if path is None:
        raise shape.error(f"names {uri}, which was not found. {SEARCH_PATH_HINT[:-1]}")
    try:
        parts = _read_mesh(path)
    except DescriptionError as error:
        raise shape.error(f"cannot be used: {str(error).rstrip('.')}") from None
    return [part.apply_transform(np.diag([*scale, 1])) for part in parts]


def _read_mesh(path: Path) -> list[trimesh.Trimesh]:
    kind = path.suffix[1:].lower()
    if kind not in MESH_TYPES:
        raise DescriptionError(f"{path} is not one of {', '.join(MESH_TYPES)}.")
    data = read_bytes(path, MAX_MESH_BYTES)
    damaged = f"{path} is truncated or damaged"
    # Alone among these formats, an OBJ that is cut short still parses.
    last_line = data.rstrip().rpartition(b"\n")[2].split()
    if kind == "obj" and last_line[0] in (b"v", b"f") and len(last_line) < 4:
        raise DescriptionError(f"{damaged}: its last line is incomplete.")
    try:
        scene = trimesh.load_scene(
            io.BytesIO(data),
            kind,
            resolver=trimesh.resolvers.FilePathResolver(str(path)),
            process=False,
            split_objects=True,
        )
        if kind == "dae" and scene.units:
            scene = scene.convert_units("meters")
        parts = [part for part in scene.dump() if isinstance(part, trimesh.Trimesh)]
    except Exception as error:  # Each format's parser fails in its own way.
        raise DescriptionError(f"{damaged} ({error}).") from None
    parts = [part for part in parts if len(part.faces)]
    if not parts or not all(np.isfinite(part.vertices).all() for part in parts):
        raise DescriptionError(f"{damaged}: it holds no usable triangles.")
    for part in parts:
        part.remove_unreferenced_vertices()
    return parts
