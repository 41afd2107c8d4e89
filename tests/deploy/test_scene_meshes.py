"""Meshes in a scene: the pieces contain them, and leave their hollows open."""

from pathlib import Path

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from pg_arm_deploy import PgArmError, Scene, Shape
from pg_arm_deploy.scene import Pose
from pg_arm_deploy.scene.covering import covering
from pg_arm_deploy.scene.distances import signed_distances
from pg_arm_deploy.shape_rows import Kind

WALLS = [
    [[0, 0, 0], [0.4, 0.3, 0.005]],
    [[0, 0, 0], [0.005, 0.3, 0.2]],
    [[0.395, 0, 0], [0.4, 0.3, 0.2]],
    [[0, 0, 0], [0.4, 0.005, 0.2]],
    [[0, 0.295, 0], [0.4, 0.3, 0.2]],
]
DIVIDER = [[0.2, 0, 0], [0.205, 0.3, 0.2]]


def boards(bounds):
    return trimesh.util.concatenate([trimesh.creation.box(bounds=each) for each in bounds])


def saved(mesh, name="mesh.stl", **how):
    mesh.export(name, **how)
    return name


def distances(pieces, points):
    return signed_distances(np.array([piece.row(Pose()) for piece in pieces]), points).min(axis=0)


def drawn(lower, upper):
    return np.random.default_rng(0).uniform(lower, upper, (2000, 3))


@pytest.mark.parametrize("seed", range(6))
def test_any_triangles_are_contained(seed):
    rng = np.random.default_rng(seed)
    triangles = rng.uniform(-1, 1, (5, 1, 3)) + rng.normal(0, 0.1 * seed + 0.05, (5, 3, 3))
    triangles[0, :, seed % 3], triangles[1, 2] = 0.25, triangles[1, 1]  # a flat one, and a line
    pieces, envelope = covering(triangles, 1 + 4 * seed)
    weights = np.vstack([np.eye(3), rng.dirichlet([0.3] * 3, 1000)])
    points = (weights @ triangles).reshape(-1, 3)
    assert len(pieces) <= 1 + 4 * seed
    assert distances(pieces, points).max() < 1e-9 and distances([envelope], points).max() < 0


def test_the_inside_of_a_solid_is_contained():
    ell = [[0, 0, 0], [0.6, 0.2, 0.2]], [[0, 0, 0], [0.2, 0.6, 0.2]]
    shape = Shape.mesh(saved(boards(ell)))
    assert len(shape.pieces) == 2
    assert distances(shape.pieces, np.vstack([drawn(*each) for each in ell])).max() < 0


@pytest.mark.parametrize("rpy", [(0, 0, 0), (0.3, 0.2, 0.7)], ids=["upright", "askew"])
def test_a_divided_bin_stays_hollow_to_a_fifth_of_a_millimetre(rpy):
    mesh, turn = boards([*WALLS, DIVIDER]), Rotation.from_euler("xyz", rpy)
    mesh.vertices = turn.apply(np.array(mesh.vertices))
    shape = Shape.mesh(saved(mesh))
    cavities = [drawn([x + 0.0052, 0.0052, 0.0052], [x + 0.1948, 0.2948, 0.2]) for x in (0, 0.2)]
    assert len(shape.pieces) == 6
    assert distances(shape.pieces, turn.apply(np.vstack(cavities))).min() > 0
    assert distances(shape.pieces, mesh.sample(2000)).max() < 0


def test_a_round_bucket_stays_hollow_and_a_can_is_one_cylinder():
    outline = [[0, 0], [0.15, 0], [0.15, 0.25], [0.145, 0.25], [0.145, 0.005], [0, 0.005]]
    bucket = Shape.mesh(saved(trimesh.creation.revolve(outline)))
    assert distances(bucket.pieces, drawn([0, 0, 0.12], [0, 0, 0.3])).min() > 0.09
    (can,) = Shape.mesh(saved(trimesh.creation.cylinder(0.03, 0.12))).pieces
    assert can.kind == Kind.CYLINDER and can.size == pytest.approx((0.06, 0.06, 0.12), abs=2e-4)


@pytest.mark.parametrize("name", ["bin.STL", "bin.obj"])
def test_a_file_finds_its_mesh_beside_it_and_a_carried_one_is_one_row(name):
    Path("cell/meshes").mkdir(parents=True)
    saved(boards(WALLS).apply_scale(1000), f"cell/meshes/{name}")
    table = f"name = 'bin'\nkind = 'mesh'\nfile = 'meshes\\{name}'\nposition = [1, 0, 0]\n"
    Path("cell/cell.toml").write_text(f"[[shapes]]\n{table}")
    with pytest.raises(PgArmError, match=r"400 m across.* 0\.001 for one in millimetres"):
        Scene.load("cell/cell.toml")
    Path("cell/cell.toml").write_text(f"[[shapes]]\n{table}scale = 0.001")
    scene = Scene.load("cell/cell.toml")
    assert scene.row_names() == 5 * ["bin"]
    row = scene.picked_up("bin", Pose((1, 0, 0))).carried_row()
    assert row == pytest.approx([1, 0.2, 0.15, 0.1, 0, 0, 0, 1, 0.4, 0.3, 0.2], abs=2e-4)


def test_an_obj_with_indented_lines_and_tabs_is_read_whole():
    clean = Shape.mesh(saved(boards(WALLS), "bin.obj"))
    text = Path("bin.obj").read_text().replace("\nv ", "\n  v ", 3).replace("\nf ", "\n\tf\t", 20)
    Path("bin.obj").write_text(text)
    assert Shape.mesh("bin.obj") == clean


def test_a_mesh_that_would_be_read_in_part_is_refused():
    mesh = boards(WALLS)
    text, binary = mesh.export(file_type="stl_ascii").encode(), mesh.export(file_type="stl")
    for name, content in {
        "cut.stl": binary[:-70],
        "second solid cut.stl": text + text[:-400],
        "empty.stl": b"",
        "relative.obj": b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf -1 -2 -3\n",
        "other.step": binary,
    }.items():
        Path(name).write_bytes(content)
        with pytest.raises(PgArmError, match=name):
            Shape.mesh(name)
    with pytest.raises(PgArmError, match="Set scale to 1"):
        Shape.mesh(saved(mesh), scale=0.001)
