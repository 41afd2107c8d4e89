"""Gymnasium's render modes. Nothing is loaded until something is drawn."""

import warnings
from collections.abc import Callable
from functools import cached_property

from pg_arm_assets.description import VisualMesh
from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.loop.rate import Rate
from pg_arm_envs.env.sharded import ShardedEnv
from pg_arm_envs.view.camera import Camera
from pg_arm_envs.view.render_state import RenderState
from pg_arm_envs.view.window import NoDisplay, Window, require_display


class EnvView:
    def __init__(
        self, episodes: ShardedEnv, mode: str | None, visuals: Callable[[], list[VisualMesh]]
    ) -> None:
        self._episodes, self._mode, self._visuals = episodes, mode, visuals
        self._rate = Rate(episodes.local.settings.control_hz)

    def picture(self, row: int) -> Array | None:
        return self._camera.picture(self._state(row)) if self._mode == "rgb_array" else None

    def follow(self) -> None:
        """In human mode, show the first arm, and keep to true speed."""
        if self._mode == "human" and self._window:
            self._window.show(self._state(0))
            self._rate.wait()

    def close(self) -> None:
        for name in ("_camera", "_window"):
            if opened := vars(self).pop(name, None):
                opened.close()

    def _state(self, row: int) -> RenderState:
        return RenderState.of_episode(self._episodes.local.law.task, *self._episodes.glimpse(row))

    @cached_property
    def _camera(self) -> Camera:
        return Camera(self._episodes.local.arm, self._visuals())

    @cached_property
    def _window(self) -> Window | None:
        try:
            require_display()
        except NoDisplay:
            # Gymnasium's checker tries every render mode, on machines with no display too.
            warnings.warn(
                "There is no display, so render_mode='human' shows nothing.", stacklevel=2
            )
            return None
        return Window(self._episodes.local.arm, self._visuals())
