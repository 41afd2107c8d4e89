"""An arm that goes from one random goal to the next, until the user takes over."""

import math
from collections.abc import Iterator

import numpy as np

from pg_arm.evaluation.evaluator import EPISODE_SECONDS, SCENE_SECONDS
from pg_arm.evaluation.scene_choice import scene_to_score_in
from pg_arm.settings import PathOrScene
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.shape_rows import CENTRE
from pg_arm_deploy.signals import within_tolerance
from pg_arm_envs.env.closed_loop import ClosedLoop, task_of
from pg_arm_envs.env.sampler import EpisodeSampler, inputs_at
from pg_arm_envs.env.scene_sources import scene_source
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.tasks.protocol import Goal, TaskChoice
from pg_arm_envs.view.dragging import Drag
from pg_arm_envs.view.render_state import RenderState

HOLD_SECONDS = 0.7  # at a goal that is reached, before the next
DRAG_SPEED = 0.3  # m/s; a shape that jumped with the pointer would land on the arm


class Tour:
    """It begins at home. Among shapes it begins where they leave room, and so does each
    generated scene.

    Args:
        scene: As in `EvalSettings`.
    """

    def __init__(
        self,
        controller: Controller,
        arm: Arm,
        seed: int,
        task: TaskChoice | None = None,
        scene: PathOrScene | None = None,
    ) -> None:
        self._controller, self._hz, rows = controller, controller.control_hz, controller.max_shapes
        self._task, self._rng = task_of(controller, arm, task), np.random.default_rng(seed)
        self._scene = scene_to_score_in(controller.file, self._task, scene)
        scenes = scene_source(self._scene, rows)
        self._sampler = EpisodeSampler(
            arm, self._task, controller.max_obstacles, scenes=scenes, shapes=rows
        )
        self._closed_loop = ClosedLoop(controller, arm, 1)
        self._position, self._ticks, self._last_tick = arm.home, 0, -1.0
        self._inputs: Goal = {}
        self._drag: Drag | None = None

    def steer(self, goal: Goal) -> None:
        """To one arm's goal, for good. The scene stays as it is, unless `goal` holds one."""
        self._inputs = self._inputs | {name: part[None] for name, part in goal.items()}
        self._last_tick = math.inf

    def drag(self, drag: Drag) -> None:
        """Have a shape travel to a new place. The present goal then stays for good."""
        self._drag, self._last_tick = drag, math.inf

    def __iter__(self) -> Iterator[RenderState]:
        while True:
            has_jumped = self._ticks > self._last_tick and self._next_goal()
            if is_touring := self._last_tick < math.inf:
                self._inputs = inputs_at(self._task, self._specs, np.full(1, self._seconds))
            elif self._drag:
                self._move_shape(self._drag)
            tick = self._closed_loop.tick(self._inputs)
            self._position, self._ticks = tick.position[0], self._ticks + 1
            if is_touring:
                state = RenderState.of_episode(
                    self._task, self._position, self._specs, self._seconds
                )
                if self._has_arrived() and not len(state.path):
                    self._last_tick = min(self._last_tick, self._ticks + HOLD_SECONDS * self._hz)
            else:
                state = RenderState.of_inputs(self._task, self._position, self._inputs)
            caption = state.caption + ", collision" * bool(tick.collided[0])
            yield state._replace(caption=caption, has_jumped=has_jumped)

    def close(self) -> None:
        self._closed_loop.close()
        self._sampler.close()

    @property
    def _seconds(self) -> float:
        return self._ticks / self._hz

    def _next_goal(self) -> bool:
        """Returns whether the arm was put at a new start."""
        is_first, among_shapes = not self._inputs, bool(self._controller.max_shapes)
        self._ticks = 0
        self._last_tick = (SCENE_SECONDS if among_shapes else EPISODE_SECONDS) * self._hz
        if among_shapes:
            self._specs = self._sampler.fresh(self._rng, 1)
            start = self._specs["start"]
        else:
            self._specs = self._sampler.goals_from(self._rng, start := self._position[None])
        if jumps := is_first or (among_shapes and self._scene is None):
            self._closed_loop.begin(start, self._rng)
        return jumps

    def _has_arrived(self) -> bool:
        signals = self._controller.signals
        return bool(within_tolerance(signals.error, signals.angle, self._controller.tolerance))

    def _move_shape(self, drag: Drag) -> None:
        """The pieces of a mesh move together."""
        shapes = np.array(self._inputs["shapes"])
        names = self._scene.row_names() if self._scene else list(map(str, range(shapes.shape[1])))
        pieces = np.flatnonzero(np.array(names) == names[drag.row])
        way, most = drag.centre - shapes[0, drag.row, CENTRE], DRAG_SPEED / self._hz
        shapes[0, pieces, CENTRE] += way * most / max(float(np.linalg.norm(way)), most)
        self._inputs = self._inputs | {"shapes": shapes}
