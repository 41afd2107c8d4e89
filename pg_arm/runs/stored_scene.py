"""A run's own copy of the scene that it is specialised for: a scene file that needs no other."""

from pathlib import Path
from typing import Any

import msgspec

from pg_arm.settings import PathOrScene
from pg_arm_deploy.scene import Pose, Scene
from pg_arm_deploy.scene.primitive import Primitive
from pg_arm_deploy.shape_rows import Kind


def scene_toml(scene: Scene) -> bytes:
    """A mesh is written as the pieces that cover it, numbered."""
    shapes = [
        _shape_table(f"{name} #{number}" if len(shape.pieces) > 1 else name, piece, shape.pose)
        for name, shape in scene.shapes.items()
        for number, piece in enumerate(shape.pieces, 1)
    ]
    tables: dict[str, Any] = {"shapes": shapes}
    if part := scene.carried:
        tables["carried"] = _shape_table(scene.carried_name, part.envelope, part.pose)
    for name, region in scene.goal_regions.items():
        direction = {"direction": region.direction} if region.direction else {}
        table = {"name": name, "size": region.size, **region.pose._asdict(), **direction}
        tables.setdefault("goal_regions", []).append(table)
    return msgspec.toml.encode(tables)


def as_stored(scene: Scene) -> Scene:
    """As it will be read back, to the last bit, so that a resumed run equals an unbroken one."""
    return Scene.from_tables(msgspec.toml.decode(scene_toml(scene)))


def is_copy_of(copy: Path, given: PathOrScene, original: str) -> bool:
    """Whether `given` is the scene in `copy`, or the `original` path after its file has gone."""
    if given == original and not Path(original).expanduser().exists():
        return True
    scene = given if isinstance(given, Scene) else Scene.load(Path(given))
    return Scene.load(copy) in (scene, as_stored(scene))


def _shape_table(name: str, piece: Primitive, frame: Pose) -> dict[str, Any]:
    radius = {"radius": piece.size[0] / 2}
    sizes: dict[Kind, dict[str, Any]] = {
        Kind.BOX: {"size": piece.size},
        Kind.CYLINDER: radius | {"length": piece.size[2]},
        Kind.SPHERE: radius,
    }
    kind, pose = Kind(piece.kind), frame.compose(piece.pose)
    return {"name": name, "kind": kind.name.lower(), **sizes[kind], **pose._asdict()}
