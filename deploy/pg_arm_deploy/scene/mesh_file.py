"""The triangles of a mesh file. Formats are taken only if all of their geometry can be read."""

import io
import re
from pathlib import Path

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError

MESH_TYPES = ("stl", "obj")
MAX_BYTES, MAX_TRIANGLES = 100_000_000, 500_000
# trimesh skips an OBJ's free-form surfaces, and misreads its relative indices.
MISREAD_IN_OBJ = re.compile(rb"^(surf\b|f [^#\n]*-\d)", re.MULTILINE)
# By format: what marks a face, to tell whether trimesh has left any out.
FACE_MARK = {
    "stl": re.compile(rb"endfacet", re.IGNORECASE),
    "obj": re.compile(rb"^f ", re.MULTILINE),
}


def read_triangles(path: Path) -> Array:
    """(count, 3 corners, 3), in the file's own unit."""
    kind = path.suffix[1:].lower()
    if kind not in MESH_TYPES:
        raise PgArmError(f"{path} is neither an STL nor an OBJ file. Save it as an STL.")
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise PgArmError(f"{path} is missing, or is not a mesh of up to 100 MB.")
    try:
        import trimesh
    except ImportError:
        raise PgArmError("A mesh needs trimesh: pip install trimesh.") from None
    data = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    if kind == "obj":  # trimesh passes over a line that is indented, or that has tabs.
        data = b"\n".join(b" ".join(line.split()) for line in data.splitlines())
        if MISREAD_IN_OBJ.search(data):
            raise PgArmError(f"{path} has relative indices or curved surfaces. Save it as an STL.")
    try:
        mesh = trimesh.load_mesh(io.BytesIO(data), kind, process=False, skip_materials=True)
        triangles = np.array(mesh.triangles, float)
    except Exception as error:  # Each format's parser fails in its own way.
        raise PgArmError(f"{path} is truncated or damaged ({error}).") from None
    if not len(triangles) or not np.isfinite(triangles).all():
        raise PgArmError(f"{path} is truncated or damaged: it holds no usable triangles.")
    if len(triangles) < len(FACE_MARK[kind].findall(data)):
        raise PgArmError(f"{path} is truncated or damaged: some of its faces cannot be read.")
    if len(triangles) > MAX_TRIANGLES:
        raise PgArmError(f"{path} has over {MAX_TRIANGLES:,} triangles. Simplify it.")
    return triangles
