"""What the task `scene` adds to the law: the way into a nook, a sense of the shapes on that way,
and stepping aside from those that move."""

from dataclasses import dataclass
from typing import NamedTuple

from pg_arm_deploy.base.arrays import Tensor, namespace, on_rows, to_unit_range
from pg_arm_envs.collision.guard import Guard, Surroundings
from pg_arm_envs.collision.outline import Outline
from pg_arm_envs.collision.scenery import ShapeReader, Shapes
from pg_arm_envs.control.doorway import DoorState, Doorway, Sought
from pg_arm_envs.control.evasion import Evaded, Evasion
from pg_arm_envs.control.guidance import SceneNews
from pg_arm_envs.control.scene_parts import SceneObserver
from pg_arm_envs.control.shape_motion import MotionState, ShapeTracker
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.tasks.protocol import ArmState

HINDERED = 0.16  # reaches from a shape, within which the network may make even small detours


class SceneState(NamedTuple):
    """Zeros at first. `evading` and `detour` are the last tick's, as in `SceneNews`."""

    door: DoorState
    motion: MotionState
    evading: Tensor
    detour: Tensor


class Bearings(NamedTuple):
    """`freedom` (batch, 1) rises from 0 in the open to 1 where shapes are in the way."""

    state: SceneState
    heading: Tensor
    freedom: Tensor
    parts: dict[str, Tensor]


@dataclass(frozen=True)
class Navigator:
    reader: ShapeReader
    doorway: Doorway
    tracker: ShapeTracker
    evasion: Evasion
    observer: SceneObserver

    @classmethod
    def of(cls, arm: Arm, shapes: int, control_hz: float, guard: Guard | None) -> "Navigator":
        doorway = Doorway.of(arm, outline := Outline.of(arm))
        tracker, evasion = ShapeTracker.of(shapes, control_hz), Evasion(outline, guard, control_hz)
        return cls(ShapeReader.of(arm), doorway, tracker, evasion, SceneObserver.of(arm, doorway))

    @property
    def widths(self) -> SceneState:
        return SceneState(self.doorway.widths, self.tracker.widths, 1, 1)

    def tracked(self, state: SceneState, rows: Tensor) -> SceneState:
        return state._replace(motion=self.tracker.updated(state.motion, rows))

    def news(self, state: SceneState, shapes: Shapes, solution: Tensor | None) -> SceneNews:
        flags = (state.motion.changed, state.motion.rearranged, state.evading)
        changed, rearranged, evading = (flag > 0 for flag in flags)
        return SceneNews(
            self._is_cluttered(shapes), changed, rearranged, evading, state.detour, solution
        )

    def bearings(
        self,
        last: SceneState,
        now: ArmState,
        goal: Tensor,
        way: Tensor,
        shapes: Shapes,
        stalls: Tensor,
    ) -> Bearings:
        """For an arm that is `way` (batch, joints) from its solution for the point `goal`."""
        target, changed = now.position + way * self.doorway.outline.units, last.motion.changed > 0
        door = self.doorway.updated(
            last.door, Sought(target, now.position, shapes, stalls), changed
        )
        route = self.doorway.route(door, way)
        parts, gap = self.observer.parts(now, goal, way, door, route, shapes)
        freedom = to_unit_range(2 - gap * (2 / HINDERED))
        freedom = namespace(way).where(self._is_cluttered(shapes), freedom, 0.0)
        state = last._replace(door=door, detour=route.detour)
        return Bearings(state, route.heading, freedom, parts)

    def evaded(
        self, wanted: Tensor, position: Tensor, state: SceneState, around: Surroundings
    ) -> tuple[Tensor, SceneState]:
        """`wanted` (batch, joints), or a step out of the way of the shapes that move."""
        calm, velocity = Evaded(wanted, 0 * state.evading), self.tracker.velocity(state.motion)
        given = (wanted, position, velocity, around)
        step, evading = on_rows(state.motion.moving > 0, self.evasion.stepped_aside, calm, *given)
        return step, state._replace(evading=evading)

    def _is_cluttered(self, shapes: Shapes) -> Tensor:
        balls = shapes.around.ball[:, : self.tracker.count]
        return namespace(balls).max(balls, axis=1) >= 0
