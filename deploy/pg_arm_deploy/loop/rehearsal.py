"""Playing a program offline, on an ideal servo, with the exported file alone."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.inputs import MAX_GOAL
from pg_arm_deploy.loop.move import Move
from pg_arm_deploy.loop.progress import Progress
from pg_arm_deploy.loop.scene_messages import why_blocked
from pg_arm_deploy.loop.speed import Speed
from pg_arm_deploy.loop.surroundings import Surroundings
from pg_arm_deploy.loop.tool_probe import ToolProbe
from pg_arm_deploy.loop.waypoint import label, labelled
from pg_arm_deploy.signals import Cause

MAX_WAYPOINTS = 2000  # Each takes some hundredths of a second to play.
MOVE_TIMEOUT = 60.0  # s, beyond what its tool_speed needs; the policy gives up far sooner


@dataclass(frozen=True)
class WaypointCheck:
    """What the arm would do on its way to one waypoint.

    Attributes:
        number: Counted from 1.
        reason: Why it is not reached, if it is not.
        seconds: For the move and its wait.
        error_mm: How far from the waypoint the move ends or, with a blend, the next one begins.
        clearance_mm: The least room between the arm and itself, its cell or the scene, beyond
            the collision guard's margin.
        cell_clearance_mm: The same without the arm's own links; None if it can meet nothing else.
    """

    number: int
    name: str
    reached: bool
    reason: str | None
    seconds: float
    error_mm: float
    clearance_mm: float
    cell_clearance_mm: float | None


def rehearse(
    controller: Controller,
    moves: Sequence[Move],
    start: Array,
    surroundings: Surroundings,
    run_speed: float = 1.0,
) -> Iterator[WaypointCheck]:
    """From rest at `start`. After a waypoint that is blocked, it goes on from where the arm is."""
    if len(moves) > MAX_WAYPOINTS:
        raise PgArmError(
            f"The program has {len(moves)} waypoints, and at most {MAX_WAYPOINTS} can be checked "
            "before it runs. Split it."
        )
    controller, limits, hz = (
        Controller(controller.file, controller.engine),
        controller.limits,
        controller.control_hz,
    )
    position, probe = np.clip(start, limits.lower, limits.upper), ToolProbe(controller)
    for number, move in enumerate(moves, 1):
        goal, progress = move.goal, Progress(controller.tolerance, number == len(moves))
        surroundings, ticks, clearance = surroundings.during(move), 0, np.full(2, math.inf)
        phase, allowed, cap = "moving", MOVE_TIMEOUT, np.max(goal.tool_speed or 0)
        while phase == "moving" and ticks < allowed * hz:
            position = controller.step(position, *surroundings.around(goal))
            signals, left = controller.signals, surroundings.contacts_left(move, probe, position)
            surroundings = surroundings.without_contact(left)
            if not ticks and cap:
                allowed += signals.error[0] / cap
            ticks, clearance = ticks + 1, np.minimum(clearance, [*signals.gap, *signals.cell_gap])
            phase = progress.phase(move, signals, 0.0)
        reasons = {
            "blocked": why_blocked(Cause(int(signals.cause[0])), goal, surroundings),
            "moving": f"it is not there after {allowed:.0f} s",
        }
        reason = reasons.get(phase)
        seconds = ticks / hz / Speed(run_speed, move.speed).wanted + (0 if reason else move.wait)
        to_any, to_cell = (1e3 * clearance).tolist()
        found = (
            seconds,
            1e3 * float(signals.error[0]),
            to_any,
            to_cell if clearance[1] < MAX_GOAL else None,
        )
        yield WaypointCheck(number, move.name, not reason, reason, *found)
        if move.pick_up is not None or move.put_down:
            with labelled(number, move.name):
                surroundings = surroundings.after(
                    move, probe.tool_pose(position), is_there=not reason
                )


def require_playable(
    controller: Controller, moves: Sequence[Move], start: Array, surroundings: Surroundings
) -> None:
    """Refuse a program with a straight move or joint angles, unless every goal is reached.

    Nothing is known from the first goal on that is a function of time.
    """
    known = moves[: next((i for i, move in enumerate(moves) if move.source), None)]
    if not any(np.any(m.goal.straight) or m.goal.goal_joints is not None for m in known):
        return
    for found in rehearse(controller, known, start, surroundings):
        if not found.reached:
            is_straight = np.any(known[found.number - 1].goal.straight)
            raise PgArmError(
                f"{label(found.number, found.name)}: It cannot be reached"
                f"{' in a straight line' if is_straight else ''}, as {found.reason}. "
                f"The arm would stop {found.error_mm:.1f} mm from it, so the program was not begun."
            )
