"""How the exported file is told of a shape: its kind, centre, quaternion x y z w and full size."""

import enum

WIDTH = 11
KIND, CENTRE, QUATERNION, SIZE = 0, slice(1, 4), slice(4, 8), slice(8, 11)


class Kind(enum.IntEnum):
    """A cylinder lies along its own z. The diameter of a cylinder or a sphere is its size in x."""

    UNUSED = 0
    BOX = 1
    CYLINDER = 2
    SPHERE = 3
