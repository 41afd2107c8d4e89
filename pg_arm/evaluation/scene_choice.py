"""Which scene a file is scored in."""

from pg_arm.runs.folder import RunFolder
from pg_arm.settings import PathOrScene
from pg_arm_deploy.policy_file import PolicyFile
from pg_arm_deploy.scene import Scene
from pg_arm_envs.env.scene_sources import loaded_scene
from pg_arm_envs.tasks.protocol import Task

GENERATED = "generated"


def scene_to_score_in(file: PolicyFile, task: Task, asked: PathOrScene | None) -> Scene | None:
    """The one asked for, or else that of the run in which the file lies; None for generated."""
    folder = RunFolder(file.path.parent)
    if asked is None and folder.scene.is_file() and folder.settings.is_file():
        asked = folder.stored_settings().scene
    if asked is None or (asked == GENERATED and task.among_shapes):
        return None
    return loaded_scene(asked, type(task))
