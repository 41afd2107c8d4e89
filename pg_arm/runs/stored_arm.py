"""The arm that a run or an exported file carries with it."""

import io
from pathlib import Path

import msgspec
import numpy as np

from pg_arm.calibrating.corrected_arm import corrected_arm
from pg_arm.runs.folder import RunFolder
from pg_arm_assets.description import VisualMesh
from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.files import require_format, write_file
from pg_arm_deploy.policy_file import PolicyFile
from pg_arm_envs.build.load import load_visuals, require_same_arm
from pg_arm_envs.model.arm import FORMAT_VERSION, Arm

ARM_KEY = "pg_arm_model"
LOOKS_VERSION = 1


def store_arm(folder: RunFolder, arm: Arm, looks: list[VisualMesh] | None) -> None:
    """A preset needs no `looks`, as it brings its own."""
    if looks is not None:
        arrays = {
            f"{n} {i}": part for i, look in enumerate(looks) for n, part in vars(look).items()
        }
        buffer = io.BytesIO()
        np.savez(buffer, format_version=LOOKS_VERSION, count=len(looks), **arrays)
        write_file(folder.looks, buffer.getbuffer())
    write_file(folder.arm, arm.to_json().encode())


def read_arm(path: Path) -> Arm:
    if not path.is_file():
        raise PgArmError(f"{path} is missing.")
    return _decoded(path.read_bytes(), path)


def arm_of(file: PolicyFile, expected: RobotSettings | None = None) -> Arm:
    """The arm that `file` was made for. An error if that is not the `expected` one."""
    arm = _decoded(file.attachments.get(ARM_KEY, ""), file.path)
    if expected:
        require_same_arm(_uncalibrated(file, arm), expected)
    return arm


def visuals_of(file: PolicyFile, arm: Arm) -> list[VisualMesh]:
    """The maker's meshes if the file lies in its run, and else what the arm itself offers."""
    folder = RunFolder(file.path.parent)
    if not (folder.looks.is_file() and folder.arm.is_file()):
        return load_visuals(arm)
    if read_arm(folder.arm).to_json() != arm.to_json():
        return load_visuals(arm)
    try:
        with np.load(folder.looks) as stored:
            version, count = int(stored["format_version"]), int(stored["count"])
            columns = [
                [stored[f"{name} {i}"] for name in VisualMesh.__annotations__] for i in range(count)
            ]
    except Exception as error:  # A damaged archive fails in many ways.
        raise PgArmError(f"{folder.looks} is damaged. Delete it to draw plain shapes.") from error
    require_format(folder.looks, version, LOOKS_VERSION)
    return [VisualMesh(int(segment), *rest) for segment, *rest in columns]


def _uncalibrated(file: PolicyFile, arm: Arm) -> Arm:
    """With the joints' zeros where the description has them."""
    zeros = file.metadata.get("calibration", {}).get("zeros")
    return corrected_arm(arm, -np.array(zeros), np.zeros(3)) if zeros else arm


def _decoded(text: str | bytes, path: Path) -> Arm:
    try:
        version = msgspec.json.decode(text, type=dict).get("format_version")
        require_format(path, version, FORMAT_VERSION)
        return Arm.from_json(text)
    except (msgspec.MsgspecError, LookupError, TypeError, AttributeError, ValueError) as error:
        raise PgArmError(f"The arm model in {path} is missing or damaged: {error}.") from None
