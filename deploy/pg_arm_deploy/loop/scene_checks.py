"""Refusing a scene that the file cannot take, and a move that cannot handle a part as it asks."""

import numpy as np

from pg_arm_deploy.base.checks import require, require_one_of
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.loop.move import Move
from pg_arm_deploy.loop.surroundings import Surroundings
from pg_arm_deploy.scene import Scene


def require_fit(controller: Controller, surroundings: Surroundings) -> None:
    """Every shape must have a row, also one that is in contact now, as it will need it again."""
    if (scene := surroundings.scene) is None:
        return
    require(isinstance(scene, Scene), "scene", scene, "a Scene, such as Scene.load gives")
    if not controller.max_shapes:
        raise PgArmError(
            f"This policy's task is '{controller.task}', which takes no scene. "
            "Train one with --task scene."
        )
    obstacles = np.reshape(
        () if surroundings.obstacles is None else surroundings.obstacles, (-1, 4)
    )
    count = len(scene.row_names()) + np.count_nonzero(obstacles[:, 3])
    if count > controller.max_shapes:
        meshes = [f"{n!r} takes {len(s.pieces)}" for n, s in scene.shapes.items() if s.pieces[1:]]
        fewer = f" Or give a mesh a lower max_pieces: {', '.join(meshes)}." if meshes else ""
        raise PgArmError(
            f"The scene would take {count} shapes, and this policy takes {controller.max_shapes}. "
            f"Merge some, leave out those beyond the arm's reach, or train with a larger "
            f"sim.max_shapes.{fewer}"
        )


def require_handling(move: Move, surroundings: Surroundings) -> None:
    """A part that is in contact is not guarded in full, so the way to it must be a known one."""
    if move.touch is None and move.pick_up is None and not move.put_down:
        return
    scene = surroundings.require_scene()
    for name in (name for name in (move.touch, move.pick_up) if name is not None):
        require(isinstance(name, str), "The shape to touch or pick up", name, "a shape's name")
    if move.touch is not None:
        require_one_of("touch", move.touch, scene.names)
    if move.pick_up is not None and move.put_down:
        raise PgArmError("One waypoint cannot both put a part down and pick one up.")
    if not np.any(move.goal.straight):
        raise PgArmError(
            "A move that touches a part, picks it up or puts it down must be straight. "
            "Go to a point clear of it first."
        )
    if move.blend and (move.pick_up is not None or move.put_down):
        raise PgArmError("The arm must stop to pick a part up or put it down, so it cannot blend.")
