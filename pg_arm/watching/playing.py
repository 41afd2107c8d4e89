"""Watching a controller, in a window or on video."""

import contextlib
import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from pg_arm.evaluation.evaluator import Evaluator
from pg_arm.evaluation.settings import EvalSettings
from pg_arm.runs.stored_arm import arm_of, visuals_of
from pg_arm.settings import TrainSettings
from pg_arm.watching.live import show_live
from pg_arm.watching.sources import logged_flight, scored_episode
from pg_arm.watching.tour import Tour
from pg_arm_assets.description import VisualMesh
from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.files import require_writable
from pg_arm_deploy.controller import Controller
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.sim.bullet.client import silenced
from pg_arm_envs.tasks.protocol import TaskChoice
from pg_arm_envs.view.camera import Camera
from pg_arm_envs.view.render_state import RenderState
from pg_arm_envs.view.video import ENCODINGS, write_video
from pg_arm_envs.view.window import Window, require_display

VIDEO_SECONDS, MAX_VIDEO_SECONDS = 10.0, 120.0
VIDEO_FPS = 15
TRAIL_SECONDS = 4.0


def play(
    policy: str | Path | None = None,
    video: str | Path | None = None,
    seconds: float | None = None,
    *,
    robot: RobotSettings | None = None,
    episode: int | None = None,
    log: str | Path | None = None,
    task: TaskChoice | None = None,
    **trial: Any,
) -> None:
    """Show a controller at true speed in the PyBullet GUI, or write it to an .mp4 or .gif.

    Args:
        policy: A run or an .onnx file. With none, a quick one is trained first.
        seconds: By default 10 for a video, and for a window until it is closed.
        robot: The arm to train; with a policy, refuse one that was made for another arm.
        episode: Show this episode of a scoring, in place of a tour of random goals.
        log: Or show what this flight log recorded.
        task: The task's class or `module:Class`, if the policy was trained on one of your own.
        trial: That scoring's fields of `EvalSettings`. A tour takes only `seed` and `scene`.
    """
    longest, asked = MAX_VIDEO_SECONDS if video else math.inf, EvalSettings(**trial)
    seconds = (VIDEO_SECONDS if video else math.inf) if seconds is None else seconds
    require(0 < seconds <= longest, "seconds", seconds, f"above 0, and at most {longest:g}")
    if episode is None and asked != EvalSettings(seed=asked.seed, scene=asked.scene):
        raise PgArmError(f"'{asked.flags()}' describes a scoring; name one of its --episode too.")
    if (episode is not None) + bool(log) > bool(policy):
        raise PgArmError("--episode and --log each need a policy, and exclude each other.")
    if asked.scene is not None and (log or not policy):
        raise PgArmError("--scene needs a policy of the task scene. A --log holds its own scene.")
    path = require_writable(video, *ENCODINGS) if video else None
    if not path:
        require_display()
    controller = Controller(policy or _quick_policy(robot or RobotSettings()))
    arm, hz = arm_of(controller.file, robot), controller.control_hz
    visuals = visuals_of(controller.file, arm)
    recording: Iterable[RenderState] | None = None
    if episode is not None:
        recording = scored_episode(Evaluator.of(controller, arm, asked, 2, task), episode)
    elif log:
        recording = logged_flight(controller, arm, log, task)

    def states(stack: contextlib.ExitStack) -> Iterable[RenderState]:
        if recording is not None:
            return recording
        tour = Tour(controller, arm, asked.seed, task, asked.scene)
        return stack.enter_context(contextlib.closing(tour))

    with contextlib.ExitStack() as stack:
        if path:
            ticks, shown = hz // VIDEO_FPS, islice(states(stack), math.ceil(seconds * hz))
            write_video(path, _frames(shown, arm, visuals, hz, ticks), hz / ticks)
        else:
            stack.enter_context(silenced())  # The window's thread prints as the user closes it.
            # The window comes before the tour's worlds, for the sake of `Dragging`.
            window = stack.enter_context(contextlib.closing(Window(arm, visuals)))
            show_live(window, states(stack), hz, seconds)


def _quick_policy(robot: RobotSettings) -> Path:
    from pg_arm.training import train  # Only this needs torch.

    return train(TrainSettings(**vars(robot.robot_only()), budget="quick"), resume=True).policy


def _frames(
    states: Iterable[RenderState], arm: Arm, visuals: list[VisualMesh], hz: int, ticks: int
) -> Iterator[Array]:
    trail: deque[Array] = deque(maxlen=int(TRAIL_SECONDS * hz))
    with contextlib.closing(Camera(arm, visuals)) as camera:
        for tick, state in enumerate(states):
            if state.has_jumped:
                trail.clear()
            trail.append(state.tool)
            if tick % ticks == 0:
                yield camera.picture(state, list(trail))
