"""How the law moves among shapes, under the hand-written actor and on a model of the servo."""

import numpy as np
import pytest

from pg_arm.evaluation.baseline import HandWritten
from pg_arm_assets.cell import Cell
from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_deploy import Scene, Shape
from pg_arm_deploy.shape_rows import CENTRE, Kind
from pg_arm_deploy.signals import Cause
from pg_arm_envs.build.load import load_arm
from pg_arm_envs.collision.room import Room
from pg_arm_envs.control.law import ControlLaw
from pg_arm_envs.settings import EnvSettings

ROWS = 4
READY = [0, -0.8, 0, -2.4, 0, 1.6, 0.8]  # the tool points down, 0.3 m ahead
LEVEL = [0, 0.3, 0, -1.75, 0, 3.62, 0.785]  # it points ahead, with the hand flat


@pytest.fixture(scope="module")
def panda():
    return load_arm(RobotSettings(robot="panda", cell=Cell(table_height="none")))


@pytest.fixture(scope="module")
def law(panda):
    return ControlLaw.of(panda, "scene", EnvSettings(), shapes=ROWS)


def rows_of(*shapes):
    rows = Scene({str(number): shape for number, shape in enumerate(shapes)}).rows()
    return np.pad(rows, ((0, ROWS - len(rows)), (0, 0)))


def goal_of(law, joints):
    goal = law.task.goal_of(law.task.kinematics.forward(np.float32(joints)))
    return {name: np.float32(values) for name, values in goal.items()}


class WayFollower(HandWritten):
    """It makes no detour, so only the guard keeps it off what is beside its way."""

    def action(self, observation):
        return observation[:, self._parts["way"]] / 2


def played(law, starts, goal, shapes_at, ticks, actor_class=HandWritten):
    """Each tick's positions and state. `shapes_at` gives the rows at a tick."""
    actor, position, history = actor_class(law), np.float32(starts), []
    nothing = np.zeros((len(position), 11), "f")
    for tick in range(ticks):
        command = actor.step(position, **goal, shapes=np.float32(shapes_at(tick)), carried=nothing)
        position = position + 0.57 * (command - position)
        history.append((position, actor.state))
    return history


def test_the_hand_goes_into_a_shelf_with_15_mm_of_room(panda, law):
    goal, hand = goal_of(law, [LEVEL]), panda.description.segments[-1]
    frame = law.task.kinematics.frames(np.float32([LEVEL]))[0, :, -4:]
    points = np.vstack(hand.hulls) @ frame[:, :3].T + frame[:, 3]
    inside, front = points[points[:, 0] > points[:, 0].max() - 0.1], points[:, 0].max() - 0.085
    heights = inside[:, 2].min() - 0.026, inside[:, 2].max() + 0.026  # PyBullet's hulls add 1 mm.
    boards = rows_of(*(Shape.box((0.3, 0.8, 0.02), (front + 0.15, 0, z)) for z in heights))
    history = played(law, [READY], goal, lambda _: boards[None], 150, WayFollower)
    signals = history[-1][1].signals
    assert signals.error < 1e-3 and signals.angle < 0.017 and signals.cell_gap < 0.0135
    assert min(state.signals.cell_gap.item() for _, state in history) > -0.001


def test_the_order_of_the_shapes_changes_nothing_even_from_tick_to_tick(law):
    rng, goal = np.random.default_rng(0), goal_of(law, [LEVEL] * 2)
    board, post = (
        Shape.box((0.3, 0.6, 0.02), (0.8, 0, 0.2)),
        Shape.cylinder(0.03, 1, (0.5, 0.25, 0)),
    )
    rows = rows_of(board, post, Shape.sphere(0.05, (0.55, -0.15, 0.5)))
    history = played(law, [READY] * 2, goal, lambda _: [rows, rng.permutation(rows)], 50)
    paths = np.array([position for position, _ in history])
    assert paths[:, 0] == pytest.approx(paths[:, 1], abs=2e-3) and np.ptp(paths, axis=0).max() > 1
    assert not any(state.scene.motion.moving.any() for _, state in history)


def test_the_arm_lets_a_ball_pass_and_returns_but_ignores_a_cameras_noise(panda, law):
    """The last arm's ball stands beside the hand, and only seems to move."""
    rng, reaching = np.random.default_rng(0), [[0, 0.2, 0, -1.7, 0, 1.9, 0.8]] * 4
    goal = goal_of(law, reaching)
    point, goal["goal_orientation"] = goal["goal_position"], 0 * goal["goal_orientation"]
    velocity = np.array([[0, 0.5, 0], [0, -0.3, 0], [0.1, 0.3, 0], [0, 0, 0]])
    offset = np.array([*3 * [[0, 0, 0]], [0.13, 0, 0]])

    def balls(tick):
        rows = np.tile(rows_of(Shape.sphere(0.06, (0, 0, 0))), (4, 1, 1))
        rows[:, 0, CENTRE] = point + offset + velocity * (tick / 30 - 1.4)
        return rows

    def seen(tick):
        rows = balls(tick)
        rows[:, 0, CENTRE] += rng.normal(0, 0.001, (4, 3))
        return rows

    history, room = played(law, reaching, goal, seen, 125), Room.of(panda)
    nothing = np.zeros((4, 11))
    gaps = [room.to_shapes(at, balls(tick), nothing)[:, 0] for tick, (at, _) in enumerate(history)]
    errors = np.array([state.signals.error[:, 0] for _, state in history])
    assert np.min(gaps) > 0.02 and errors[-1].max() < 1e-3
    assert errors[:, :3].max(axis=0).min() > 0.08 and errors[:, 3].max() < 1e-3
    assert not any(state.signals.blocked.any() for _, state in history)


def test_a_goal_inside_a_shape_is_given_up_for_that_cause_until_the_shape_goes(law):
    goal = goal_of(law, [[0.5, *READY[1:]]])
    cube = rows_of(Shape.box((0.04, 0.04, 0.04), goal["goal_position"][0]))
    history = played(law, [READY], goal, lambda tick: cube[None] * (tick < 70), 125)
    assert cube[0, 0] == Kind.BOX and history[69][1].signals.cause == Cause.GOAL_COLLIDES
    assert history[-1][1].signals.error < 1e-3 and not history[-1][1].signals.blocked
