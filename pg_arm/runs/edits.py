"""Refusing a settings.toml that was edited after its run began, where the edit could not hold."""

from pg_arm.config import flattened, read_toml
from pg_arm.runs.checkpoint import Checkpoint
from pg_arm.runs.folder import FREE_TO_CHANGE, RunFolder
from pg_arm.runs.format_1 import cell_edits
from pg_arm_deploy.base.errors import PgArmError

EDITABLE = (*FREE_TO_CHANGE, "steps", "tuning.learning_rate")  # A resumed run uses these.


def require_unedited(folder: RunFolder, checkpoint: Checkpoint) -> None:
    """The arm was built, and the weights were trained, for the settings as they were."""
    if trained := checkpoint.progress.get("settings"):
        then, now = flattened(trained), flattened(read_toml(folder.settings))
        edits = [n for n in then | now if then.get(n) != now.get(n) and n not in EDITABLE]
    else:
        settings = folder.stored_settings()
        edits = [] if settings.env else cell_edits(settings.cell, folder.arm)
    if edits:
        raise PgArmError(
            f"{folder.settings} was edited after the run began: {', '.join(edits)}. The run was "
            "not trained for that. Undo the edit, or start a new run from these weights with "
            f"`pg-arm train --init {folder.path}`, which uses it."
        )
