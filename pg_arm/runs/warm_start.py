"""Beginning a new run from the weights of another, its source."""

from dataclasses import replace

from pg_arm.extensions import short_name
from pg_arm.runs.folder import RunFolder
from pg_arm.runs.stored_arm import read_arm
from pg_arm.settings import TrainSettings, Tuning
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_envs.model.arm import Arm

# The weights mean nothing with other layers or scaling, and the critic's with another discount.
CARRIED_TUNING = ("hidden", "normalise", "discount")


def source_defaults(init: str) -> TrainSettings:
    """The source's arm, task, simulation and method, without its budget and tuning."""
    source, fresh = RunFolder.at(init).stored_settings(), TrainSettings()
    own = {name: getattr(fresh, name) for name in ("budget", "steps", "workers", "tensorboard")}
    return replace(source, **own, init=init, out=None, tuning=Tuning())


def fitted_to_source(settings: TrainSettings, init: str) -> TrainSettings:
    """With the source's networks. Settings under which its weights mean otherwise are refused."""
    source = RunFolder.at(init).stored_settings()
    carried = {name: getattr(source.tuning, name) for name in CARRIED_TUNING}
    tuning = Tuning(**carried | settings.tuning.given())  # type: ignore[arg-type]
    pairs = {
        "algo": (short_name(settings.algo), short_name(source.algo)),
        "sim.action_mode": (settings.sim.action_mode, source.sim.action_mode),
        "tuning.hidden": (tuning.hidden, source.tuning.hidden),
        "tuning.normalise": (tuning.normalise, source.tuning.normalise),
    }
    if bool(settings.env) != bool(source.env):
        raise PgArmError(f"{init} is a run on {source.env or 'an arm'}, and this one is not.")
    for name, (asked, stored) in pairs.items():
        require(asked == stored, name, asked, f"{stored!r} to start from the weights of {init}")
    return replace(settings, tuning=tuning)


def require_same_joints(arm: Arm, init: str) -> None:
    ours, theirs = (a.description.joint_names for a in (arm, read_arm(RunFolder.at(init).arm)))
    if ours != theirs:
        raise PgArmError(
            f"The weights of {init} do not fit this arm. They move the joints "
            f"{', '.join(theirs)}, and it has {', '.join(ours)}."
        )
