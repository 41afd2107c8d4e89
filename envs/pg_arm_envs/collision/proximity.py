"""The proximity features of the observation: what is near, and the way out of it."""

from pg_arm_deploy.base.arrays import Tensor, as_float, namespace
from pg_arm_envs.collision.clearance import Clearances

NEAR = 0.25  # rad from contact, over which nearness falls by a factor e
DESCRIBED = 3  # the nearest obstacles, to the network; the guard watches all
UNUSED = (0.0, 0.0, 1000.0, 0.0)
ORDER_WEIGHTS = ((0.414,), (0.618,), (1.0,), (0.271,))  # unlike, so that ties are rare


def obstacles_in_order(obstacles: Tensor) -> Tensor:
    """Spheres (batch, count, 4) in an order of their own, the unused ones last and far away."""
    xp = namespace(obstacles)
    used = as_float(obstacles[:, :, 3:] > 0)
    spheres = used * obstacles + (1 - used) * xp.asarray(UNUSED, dtype=xp.float32)
    keys = spheres @ xp.asarray(ORDER_WEIGHTS, dtype=xp.float32)
    return _in_order(spheres, keys, int(obstacles.shape[1]))


def proximity_parts(
    near: Clearances, tool_position: Tensor, units: Tensor, reach: float, links: int
) -> dict[str, Tensor]:
    """Each pair's nearness is n = exp(−d / (NEAR |∇d|)), and its way out is n ∇d / |∇d|.

    Args:
        links: How many of the last pairs each obstacle has.
    """
    xp, slope = namespace(near.distance), near.jacobian * units
    steepness = xp.sqrt(xp.sum(slope * slope, axis=2, keepdims=True) + 1e-3)
    nearness = xp.exp(xp.clip(near.distance[:, :, None] / (-NEAR * steepness), -30.0, 0.0))
    ways_out = slope * (nearness / steepness)
    parts = {
        "nearness": 2 * xp.max(nearness, axis=1),
        "way_out": 2 * xp.tanh(xp.sum(ways_out, axis=1)),
    }
    if not (count := int(near.scenery.spheres.shape[1])):
        return parts

    def by_obstacle(values: Tensor, width: int) -> Tensor:
        return xp.reshape(values[:, -count * links :], (-1, count, links, width))

    distance = xp.min(by_obstacle(near.distance, 1), axis=2) * (1 / reach)
    fade = xp.exp(-2 * xp.clip(distance, 0.0, 15.0))
    centre, radius = near.scenery.spheres[:, :, :3], near.scenery.spheres[:, :, 3:]
    where = [centre - tool_position[:, None, :, 0], centre, 5 * radius]
    rows = [
        2 * xp.max(by_obstacle(nearness, 1), axis=2),
        2 * xp.tanh(xp.sum(by_obstacle(ways_out, len(units)), axis=2)),
        xp.concat(where, axis=2) * fade * (2 / reach),
        fade,
    ]
    described = _in_order(xp.concat(rows, axis=2), distance, DESCRIBED)
    return parts | {"obstacles": xp.reshape(described, (-1, DESCRIBED * (len(units) + 9)))}


def _in_order(rows: Tensor, keys: Tensor, count: int) -> Tensor:
    """The `count` of `rows` (batch, rows, width) with the least `keys` (batch, rows, 1)."""
    xp = namespace(rows)
    numbers, others = xp.arange(int(rows.shape[1])), xp.matrix_transpose(keys)
    ahead = (keys < others) | ((keys == others) & (numbers[:, None] < numbers))
    rank = xp.sum(as_float(ahead), axis=1, keepdims=True)
    return as_float(rank == as_float(numbers[:count, None])) @ rows
