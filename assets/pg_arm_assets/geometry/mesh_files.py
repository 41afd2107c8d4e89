"""Reading a mesh file whole. trimesh leaves out what it cannot read, and is kept from that here."""

import io
import re
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import trimesh

from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.urdf.xml import read_bytes

MAX_MESH_BYTES = 200_000_000
MESH_TYPES = ("stl", "obj", "dae", "ply", "glb", "gltf")
Y_UP_TO_Z_UP = np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
# Geometry that trimesh would skip without a word.
_GLTF_UNREAD = re.compile(rb'KHR_draco_mesh_compression|EXT_meshopt_compression|"mode"\s*:\s*6')
UNREAD = {
    "dae": re.compile(rb"<(instance_controller|ph)\b"),
    "obj": re.compile(rb"^surf\b", re.MULTILINE),
    "glb": _GLTF_UNREAD,
    "gltf": _GLTF_UNREAD,
}
COLLADA_APPEARANCE = re.compile(
    r"(bind_material|(library|instance)_(effect|material|image|light|camera|animation)s?)$"
)


def read_mesh(path: Path) -> list[trimesh.Trimesh]:
    """The file's parts, in metres if it states a unit, and Z-up if its format is Y-up."""
    kind = path.suffix[1:].lower()
    if kind not in MESH_TYPES:
        raise DescriptionError(f"{path} is not one of {', '.join(MESH_TYPES)}.")
    data = read_bytes(path, MAX_MESH_BYTES)
    if kind in UNREAD and (found := UNREAD[kind].search(data)):
        raise DescriptionError(
            f"{path} has geometry that cannot be read ({found[0].decode()}). Save it as an STL."
        )
    damaged = f"{path} is truncated or damaged"
    try:
        parts = {"obj": _obj, "dae": _collada}.get(kind, _load)(data, path)
    except Exception as error:  # Each format's parser fails in its own way.
        raise DescriptionError(f"{damaged} ({error}).") from None
    if not parts or not all(np.isfinite(part.vertices).all() for part in parts):
        raise DescriptionError(f"{damaged}: it holds no usable triangles.")
    return [part.apply_transform(Y_UP_TO_Z_UP) for part in parts] if kind[:2] == "gl" else parts


def _load(data: bytes, path: Path) -> list[trimesh.Trimesh]:
    kind = path.suffix[1:].lower()
    scene = trimesh.load_scene(
        io.BytesIO(data),
        kind,
        resolver=trimesh.resolvers.FilePathResolver(str(path)),
        process=False,
        split_objects=True,
        ignore_broken=False,
    )
    if kind == "dae" and scene.units:
        scene = scene.convert_units("meters")
    parts = [part for part in scene.dump() if isinstance(part, trimesh.Trimesh) and len(part.faces)]
    for part in parts:
        part.remove_unreferenced_vertices()
    return parts


def _collada(data: bytes, path: Path) -> list[trimesh.Trimesh]:
    try:
        return _load(data, path)
    except Exception:  # A fault in a material or a light must not cost the geometry.
        root = ET.fromstring(data)
        for parent in list(root.iter()):
            parent[:] = [child for child in parent if not COLLADA_APPEARANCE.search(child.tag)]
        return _load(ET.tostring(root), path)


def _obj(data: bytes, path: Path) -> list[trimesh.Trimesh]:
    """trimesh counts a negative index from the end of the file, and not from its own line."""
    lines = [
        line.partition(b"#")[0].split() for line in re.sub(rb"\\\r?\n", b" ", data).splitlines()
    ]
    counts, triangles = {b"v": 0, b"vt": 0, b"vn": 0}, 0

    def absolute(corner: bytes) -> bytes:
        indices = zip(corner.split(b"/"), counts.values(), strict=False)
        return b"/".join(b"%d" % (n + 1 + int(x)) if x[:1] == b"-" else x for x, n in indices)

    for number, words in enumerate(lines, 1):
        if words[:1] in ([b"v"], [b"f"]) and len(words) < 4:
            raise ValueError(f"line {number} is incomplete")
        if words[:1] == [b"f"]:
            words[1:] = [absolute(word) if b"-" in word else word for word in words[1:]]
            triangles += len(words) - 3
        elif words and words[0] in counts:
            counts[words[0]] += 1
    parts = _load(b"\n".join(map(b" ".join, lines)), path)
    if (read := sum(len(part.faces) for part in parts)) < triangles:
        raise ValueError(f"only {read} of its {triangles} triangles could be read")
    return parts
