"""What one row of the exported file's `shapes` can hold."""

from typing import NamedTuple

from pg_arm_deploy.scene.pose import Pose
from pg_arm_deploy.shape_rows import Kind


class Primitive(NamedTuple):
    """A box, a cylinder or a sphere, with its full `size` along its own x, y and z [m]."""

    kind: Kind
    size: tuple[float, ...]
    pose: Pose = Pose()

    def row(self, frame: Pose) -> list[float]:
        """As the exported file takes it, where `frame` is the frame that its pose is given in."""
        position, quaternion = frame.compose(self.pose)
        return [self.kind, *position, *quaternion, *self.size]
