"""The arms that need no file."""

from pathlib import Path
from typing import NamedTuple

import pybullet_data


class Preset(NamedTuple):
    file: Path
    tool_link: str


_PYBULLET = Path(pybullet_data.getDataPath())
PRESETS = {
    "panda": Preset(_PYBULLET / "franka_panda/panda.urdf", "panda_grasptarget"),
    "iiwa": Preset(_PYBULLET / "kuka_iiwa/model.urdf", "lbr_iiwa_link_7"),
    "xarm6": Preset(_PYBULLET / "xarm/xarm6_robot.urdf", "link6"),
    "desk4": Preset(Path(__file__).parent / "robots/desk4.urdf", "tool"),
}
