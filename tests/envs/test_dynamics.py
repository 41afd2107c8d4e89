"""Kinematics and dynamics against MuJoCo's own reading of the file, and what the motors follow."""

import contextlib
import dataclasses
import itertools

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pg_arm_assets.cell import Cell
from pg_arm_assets.presets import PRESETS
from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_assets.urdf.writer import words
from pg_arm_envs.build.load import load_arm
from pg_arm_envs.kinematics.dynamics import gravity_efforts, inverse_dynamics, mass_matrices
from pg_arm_envs.kinematics.forward import Kinematics
from pg_arm_envs.settings import NO_DISTURBANCES
from pg_arm_envs.sim.bullet.servos import Physics
from pg_arm_envs.sim.mjcf import write_mjcf
from pg_arm_envs.sim.plant import Plant
from urdfs import LIMIT, arm, joint, limit, link, mimic, robot, save

GRAVITY = np.array([0, 0, -9.81])


def random_tree(rng):
    """Links of 1 g to 1 t with turned frames and inertias, mimic joints and side branches."""
    scale, chain, parts, leaders = 10 ** rng.uniform(-3, 3), rng.integers(2, 7), [], []
    for number in range(chain + rng.integers(1, 4)):
        mass, turn = scale * rng.uniform(1, 2), Rotation.random(rng=rng).as_matrix()
        tensor = turn @ np.diag(mass * rng.uniform(0.002, 0.003, 3)) @ turn.T
        entries = " ".join(
            f'i{"xyz"[a]}{"xyz"[b]}="{tensor[a, b]}"' for a in range(3) for b in range(a, 3)
        )
        centre, origin = (
            {"xyz": words(rng.uniform(-size, size, 3)), "rpy": words(rng.uniform(-3, 3, 3))}
            for size in (0.1, 0.3)
        )
        inertial = '<origin xyz="{xyz}" rpy="{rpy}"/>'.format(**centre)
        inertial += f'<mass value="{mass}"/><inertia {entries}/>'
        parts.append(link(f"l{number}", "", f"<inertial>{inertial}</inertial>"))
        if not number:
            continue
        is_branch = number > chain
        kind = (
            rng.choice(["revolute", "prismatic", "fixed"], p=[0.6, 0.2, 0.2])
            if leaders
            else "revolute"
        )
        tags = limit(-9, 9, effort=0, velocity=0)
        if leaders and kind != "fixed" and (is_branch or rng.random() < 0.3):
            tags += mimic(rng.choice(leaders), *rng.uniform(-1, 1, 2))
        elif kind != "fixed":
            leaders.append(f"j{number}")
            tags = limit(-1, 1, effort=0) + f'<dynamics damping="{0.01 * scale}"/>'
        parent = f"l{rng.integers(number) if is_branch else number - 1}"
        axis = words(rng.normal(size=3))
        parts.append(joint(f"j{number}", parent, f"l{number}", kind, axis, limit=tags, **origin))
    keep_links = '<mujoco><compiler fusestatic="false"/></mujoco>'
    return robot(keep_links, *rng.permutation(parts)), f"l{chain}"


def mujoco_terms(model, names, description, position, velocity):
    """Its state, c + g + D·q̇ and M, in the controlled joints. `names` are the moving joints'."""
    coupling, offset = description.coupling()
    state, order = mujoco.MjData(model), [model.joint(name).id for name in names]
    state.qpos[order], state.qvel[order] = position @ coupling + offset, velocity @ coupling
    model.dof_armature[:] = 0
    mujoco.mj_fwdPosition(model, state)
    mujoco.mj_fwdVelocity(model, state)
    mass = np.zeros((model.nv, model.nv))
    for column, unit in zip(mass, np.eye(model.nv), strict=True):
        mujoco.mj_mulM(model, state, column, unit)
    bias = coupling @ (state.qfrc_bias - state.qfrc_passive)[order]
    return state, bias, coupling @ mass[np.ix_(order, order)] @ coupling.T


def assert_same_dynamics(model, names, description, rng):
    position, velocity = rng.uniform(-1, 1, (2, 1, len(description.joints)))
    state, gravity, mass = mujoco_terms(model, names, description, position[0], 0 * velocity[0])
    bias = mujoco_terms(model, names, description, position[0], velocity[0])[1]
    for ours, theirs in [
        (gravity_efforts(description, GRAVITY, position), gravity),
        (inverse_dynamics(description, GRAVITY, position, velocity, 0 * velocity), bias),
        (mass_matrices(description, position), mass),
    ]:
        assert ours[0] == pytest.approx(theirs, abs=1e-4 * np.abs(theirs).max())
    return position, state


@pytest.mark.parametrize("seed", range(20))
def test_generated_descriptions_load_and_agree_with_mujoco(tmp_path, seed):
    rng = np.random.default_rng(seed)
    content, tool = random_tree(rng)
    cell = Cell(tool_offset=(0, 0, 0.1))
    loaded = load_arm(
        RobotSettings(robot=save(tmp_path / "a.urdf", content), tool_link=tool, cell=cell)
    )
    description, model = loaded.description, mujoco.MjModel.from_xml_string(content)
    names = [each.name for each in description.moving_joints]
    position, state = assert_same_dynamics(model, names, description, rng)

    kinematics, body = Kinematics.of(description), state.body(tool)
    expected = body.xpos + body.xmat.reshape(3, 3) @ cell.tool_offset
    assert kinematics.tool_position(position)[0] == pytest.approx(expected, abs=1e-5)
    nudged = kinematics.tool_position(position + 1e-6 * np.eye(position.shape[1]))
    slopes = (nudged - kinematics.tool_position(position)).T / 1e-6
    assert kinematics.forward(position).jacobian[0] == pytest.approx(slopes, abs=1e-4)
    assert np.all(loaded.limits.acceleration > 0)


@pytest.mark.parametrize("name", PRESETS)
def test_the_presets_dynamics_are_mujocos(name):
    loaded = load_arm(name)
    model = mujoco.MjModel.from_xml_string(write_mjcf(loaded))
    names = [f"joint{index}" for index in range(len(loaded.home))]
    assert_same_dynamics(model, names, loaded.description, np.random.default_rng(0))


def test_the_presets_keep_to_their_makers_limits():
    panda, iiwa = load_arm("panda"), load_arm("iiwa")
    frankas = np.array([15, 7.5, 10, 12.5, 15, 20, 20])
    assert np.all(panda.limits.acceleration <= frankas)
    assert np.all(panda.limits.acceleration > 0.7 * frankas)
    assert panda.stated_jerk == (500 * frankas).tolist()
    assert (panda.limits.lower[3], panda.limits.upper[3]) == (-3.0718, -0.0698)
    assert np.degrees(iiwa.limits.velocity) == pytest.approx([85, 85, 100, 75, 130, 135, 135])


def lost_ground(loaded, acceleration):
    """How far the servos fall behind unloaded ones [rad], in straight moves with the payload."""
    pairs = list(itertools.combinations(range(len(loaded.rig.part_names)), 2))
    loaded, rng = dataclasses.replace(loaded, ignored_pairs=pairs), np.random.default_rng(0)
    limits, count = loaded.limits, 32
    starts, goals = rng.uniform(limits.lower, limits.upper, (2, count, len(loaded.home)))
    rate = (acceleration / np.abs(goals - starts)).min(axis=1)
    speed = np.minimum((limits.velocity / np.abs(goals - starts)).min(axis=1), np.sqrt(rate))
    times = np.arange(1, 61)[:, None] / 30
    speeds = np.clip(np.minimum(rate * times, rate * (1 / speed - times) + speed), 0, speed)
    path = starts + (goals - starts) * np.cumsum(speeds / 30, axis=0).clip(0, 1)[:, :, None]
    load = dataclasses.replace(NO_DISTURBANCES, payload=2 * (loaded.spare_payload,))
    tracks = []
    for modelled in (False, True):
        with contextlib.closing(
            Plant(loaded, count, Physics(30, modelled=modelled), load)
        ) as plant:
            plant.place(slice(None), starts, rng)
            for command in path:
                plant.follow(command, None, rng)
                tracks.append(plant.position)
    return np.abs(np.subtract(*np.split(np.array(tracks), 2))).max(axis=(0, 2))


def test_a_weak_shoulder_does_not_slow_the_waist_and_follows_its_own_limit(tmp_path):
    content = arm().replace(LIMIT, limit(-2, 2, 40, 3), 1).replace(LIMIT, limit(-2, 2, 2.7, 3))
    loaded = load_arm(save(tmp_path / "a.urdf", content))
    waist, shoulder, elbow = loaded.limits.acceleration
    assert waist == 15 and shoulder < 0.6 * elbow
    assert np.quantile(lost_ground(loaded, loaded.limits.acceleration), 0.9) < 0.005
    assert np.quantile(lost_ground(loaded, np.full(3, 15)), 0.9) > 0.02
