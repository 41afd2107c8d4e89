"""The arms that need no file."""

from pathlib import Path
from typing import NamedTuple

import pybullet_data


class Preset(NamedTuple):
    """`limits` holds what the maker publishes and the URDF lacks, in MoveIt's format."""

    file: Path
    tool_link: str
    limits: Path | None = None


_PYBULLET, _OWN = Path(pybullet_data.getDataPath()), Path(__file__).parent / "robots"
PRESETS = {
    "panda": Preset(
        _PYBULLET / "franka_panda/panda.urdf", "panda_grasptarget", _OWN / "panda_limits.yaml"
    ),
    "iiwa": Preset(
        _PYBULLET / "kuka_iiwa/model.urdf", "lbr_iiwa_link_7", _OWN / "iiwa_limits.yaml"
    ),
    "xarm6": Preset(_PYBULLET / "xarm/xarm6_robot.urdf", "link6"),
    "desk4": Preset(_OWN / "desk4.urdf", "tool"),
}
