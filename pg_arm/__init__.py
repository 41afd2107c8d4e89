"""From a robot arm's description to a reaching controller in one ONNX file."""

from typing import TYPE_CHECKING

from pg_arm_deploy.base.lazy import lazy_names

if TYPE_CHECKING:
    from pg_arm.calibrating.calibrate import calibrate as calibrate
    from pg_arm.comparing.compare import compare as compare
    from pg_arm.config import load_settings as load_settings
    from pg_arm.evaluation.evaluate import evaluate as evaluate
    from pg_arm.evaluation.gym import estimate_objective as estimate_objective
    from pg_arm.exporting.export import export as export
    from pg_arm.inspection import inspect as inspect
    from pg_arm.running import run as run
    from pg_arm.settings import TrainSettings as TrainSettings
    from pg_arm.settings import Tuning as Tuning
    from pg_arm.training import train as train
    from pg_arm.watching.log_plot import plot_log as plot_log
    from pg_arm.watching.playing import play as play
    from pg_arm_deploy.measuring.identify import identify as identify

_HOMES = {
    "calibrate": "pg_arm.calibrating.calibrate",
    "compare": "pg_arm.comparing.compare",
    "estimate_objective": "pg_arm.evaluation.gym",
    "evaluate": "pg_arm.evaluation.evaluate",
    "export": "pg_arm.exporting.export",
    "identify": "pg_arm_deploy.measuring.identify",
    "inspect": "pg_arm.inspection",
    "load_settings": "pg_arm.config",
    "play": "pg_arm.watching.playing",
    "plot_log": "pg_arm.watching.log_plot",
    "run": "pg_arm.running",
    "train": "pg_arm.training",
    "TrainSettings": "pg_arm.settings",
    "Tuning": "pg_arm.settings",
}
__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)
