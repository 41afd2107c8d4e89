"""A scene's shapes, and the carried part, in a MuJoCo model that `write_mjcf` wrote."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from pg_arm_assets.description import Description, transform_points
from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.shape_rows import CENTRE, KIND, QUATERNION, Kind
from pg_arm_envs.settings import MAX_SHAPES
from pg_arm_envs.sim.mjcf import MEETS_BOXES, MEETS_PARTS, mujoco_geometry
from pg_arm_envs.sim.scene import hand_segments

try:
    import mujoco
except ImportError:
    raise PgArmError('MuJoCo needs an extra: pip install ".[mujoco]"') from None

__all__ = ["MujocoScene", "mujoco"]


class MujocoScene:
    """The shapes are solid. The carried part has no mass, and is only asked for its distances."""

    def __init__(self, model: Any, description: Description) -> None:
        self._model, self._tool = model, description.tool
        self._slots = np.flatnonzero(model.geom_bodyid == model.body("scene").id)
        self._carried, self._is_carrying = model.geom("carried").id, False
        hand = {f"part{number}" for number in hand_segments(description)}
        names = [model.body(body).name for body in model.geom_bodyid]
        self._parts = np.flatnonzero([n.startswith("part") and n not in hand for n in names])
        self._used = self._slots[:0]
        model.geom_contype[self._slots] = 0
        model.geom_sameframe[[*self._slots, self._carried]] = 0  # Or their poses would be skipped.

    def arrange(self, shapes: Array, carried: Array, supports: Array | None = None) -> None:
        """As in `SceneRows`, for one arm. `supports` marks the shapes that loose boxes rest on."""
        used = shapes[:, KIND] > 0
        if len(shapes := shapes[used]) > MAX_SHAPES:
            raise PgArmError(f"MuJoCo holds {MAX_SHAPES} shapes here, not {len(shapes)}.")
        self._model.geom_contype[self._used] = 0
        self._used = self._slots[: len(shapes)]
        meets_boxes = 0 if supports is None else MEETS_BOXES * supports[used]
        self._model.geom_contype[self._used] = MEETS_PARTS | meets_boxes
        for geom, row in zip(self._used, shapes, strict=True):
            self._become(geom, row)
        self._is_carrying = carried[KIND] != Kind.UNUSED
        if self._is_carrying:
            row = np.array(carried, float)
            turn = Rotation.from_matrix(self._tool[:3, :3]) * Rotation.from_quat(row[QUATERNION])
            row[CENTRE], row[QUATERNION] = transform_points(self._tool, row[CENTRE]), turn.as_quat()
            self._become(self._carried, row)

    def carried_touches(self, state: Any) -> bool:
        if not self._is_carrying:
            return False
        model, carried, others = self._model, self._carried, np.append(self._parts, self._used)
        apart = np.linalg.norm(state.geom_xpos[others] - state.geom_xpos[carried], axis=1)
        near = others[apart < model.geom_rbound[others] + model.geom_rbound[carried]]
        return any(mujoco.mj_geomDistance(model, state, carried, n, 0.001, None) < 0 for n in near)

    def _become(self, geom: int, row: Array) -> None:
        model, (kind, size) = self._model, mujoco_geometry(row)
        model.geom_type[geom] = getattr(mujoco.mjtGeom, f"mjGEOM_{kind.upper()}")
        model.geom_size[geom, : len(size)] = size
        model.geom_rbound[geom] = model.geom_aabb[geom, 3:] = np.linalg.norm(size)
        turn = row[QUATERNION] / np.linalg.norm(row[QUATERNION])
        model.geom_pos[geom], model.geom_quat[geom] = row[CENTRE], np.roll(turn, 1)
