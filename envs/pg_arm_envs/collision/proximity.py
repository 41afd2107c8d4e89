"""What the network is told of the guard's gaps."""

from pg_arm_deploy.base.arrays import Tensor, as_float, namespace
from pg_arm_envs.collision.clearance import Clearances

NEAR = 0.25  # rad from contact, over which nearness falls by a factor e
UNUSED = (0.0, 0.0, 1000.0, 0.0)
ORDER_WEIGHTS = ((0.414,), (0.618,), (1.0,), (0.271,))  # unlike, so that ties are rare


def obstacles_in_order(obstacles: Tensor) -> Tensor:
    """Spheres (batch, count, 4) in an order of their own, the unused ones last and far away."""
    xp = namespace(obstacles)
    used = as_float(obstacles[:, :, 3:] > 0)
    spheres = used * obstacles + (1 - used) * xp.asarray(UNUSED, dtype=xp.float32)
    keys = spheres @ xp.asarray(ORDER_WEIGHTS, dtype=xp.float32)
    return in_order(spheres, keys, int(obstacles.shape[1]))


def in_order(rows: Tensor, keys: Tensor, count: int) -> Tensor:
    """The `count` of `rows` (batch, rows, width) with the least `keys` (batch, rows, 1)."""
    xp = namespace(rows)
    numbers, others = xp.arange(int(rows.shape[1])), xp.matrix_transpose(keys)
    ahead = (keys < others) | ((keys == others) & (numbers[:, None] < numbers))
    rank = xp.sum(as_float(ahead), axis=1, keepdims=True)
    return as_float(rank == as_float(numbers[:count, None])) @ rows


def pushes(near: Clearances, units: Tensor) -> tuple[Tensor, Tensor]:
    """Each pair's nearness (batch, pairs, 1), which is 1 at contact, and that times its way out."""
    xp, slope = namespace(near.distance), near.jacobian * units
    steepness = xp.sqrt(xp.sum(slope * slope, axis=2, keepdims=True) + 1e-3)
    nearness = xp.exp(xp.clip(near.distance[:, :, None] / (-NEAR * steepness), -30.0, 0.0))
    return nearness, slope * (nearness / steepness)


def nearness_parts(near: Clearances, units: Tensor) -> dict[str, Tensor]:
    xp = namespace(near.distance)
    nearness, ways_out = pushes(near, units)
    return {
        "nearness": 2 * xp.max(nearness, axis=1),
        "way_out": 2 * xp.tanh(xp.sum(ways_out, axis=1)),
    }
