"""Each task, from its Gymnasium id to its exported file."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.spatial.transform import Rotation

import pg_arm
from pg_arm.evaluation.episodes import breaks_limits
from pg_arm_deploy import Controller, PgArmError
from pg_arm_deploy.signals import Cause
from pg_arm_envs.kinematics.forward import Kinematics
from pg_arm_envs.tasks.axis import Axis
from pg_arm_envs.tasks.pose import Pose
from pg_arm_envs.tasks.track import Track

TASKS = ["pose", "axis", "track", "obstacles"]
POINT = np.array([-0.25, -0.1, 0.25])
SPHERES = np.array([[0.05, -0.25, 0.28, 0.04], [0.3, 0.1, 0.2, 0.05], [-0.2, 0.1, 0.45, 0.03]])


def flown(policy, goal_at, ticks=60, sag=0.0):
    """The commands for an arm that is `sag` from its last one; and the controller."""
    controller = Controller(policy)
    commands = [controller.home]
    for tick in range(ticks):
        commands.append(controller.step(commands[-1] + sag * (tick > 0), *goal_at(tick)))
    return np.array(commands[1:]), controller


@pytest.mark.parametrize("task", TASKS)
def test_gymnasiums_checker_passes(task):
    with gymnasium.make(f"PgArm/{task.title()}-v0", robot="desk4", render_mode="rgb_array") as env:
        check_env(env.unwrapped, skip_render_check=True)
        env.reset(seed=0)
        assert env.render().shape == (480, 640, 3)


@pytest.mark.parametrize("task", TASKS)
def test_it_is_learned_and_can_be_watched_and_run(trained_for, cli, task):
    score = pg_arm.evaluate(trained_for(task), 24, span=0.8, workers=1)
    assert score.success >= 0.9 and score.collided == score.broke_limits == 0
    assert cli("play", trained_for(task), "--video", "a.gif", "--seconds", 0.1)[0] == 0
    assert cli("run", trained_for(task), "--seconds", 0.2)[0] == 0


def test_a_pose_is_missed_by_its_true_angle(desk):
    rng = np.random.default_rng(0)
    posture = Kinematics.of(desk.description).forward(np.float32(rng.uniform(-1, 1, (200, 4))))
    tool_rotation, wanted = (
        Rotation.from_matrix(posture.tool_rotation),
        Rotation.random(200, rng=rng),
    )
    goal = {
        "goal_position": posture.tool_position[:, :, 0],
        "goal_orientation": -3 * wanted.as_quat(),
    }
    axis, angle = Pose.of(desk, 30).turn(posture, goal)
    assert (axis * angle)[:, :, 0] == pytest.approx(
        (wanted * tool_rotation.inv()).as_rotvec(), abs=2e-3
    )
    cosine = np.sum(tool_rotation.apply([0, 0, 1]) * wanted.apply([0, 0, 1]), axis=1)
    assert Axis.of(desk, 30).miss(posture, goal)[1][:, 0] == pytest.approx(
        np.arccos(cosine), abs=2e-3
    )


def test_q_and_minus_q_are_one_goal(trained_for):
    turn = np.array([0.1, 0.7, 0.2, 0.6])
    steady = flown(trained_for("axis"), lambda _: (POINT, turn))[0]
    assert np.array_equal(
        flown(trained_for("axis"), lambda t: (POINT, (-1) ** t * turn))[0], steady
    )
    assert np.ptp(steady, axis=0).max() > 0.5


def test_the_order_of_obstacles_does_not_matter(trained_for):
    policy = trained_for("obstacles")
    free, controller = flown(policy, lambda _: (POINT, None, []))
    spheres = np.array([[*controller.forward_kinematics(free[15])[0], 0.03], *SPHERES[1:]])

    def shuffled(tick):
        unused = [[0.1, 0.1, 0.1, 0]]
        return POINT, None, np.random.default_rng(tick).permutation([*spheres, *unused])

    steady = flown(policy, lambda _: (POINT, None, spheres))[0]
    assert np.array_equal(flown(policy, shuffled)[0], steady)
    assert np.abs(free - steady).max() > 0.01


def test_a_goal_that_jumps_and_stops_is_caught_within_the_limits(trained_for, desk):
    def goal_at(tick):
        return [np.array([-0.2, 0.004 * min(tick, 80) - 0.2 * (tick > 50) - 0.25, 0.25])]

    commands, controller = flown(trained_for("track"), goal_at, 130)
    assert not breaks_limits(desk.home[None], commands[:, None], desk.limits, 30).any()
    past = Kinematics.of(desk.description).tool_position(commands[80:])[:, 1] - goal_at(80)[0][1]
    assert past.max() < 0.015 and controller.signals.error < 1e-4


def test_sag_is_learned_from_the_readings(trained):
    commands, controller = flown(trained.policy, lambda _: [POINT], 150, sag=0.02)
    assert controller.signals.error < 1e-4 and np.ptp(commands[-20:], axis=0).max() < 1e-3


@pytest.mark.parametrize(
    ("point", "cause"),
    [
        ([-0.9, 0, 0.1], Cause.OUT_OF_REACH),
        ([-0.3, -0.1, -0.05], Cause.GOAL_COLLIDES),
        ([-60, 0, 60], Cause.OUT_OF_REACH),
    ],
)
def test_an_impossible_goal_is_blocked_within_a_second_until_it_changes(trained, point, cause):
    commands, controller = flown(trained.policy, lambda _: [point], 30)
    assert controller.signals.blocked == 1 and controller.signals.cause == cause
    assert not np.ptp(commands[-5:], axis=0).any() and controller.signals.gap > 0.01
    position = commands[-1]
    for _ in range(120):
        position = controller.step(position, POINT)
    assert controller.signals.blocked == 0 and controller.signals.error < 1e-3


@pytest.mark.parametrize(
    ("task", "given", "cause"),
    [
        ("axis", {}, "needs goal_orientation"),
        ("axis", {"goal_orientation": [0, 0, 0, 0]}, "goal_orientation is a zero quaternion"),
        ("axis", {"goal_orientation": [0, np.nan, 0, 1]}, "goal_orientation must be finite"),
        ("axis", {"goal_orientation": [0, 0, 1]}, "goal_orientation needs 4"),
        ("track", {"obstacles": SPHERES}, "does not use obstacles"),
        ("obstacles", {}, "needs obstacles. For none"),
        ("obstacles", {"obstacles": [[0, 0, 1, -0.1]]}, "radius is negative"),
        ("obstacles", {"obstacles": [[0, np.inf, 1, 0.1]]}, "obstacles must be finite"),
        ("obstacles", {"obstacles": [*SPHERES, *SPHERES]}, "6 obstacles, and this policy takes 4"),
        ("obstacles", {"obstacles": [[0, 0, 1, 0.1], [0, 0]]}, "obstacles is not an array"),
    ],
)
def test_bad_input_is_refused_by_name(trained_for, task, given, cause):
    controller = Controller(trained_for(task))
    with pytest.raises(PgArmError, match=cause):
        controller.step(controller.home, POINT, **given)
    assert controller.state is None


def test_drawn_spheres_keep_clear_of_a_fixed_start_and_drawn_starts_of_fixed_spheres(desk):
    envs = gymnasium.make_vec("PgArm/Obstacles-v0", 64, robot=desk)
    for options in ({"start": desk.home}, {"obstacles": [[0.1, 0.1, 0.3, 0.1]]}):
        envs.reset(seed=0, options=options)
        assert not envs.step(np.zeros((64, 4)))[4]["collided"].any()
    with pytest.raises(PgArmError, match="no room at its start"):
        envs.reset(options={"start": desk.home, "obstacles": [[0, 0, 0.2, 0.2]]})
    envs.close()


def test_no_path_is_kept_that_cannot_be_followed(desk, monkeypatch):
    monkeypatch.setattr(
        Track, "_is_followable", lambda _, __, paths, size: np.zeros(len(paths), bool)
    )
    with pytest.raises(PgArmError, match="No path was found"):
        gymnasium.make("PgArm/Track-v0", robot=desk)


def test_any_fixed_goal_can_be_trained_among_obstacles(desk):
    with gymnasium.make("PgArm/Axis-v0", robot=desk, obstacles=True) as env:
        observation, _ = env.reset(seed=0, options={"obstacles": SPHERES[:1]})
        assert observation[env.unwrapped.observation_parts["obstacles"]].any()
