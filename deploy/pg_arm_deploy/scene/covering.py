"""A few primitives that contain a mesh, and leave its hollows open.

The solid cells of a grid contain the mesh, the first boxes contain those cells, and a merged box
contains both of its parts. So the result contains the mesh at every stage.
"""

import heapq
import math

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.rotations import quaternions
from pg_arm_deploy.scene.pose import Pose
from pg_arm_deploy.scene.primitive import Primitive
from pg_arm_deploy.scene.voxels import SKIN, Voxels, area_vectors
from pg_arm_deploy.shape_rows import Kind

FREE_MERGE = 0.005  # of the bounding box's volume: a merge that adds less is worth a row
SIMPLER = 1.02  # times the volume that a simpler cover may take, and still be chosen
SHARE_OF_BOX = {Kind.BOX: 1, Kind.CYLINDER: math.pi / 4, Kind.SPHERE: math.pi / 6}


def covering(triangles: Array, max_pieces: int) -> tuple[tuple[Primitive, ...], Primitive]:
    """Up to `max_pieces` primitives that together contain the mesh, and one that does so alone."""
    frames = [np.eye(3), _face_frame(triangles)]
    frames = frames[:1] if np.abs(frames[1]).max(axis=0).min() > 1 - 1e-9 else frames
    envelope = min((one for frame in frames for one in _envelopes(triangles, frame)), key=_volume)
    best: tuple[Primitive, ...] = (envelope,)
    for frame in frames if max_pieces > 1 else ():
        boxes = _merged(_first_boxes(Voxels.of(triangles @ frame)), max_pieces)
        pieces = tuple(
            _placed(Kind.BOX, high - low, (low + high) / 2, frame) for low, high in boxes
        )
        if SIMPLER * sum(map(_volume, pieces)) < sum(map(_volume, best)):
            best = pieces
    return best, envelope


def _face_frame(triangles: Array) -> Array:
    """Axes (columns) along the largest faces, for a mesh that its file holds askew."""
    vectors = area_vectors(triangles)
    areas = np.linalg.norm(vectors, axis=1)
    normals = vectors / np.maximum(areas, 1e-300)[:, None]
    first = _commonest(normals, areas)
    across = areas * (np.abs(normals @ first) < 0.5)
    if not across.any():
        return np.eye(3)
    third = np.cross(first, _commonest(normals, across))
    third /= np.linalg.norm(third)
    return np.column_stack([first, np.cross(third, first), third])


def _commonest(normals: Array, areas: Array) -> Array:
    """The direction that the most area faces."""
    which = np.unique(np.round(100 * normals), axis=0, return_inverse=True)[1].ravel()
    return np.asarray(normals[(areas * (which == np.bincount(which, areas).argmax())).argmax()])


def _envelopes(triangles: Array, frame: Array) -> list[Primitive]:
    """The bounding box in `frame`, a sphere about its centre, and a cylinder about each axis."""
    points = triangles.reshape(-1, 3) @ frame
    centre, size = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0) + 2 * SKIN
    ball = np.full(3, 2 * (np.linalg.norm(points - centre, axis=1).max() + SKIN))
    found = [_placed(Kind.BOX, size, centre, frame), _placed(Kind.SPHERE, ball, centre, frame)]
    for axes in ([0, 1, 2], [1, 2, 0], [2, 0, 1]):
        diameter = 2 * (np.linalg.norm((points - centre)[:, axes[:2]], axis=1).max() + SKIN)
        cylinder = np.array([diameter, diameter, size[axes[2]]])
        found.append(_placed(Kind.CYLINDER, cylinder, centre[axes], frame[:, axes]))
    return found


def _placed(kind: Kind, size: Array, centre: Array, frame: Array) -> Primitive:
    pose = Pose(tuple((frame @ centre).tolist()), tuple(quaternions(frame[None])[0].tolist()))
    return Primitive(kind, tuple(size.tolist()), pose)


def _volume(primitive: Primitive) -> float:
    return math.prod(primitive.size) * SHARE_OF_BOX[primitive.kind]


def _first_boxes(voxels: Voxels) -> Array:
    """Boxes of solid cells that cover them all, (count, 2 corners, 3). Each is grown from a cell
    that is not yet covered, a layer at a time on every side, as far as it stays solid."""
    is_solid, blocks = np.pad(voxels.is_solid, 1), []
    is_left = is_solid.copy()
    while is_left.flat[seed := is_left.argmax()]:
        block = np.unravel_index(seed, is_solid.shape) + np.array([[0], [1]])
        sides = [(end, axis) for end in (1, 0) for axis in range(3)]
        while sides:
            end, axis = side = sides.pop(0)
            layer = list(map(slice, *block))
            layer[axis] = block[end, axis] + end - 1
            if is_solid[tuple(layer)].all():
                block[end, axis] += 2 * end - 1
                sides.append(side)
        is_left[tuple(map(slice, *block))] = False
        blocks.append(block - 1)
    return voxels.corners(np.array(blocks))


def _merged(boxes: Array, most: int) -> Array:
    """Merge the pair whose bounding box adds the least volume, down to `most` boxes, and on for
    as long as that adds next to nothing."""
    lower, upper, is_kept = boxes[:, 0].copy(), boxes[:, 1].copy(), np.ones(len(boxes), bool)
    free = FREE_MERGE * np.prod(upper.max(axis=0) - lower.min(axis=0))

    def best_merge(box: int) -> tuple[float, int, int]:
        low, high = lower[box], upper[box]
        joined = (np.maximum(upper, high) - np.minimum(lower, low)).prod(axis=1)
        shared = (np.minimum(upper, high) - np.maximum(lower, low)).clip(0, None).prod(axis=1)
        added = joined + shared - (upper - lower).prod(axis=1) - (high - low).prod()
        added[~is_kept] = added[box] = math.inf
        return float(added.min()), box, int(added.argmin())

    queue = sorted(map(best_merge, range(len(boxes))))
    while is_kept.sum() > 1:
        _, box, other = queued = heapq.heappop(queue)
        if not is_kept[box]:
            continue
        if best_merge(box) == queued:  # Else other merges have outdated it.
            if is_kept.sum() <= most and queued[0] > free:
                break
            lower[box] = np.minimum(lower[box], lower[other])
            upper[box] = np.maximum(upper[box], upper[other])
            is_kept &= ~((lower >= lower[box]) & (upper <= upper[box])).all(axis=1)
            is_kept[box] = True
        heapq.heappush(queue, best_merge(box))
    return np.stack([lower, upper], axis=1)[is_kept]
