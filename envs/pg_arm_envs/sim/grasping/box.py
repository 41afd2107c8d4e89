"""A loose object for a simulated arm to pick up."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.inputs import MAX_GOAL, checked
from pg_arm_deploy.scene.distances import signed_distances
from pg_arm_deploy.shape_rows import KIND

FRICTION = 1.0  # between a box and the fingers, as of rubber pads
PAD_RADIUS = 0.01  # m; the lever with which that friction keeps a held box from swivelling


@dataclass(frozen=True)
class Box:
    """In the URDF's root frame.

    Attributes:
        position: Of its centre [m].
        orientation: A quaternion x, y, z, w.
        size: Its full length along its own x, y and z [m].
        mass: [kg]
    """

    position: ArrayLike
    orientation: ArrayLike = (0.0, 0.0, 0.0, 1.0)
    size: ArrayLike = (0.04, 0.04, 0.04)
    mass: float = 0.05

    def __post_init__(self) -> None:
        checked("A box's position", self.position, 3, MAX_GOAL)
        turn = checked("A box's orientation", self.orientation, 4, MAX_GOAL)
        require(bool(np.any(turn)), "A box's orientation", self.orientation, "a quaternion")
        size = checked("A box's size", self.size, 3, MAX_GOAL)
        require(size.min() > 0, "A box's size", self.size, "above 0")
        require(0 < self.mass < np.inf, "A box's mass", self.mass, "above 0")


def supports(shapes: Array, boxes: Sequence[Box]) -> Array:
    """Which of `shapes` (count, 11) are solid to loose boxes.

    One that holds the centre of a box is that box, as the scene knows it, and must not push it.
    """
    solid, centres = shapes[:, KIND] > 0, np.reshape([box.position for box in boxes], (-1, 3))
    solid[solid] = (signed_distances(shapes[solid], centres) > 0).all(axis=1)
    return np.asarray(solid)
