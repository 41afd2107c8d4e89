"""The observation's parts that describe a scene. None depends on the number or order of shapes."""

from dataclasses import dataclass

import numpy as np

from pg_arm_deploy.base.arrays import Tensor, float32, namespace
from pg_arm_envs.collision.outline import Sensed, softly_unit, way_out
from pg_arm_envs.collision.scenery import Shapes
from pg_arm_envs.collision.solids import Solids
from pg_arm_envs.control.doorway import DoorState, Doorway, Route
from pg_arm_envs.kinematics.vectors import length
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.tasks.protocol import ArmState

# The arm is sensed where it is, and ahead: at these shares of its way, but at most so many radians.
SHARES, FURTHEST = (0, 0.3, 0.55, 0.8), (0, 0.3, 0.7, 1.4)
CLOSE, FURTHER = 0.04, 0.2  # reaches, the two scales on which a gap is shown
FAINT = 0.01  # of a shape's weight, below which it fades from the description


@dataclass(frozen=True)
class SceneObserver:
    doorway: Doorway
    shares: Tensor
    furthest: Tensor
    up: Tensor
    shoulder: Tensor

    @classmethod
    def of(cls, arm: Arm, doorway: Doorway) -> "SceneObserver":
        shoulder = arm.description.moving_joints[0].origin[:3, 3]
        columns = (SHARES, FURTHEST, arm.rig.up, shoulder)
        return cls(doorway, *(float32(np.array(each)[:, None]) for each in columns))

    def parts(
        self,
        now: ArmState,
        goal: Tensor,
        way: Tensor,
        door: DoorState,
        route: Route,
        shapes: Shapes,
    ) -> tuple[dict[str, Tensor], Tensor]:
        """Also the least gap that was sensed, (batch, 1) [reaches]."""
        xp, outline, position = namespace(way), self.doorway.outline, now.position
        shares = xp.minimum(self.shares, self.furthest / (length(route.to_mark)[:, None] + 1e-6))
        ahead = position[:, None] + shares * (route.to_mark * outline.units)[:, None]
        kinematic = outline.kinematics.forward(xp.reshape(ahead, (-1, len(outline.units))))
        sensed = outline.sense(kinematic, len(SHARES), shapes)
        gap, (normal, slope) = xp.min(sensed.gap, axis=2), way_out(sensed)
        tools = xp.reshape(kinematic.tool_position, (-1, len(SHARES), 3))
        tool, going = tools[:, 0], tools[:, 1] - tools[:, 0]
        axes = self._cylindrical_axes(tool)
        shifts = [4 * door.shift, 2 * going / (length(going) + 0.01 * outline.reach)]
        shifts += [(2 / outline.reach) * point for point in (goal - tool, tool)]
        pointing = now.kinematic.tool_rotation @ self.doorway.pointing
        shifts.append(2 * pointing[:, :, 0])
        moves = self.doorway.shifting(now.kinematic) @ xp.concat([axes, pointing], axis=2)
        links = (sensed.gap[:, 0], sensed.normal[:, 0] @ axes, softly_unit(sensed.slope[:, 0]))
        parts = {
            "to_solution": 2 * xp.tanh(way),
            "to_door": 2 * xp.tanh(way + door.offset),
            "door_offset": 2 * door.offset,
            "detour": 2 * route.detour,
            "bearings": _flat(xp.stack(shifts, axis=1) @ axes),
            "tool_moves": _flat(2 * moves / (length(moves) + 1)),
            "links": _described(*links),
            "ahead": _described(gap[:, 1:], normal[:, 1:] @ axes, slope[:, 1:]),
            "links_ahead": _flat(_nearness(xp.min(sensed.gap[:, 1:], axis=1))),
            "hindrances": self._hindrances(shapes.around, sensed, tool, axes),
        }
        return parts, xp.min(gap, axis=1, keepdims=True)

    def _cylindrical_axes(self, tool: Tensor) -> Tensor:
        """Out from the base, round it, and up, side by side, (batch, 3, 3). Along these, a scene
        looks the same on every side of the arm."""
        cross, point = self.doorway.outline.kinematics.vectors.cross, tool[:, :, None]
        up = self.up + 0 * point
        around = cross(up, point - self.shoulder)
        around = around / (length(around) + 1e-4)
        return namespace(tool).concat([cross(around, up), around, up], axis=2)

    def _hindrances(self, solids: Solids, sensed: Sensed, tool: Tensor, axes: Tensor) -> Tensor:
        """Where the shape that is nearest now, and the one most in the way, begin and end along
        `axes`, from the tool; and how far they are from the shoulder. So the network can tell
        which way round is the shortest."""
        xp, reach = namespace(tool), self.doorway.outline.reach
        middle = (solids.centre[..., 0] - tool[:, None]) @ axes
        spans = xp.abs(xp.matrix_transpose(axes)[:, None] @ solids.rotation)
        half = xp.sum(spans * xp.permute_dims(solids.core, (0, 2, 3, 1)), axis=3)
        half = half + xp.clip(solids.disc + solids.ball, 0.0, None)
        room = solids.distance(self.shoulder + 0 * tool[:, :, None])
        facts = 2 * xp.tanh(xp.concat([middle - half, middle + half, room], axis=2) * (2 / reach))
        weights = xp.stack(
            [sensed.by_solid[:, :, 0], xp.sum(sensed.by_solid[:, :, 1:], axis=2)], axis=1
        )
        return _flat(weights / (xp.sum(weights, axis=2, keepdims=True) + FAINT) @ facts)


def _nearness(gap: Tensor) -> Tensor:
    """(…, 2), from 0 far off to 1 in contact, and a little more inside."""
    xp = namespace(gap)
    return 1 - xp.tanh(xp.stack([gap * (1 / CLOSE), gap * (1 / FURTHER)], axis=-1))


def _described(gap: Tensor, normal: Tensor, slope: Tensor) -> Tensor:
    xp, nearness = namespace(gap), _nearness(gap)
    pushes = xp.concat([normal, slope], axis=2) * (2 * xp.clip(nearness[:, :, 1:], None, 1.0))
    return _flat(xp.concat([nearness, pushes], axis=2))


def _flat(rows: Tensor) -> Tensor:
    return namespace(rows).reshape(rows, (-1, int(rows.shape[1]) * int(rows.shape[2])))
