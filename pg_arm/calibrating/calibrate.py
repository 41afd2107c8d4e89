"""From an exported file and touched points to a corrected file."""

import contextlib
import math
from pathlib import Path

import numpy as np
import torch

from pg_arm.calibrating.corrected_arm import corrected_arm
from pg_arm.calibrating.fit import Fit, Fitter
from pg_arm.calibrating.result import Calibration, Correction
from pg_arm.calibrating.stored_actor import StoredActor
from pg_arm.calibrating.touches import Touches, read_touches
from pg_arm.exporting.arm import export_arm
from pg_arm.exporting.check import check_arm_file
from pg_arm.runs.stored_arm import arm_of
from pg_arm.settings import TrainSettings
from pg_arm_deploy.base.arrays import Array, named_leaves
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.files import require_writable
from pg_arm_deploy.controller import Controller
from pg_arm_envs.control.law import ControlLaw
from pg_arm_envs.env.closed_loop import task_of
from pg_arm_envs.env.sampler import EpisodeSampler
from pg_arm_envs.model.arm import Arm, joint_units
from pg_arm_envs.settings import Disturbances, EnvSettings
from pg_arm_envs.tasks.protocol import TaskChoice

MAX_ZERO = math.radians(10)  # More is a wrong sign or description, and strange to the network.
MAX_SCATTER = 0.01  # reaches; touches that agree no better are of another arm
OUTLIER = 2.5  # times the scatter of the others, which one pose does not add by chance
MAX_SUSPECTS = 5


def calibrate(
    policy: str | Path,
    poses: str | Path,
    out: str | Path = "calibrated.onnx",
    *,
    overwrite: bool = False,
    task: TaskChoice | None = None,
) -> Calibration:
    """Fit the joints' zeros and the tool offset, and write `policy` anew for the corrected arm.

    The new file takes the same readings and gives the same kind of targets. It has the same
    network, and its kinematics, limits and guard are those of the corrected arm.

    Args:
        poses: A table with a column for each joint, and the touched point's x, y and z. Rows that
            leave those empty all touched one fixed point.
        overwrite: Replace `out` if it exists.
        task: The task's class or `module:Class`, if the policy was trained on one of your own.
    """
    controller, path = Controller(policy), require_writable(out, ".onnx")
    if path.exists() and (not overwrite or path.samefile(controller.file.path)):
        remedy = "" if overwrite else ", or --overwrite"
        raise PgArmError(f"{path} exists already. Choose another --out{remedy}.")
    arm = arm_of(controller.file)
    settings = _settings(controller, arm, task)
    touches, fitter = read_touches(poses, arm), Fitter.of(arm)
    fit = fitter.determined(touches)
    before, after = (fitter.held_out(touches, free) for free in (fitter.point_only, fit.free))
    _require_consistent(arm, fitter, touches, fit, after)
    if _summary(after)[0] >= _summary(before)[0]:
        raise PgArmError(
            f"The poses are {_summary(before)[0]:.2f} mm rms off as the file is, and "
            f"{_summary(after)[0]:.2f} mm with a fit to the others. Nothing was written: the file "
            "is as right as these poses can tell."
        )

    zeros, shift = fit.values[:-6], fit.values[-6:-3]
    about = {name: controller.file.metadata[name] for name in ("algo", "seed", "steps")}
    earlier = controller.file.metadata.get("calibration", {})
    about["calibration"] = {
        name: (values + earlier.get(name, 0)).tolist()
        for name, values in (("zeros", zeros), ("tool_shift", shift))
    }
    with torch.no_grad():
        actor = _checked_actor(controller, arm, settings)
        export_arm(actor, corrected_arm(arm, zeros, shift), settings, about, path)

    named = [(joint.name, not joint.prismatic) for joint in arm.description.joints]
    found = [
        Correction(name, float(fit.values[i]), float(fit.errors[i]) or None, is_angle)
        for i, (name, is_angle) in enumerate(named + [(axis, False) for axis in "xyz"])
    ]
    point = fit.values[-3:].tolist() if np.isnan(touches.points).any() else None
    errors = (_summary(before), _summary(after))
    return Calibration(str(path), len(after), found[:-3], found[-3:], point, *errors)


def _settings(controller: Controller, arm: Arm, task: TaskChoice | None) -> TrainSettings:
    """Those that shape the file's control law."""
    about, spheres = controller.file.metadata, controller.max_obstacles
    if "action_mode" not in about:
        raise _outdated(controller)
    task_of(controller, arm, task)
    sim = EnvSettings(
        **{name: about[name] for name in ("action_mode", "observe", "control_hz", "guard")},
        obstacles=spheres > 0,
        max_obstacles=spheres or EnvSettings.max_obstacles,
        disturbances=Disturbances(**about["disturbances"]),
    )
    return TrainSettings(task=task or controller.task, sim=sim)


def _checked_actor(controller: Controller, arm: Arm, settings: TrainSettings) -> StoredActor:
    """The file's network, once today's law around it has been seen to do what the file does."""
    law = ControlLaw.of(arm, settings.task, settings.sim)
    if named_leaves(law.state_widths()) != controller.file.metadata["state_layout"]:
        raise _outdated(controller)
    with contextlib.closing(EpisodeSampler(arm, law.task, controller.max_obstacles)) as sampler:
        try:
            check_arm_file(actor := StoredActor(controller.file), law, sampler, controller.file)
        except Exception as error:  # A network for another observation fails in onnxruntime.
            raise _outdated(controller) from error
    return actor


def _outdated(controller: Controller) -> PgArmError:
    return PgArmError(
        f"{controller.file.path} was written by another version of pg_arm. "
        "Write it anew from its run, with `pg-arm export RUN`."
    )


def _require_consistent(arm: Arm, fitter: Fitter, touches: Touches, fit: Fit, after: Array) -> None:
    everything, poses = np.ones_like(fit.free), np.arange(len(after))
    whole = fitter.fitted(touches, everything)
    scatter, pose = min(
        (fitter.fitted(touches.rows(poses != suspect), everything).scatter, suspect)
        for suspect in np.argsort(-after)[:MAX_SUSPECTS]
    )
    if whole.scatter > OUTLIER * scatter and whole.scatter > 1e-3 * arm.reach:
        raise PgArmError(
            f"The others agree to {1e3 * scatter:.1f} mm, but not with {touches.labels[pose]}. "
            "Check its numbers, and correct or remove it."
        )
    largest = np.abs(fit.values[:-6] / joint_units(arm.description, arm.reach)).max()
    if whole.scatter > MAX_SCATTER * arm.reach or largest > MAX_ZERO:
        raise PgArmError(
            "No zeros of up to 10° and no tool offset explain these poses. Check the joints' "
            "signs and order, and that the points are in the URDF's root frame."
        )


def _summary(errors: Array) -> tuple[float, float]:
    return 1e3 * math.sqrt(np.mean(errors**2)), 1e3 * float(errors.max())
