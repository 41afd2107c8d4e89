"""Whether any piece crosses one of its planes with the scene while the arm moves."""

from collections.abc import Callable

from pg_arm_deploy.base.arrays import Tensor, namespace, on_rows, split
from pg_arm_envs.collision.pieces import CARRIED_PIECES
from pg_arm_envs.collision.scenery import Shapes
from pg_arm_envs.collision.shape_pairs import Planes, ShapePairs, ShapePlanes, seen_from
from pg_arm_envs.collision.solids import FAR


def spare_room(
    pairs: ShapePairs, frames: Tensor, shapes: Shapes, planes: ShapePlanes, margins: Tensor
) -> Tensor:
    """How much further each pair could close, (batch, pairs) [m]. A gap may shrink to its margin,
    and not at all if it is inside that.

    Args:
        frames: Along the way, from where `planes` were found, (batch, samples, 3, 4·segments).
        margins: (batch, pairs) [m].
    """
    xp, carried = namespace(frames), shapes.carried
    around, held = split(margins, pairs.counts, 1)
    placed, tool = _by_sample(pairs.moving.place, frames), frames @ pairs.kinematics.tool_picks
    its = tool[..., :3] @ carried.centres[:, None] + tool[..., 3:]
    centres = xp.concat([placed[:, :, :, 3], its], axis=3)
    its_swing = _turn(tool[..., :3, None]) * carried.span
    swings = [_turn(placed[:, :, :, :3]) * pairs.moving.spans, *CARRIED_PIECES * [its_swing]]
    spare = _spare(planes.around, centres, xp.concat(swings, axis=2), around)

    def with_arm(frames: Tensor, tool: Tensor, planes: Planes, margins: Tensor) -> Tensor:
        flat_tool = xp.reshape(tool, (-1, 3, 4))
        seen = _by_sample(lambda flat: seen_from(flat_tool, pairs.below.place(flat)), frames)
        swing = _turn(seen[:, :, :, :3]) * pairs.below.spans
        each = _spare(planes, seen[:, :, :, 3], swing, margins @ xp.matrix_transpose(pairs.links))
        return xp.min(each[:, :, None] + FAR * (1 - pairs.links), axis=1)

    given = (frames, tool, planes.held, held)
    return xp.concat([spare, on_rows(carried.is_there, with_arm, 0 * held + FAR, *given)], axis=1)


def _by_sample(place: Callable[[Tensor], Tensor], frames: Tensor) -> Tensor:
    xp, (samples, _, columns) = namespace(frames), map(int, frames.shape[1:])
    placed = place(xp.reshape(frames, (-1, 3, columns)))
    return xp.reshape(placed, (-1, samples, *map(int, placed.shape[1:])))


def _turn(axes: Tensor) -> Tensor:
    """From (batch, samples, 3, 3, pieces): how far a point at a radius of 1 has moved at most,
    which is ‖R − R₀‖ / √2, (batch, samples − 1, pieces)."""
    xp, change = namespace(axes), axes[:, 1:] - axes[:, :1]
    return xp.sqrt(0.5 * xp.sum(change * change, axis=(2, 3)))


def _spare(planes: Planes, centres: Tensor, swing: Tensor, margins: Tensor) -> Tensor:
    """`centres` are (batch, samples, 3, pieces), and turning adds `swing` to their moves."""
    xp, moves = namespace(centres), centres[:, 1:] - centres[:, :1]
    along = xp.sum(planes.normal[:, None] * moves[:, :, None], axis=3) - swing[:, :, None]
    room = xp.clip(planes.gap - margins[:, None], 0.0, None)
    return xp.min(xp.min(along, axis=1) + room, axis=1)
