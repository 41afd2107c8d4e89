"""Watching a controller, in a window or on video."""

import contextlib
import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from pg_arm.settings import TrainSettings
from pg_arm.stored_arm import arm_of, looks_of
from pg_arm_assets.description import Surface
from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_deploy.arrays import Array
from pg_arm_deploy.checks import require
from pg_arm_deploy.controller import Controller
from pg_arm_envs.arm import Arm
from pg_arm_envs.draws import Draws
from pg_arm_envs.playback import Playback
from pg_arm_envs.sim.bullet import silenced
from pg_arm_envs.view.camera import Camera, error_caption
from pg_arm_envs.view.video import require_video_path, write_video
from pg_arm_envs.view.window import Window, require_display

VIDEO_SECONDS, MAX_VIDEO_SECONDS = 10.0, 120.0
VIDEO_FPS = 15
GOAL_SECONDS, HOLD_SECONDS = 6.0, 0.7
REACHED = 1e-3  # m
TRAIL_SECONDS = 4.0


class Tour:
    """An arm that goes from home to one random goal after another, until it is given one."""

    def __init__(self, controller: Controller, arm: Arm, seed: int) -> None:
        self.arm, self.hz = arm, controller.control_hz
        self._playback, self._draws = Playback(controller, arm, 1), Draws(arm)
        self._rng = np.random.default_rng(seed)
        self._playback.begin(arm.home[None])
        self._draw_goal()

    def steer(self, goal: Array) -> None:
        self.goal, self._ticks_left = goal, math.inf

    def tick(self) -> None:
        if self._ticks_left <= 0:
            self._draw_goal()
        tick = self._playback.tick(self.goal[None])
        self.position, self.tool = tick.position[0], tick.tool[0]
        self.error = float(np.linalg.norm(self.tool - self.goal))
        self._ticks_left -= 1
        if self.error < REACHED and self._ticks_left < math.inf:
            self._ticks_left = min(self._ticks_left, HOLD_SECONDS * self.hz)

    def close(self) -> None:
        self._playback.close()
        self._draws.close()

    def _draw_goal(self) -> None:
        self.goal, self._ticks_left = self._draws.draw(self._rng, 1)[1][0], GOAL_SECONDS * self.hz


def play(
    policy: str | Path | None = None,
    video: str | Path | None = None,
    seconds: float | None = None,
    seed: int = 0,
    robot: RobotSettings | None = None,
) -> None:
    """Show a controller at true speed in the PyBullet GUI, or write it to an .mp4 or .gif.

    Args:
        policy: A run or an .onnx file. With none, a quick one is trained first.
        seconds: By default 10 for a video, and for a window until it is closed.
        robot: The arm to train; with a policy, refuse one that was made for another arm.
    """
    longest = MAX_VIDEO_SECONDS if video else math.inf
    seconds = (VIDEO_SECONDS if video else math.inf) if seconds is None else seconds
    require(0 < seconds <= longest, "seconds", seconds, f"above 0, and at most {longest:g}")
    require(seed >= 0, "seed", seed, "0 or more")
    if video:
        require_video_path(video := Path(video).expanduser())
    else:
        require_display()
    controller = Controller(policy or _quick_policy(robot or RobotSettings()))
    arm = arm_of(controller.file, robot)
    looks = looks_of(controller.file, arm)
    with contextlib.closing(Tour(controller, arm, seed)) as tour:
        if isinstance(video, Path):
            ticks_a_frame = tour.hz // VIDEO_FPS
            write_video(
                video, _frames(tour, looks, seconds, ticks_a_frame), tour.hz / ticks_a_frame
            )
        else:
            _show(tour, looks, seconds)


def _quick_policy(robot: RobotSettings) -> Path:
    from pg_arm.training import train  # Only this needs torch.

    return train(TrainSettings(**vars(robot.robot_only()), budget="quick"), resume=True).policy


def _frames(tour: Tour, looks: Sequence[Surface], seconds: float, ticks: int) -> Iterator[Array]:
    trail: list[Array] = []
    with contextlib.closing(Camera(tour.arm, looks)) as camera:
        for _ in range(math.ceil(seconds * tour.hz / ticks)):
            for _ in range(ticks):
                tour.tick()
                trail = [*trail[-int(TRAIL_SECONDS * tour.hz) :], tour.tool]
            yield camera.picture(tour.position, tour.goal, error_caption(tour.error), trail)


def _show(tour: Tour, looks: Sequence[Surface], seconds: float) -> None:
    # The window's thread prints whenever the user closes it.
    with silenced(), contextlib.closing(Window(tour.arm, looks, sliders_at=tour.goal)) as window:
        began, ticks = time.monotonic(), 0
        while window.is_open and (now := time.monotonic() - began) < seconds:
            if (goal := window.moved_goal()) is not None:
                tour.steer(goal)
            # A slow window skips frames; the arm keeps its true speed.
            while ticks <= now * tour.hz:
                tour.tick()
                ticks += 1
            window.show(tour.position, tour.goal, tour.tool)
            time.sleep(max(0.0, began + ticks / tour.hz - time.monotonic()))
