"""Our kinematics against PyBullet's own reading of the original file."""

import contextlib

import numpy as np
import pytest

from pg_arm_assets.cell import Cell
from pg_arm_assets.presets import PRESETS
from pg_arm_envs.build.load import load_arm
from pg_arm_envs.kinematics.dls import pseudoinverse
from pg_arm_envs.kinematics.forward import Kinematics
from pg_arm_envs.kinematics.vectors import Vectors
from pg_arm_envs.model.workcell import build_workcell
from pg_arm_envs.sim.bullet.client import pb, silenced
from pg_arm_envs.sim.bullet.world import BulletWorld
from urdfs import describe, joint, link, robot


def random_chain(rng):
    def words(scale):
        return " ".join(f"{value:.6f}" for value in rng.uniform(-scale, scale, 3))

    kinds = [
        "revolute",
        *rng.choice(["revolute", "continuous", "prismatic", "fixed"], rng.integers(1, 11)),
    ]
    parts = [link(f"l{n}") for n in range(len(kinds) + 1)]
    for n, kind in enumerate(rng.permutation(kinds)):
        axis = (axis := rng.normal(size=3)) / np.linalg.norm(axis)
        parts.append(
            joint(
                f"j{n}", f"l{n}", f"l{n + 1}", kind, " ".join(map(str, axis)), words(0.3), words(3)
            )
        )
    return robot(*rng.permutation(parts)), f"l{len(kinds)}"


def pybullet_tool_positions(path, description, positions):
    with silenced():
        client = pb.connect(pb.DIRECT)
        body = pb.loadURDF(str(path), useFixedBase=True, physicsClientId=client)
    infos = [pb.getJointInfo(body, j, client) for j in range(pb.getNumJoints(body, client))]
    joints, links = ({info[column].decode(): info[0] for info in infos} for column in (1, 12))
    found = []
    for position in positions:
        for name, angle in zip(description.joint_names, position, strict=True):
            pb.resetJointState(body, joints[name], angle, physicsClientId=client)
        found.append(pb.getLinkState(body, links[description.tool_link], physicsClientId=client)[4])
    pb.disconnect(client)
    return np.array(found)


@pytest.mark.parametrize("seed", range(15))
def test_random_chains_agree_with_pybullet(tmp_path, seed):
    rng = np.random.default_rng(seed)
    content, tool = random_chain(rng)
    description = describe(tmp_path / "a.urdf", content, tool_link=tool)
    positions = rng.uniform(-2, 2, (5, len(description.joints)))
    kinematics = Kinematics.of(description)
    expected = pybullet_tool_positions(tmp_path / "a.urdf", description, positions)
    assert kinematics.tool_position(positions) == pytest.approx(expected, abs=1e-5)

    nudges = 1e-6 * np.eye(len(description.joints))
    slopes = (
        kinematics.tool_position(positions[0] + nudges) - kinematics.tool_position(positions[:1])
    ) / 1e-6
    assert kinematics.forward(positions).jacobian[0] == pytest.approx(slopes.T, abs=1e-4)

    # The arm that is simulated, which is written anew with its links merged, is the same arm.
    with contextlib.closing(BulletWorld(build_workcell(description, Cell()))) as world:
        world.pose(positions[0])
        last = pb.getLinkState(world.arms[0], world.links[-1], physicsClientId=world.client)
        simulated = pb.multiplyTransforms(*last[4:6], description.tool[:3, 3], (0, 0, 0, 1))[0]
    assert simulated == pytest.approx(expected[0], abs=1e-5)


@pytest.mark.parametrize("name", PRESETS)
def test_presets_steer_the_tool_links_frame(name):
    arm = load_arm(name)
    positions = np.random.default_rng(0).uniform(
        arm.limits.lower, arm.limits.upper, (9, len(arm.home))
    )
    expected = pybullet_tool_positions(PRESETS[name].file, arm.description, positions)
    assert Kinematics.of(arm.description).tool_position(positions) == pytest.approx(
        expected, abs=2e-6
    )
    assert np.all(arm.limits.acceleration <= 15)


@pytest.mark.parametrize("rows", [3, 6])
def test_the_least_squares_step_solves_its_normal_equations(rows):
    rng = np.random.default_rng(0)
    jacobian, error = rng.normal(size=(6, rows, 7)), rng.normal(size=(6, rows, 1))
    gram = jacobian.mT @ jacobian + 0.01 * np.eye(7)
    expected = np.linalg.solve(gram, jacobian.mT @ error)
    assert pseudoinverse(Vectors(), jacobian, 0.01 * np.eye(3)) @ error == pytest.approx(expected)
