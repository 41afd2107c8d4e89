"""The check that a file must pass before it gets its name."""

import contextlib
from collections.abc import Callable

import numpy as np
import torch

from pg_arm.exporting.graphs import GymGraph
from pg_arm_deploy.base.arrays import Array, float32, named_leaves
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.policy_file import PolicyFile
from pg_arm_envs.control.law import ControlLaw
from pg_arm_envs.control.state import LawState, packed_state, unpacked_state
from pg_arm_envs.env.closed_loop import ClosedLoop
from pg_arm_envs.env.sampler import EpisodeSampler, inputs_at, rows_of

CHECK_EPISODES, CHECK_TICKS = 8, 20
CHUNK = 32  # samples at once, as one in a scene takes megabytes
CHECK_TOLERANCE = 1e-4
NUDGES, NUDGE_SIZES = 256, (1e-7, 1e-5)  # relative; float32 rounds by the first, and errors add up
IK_WEIGHT = 0.02  # Near a singularity, an iteration of inverse kinematics magnifies rounding.
MAX_TIES = 0.25  # of the samples; a few in a hundred are usual
Samples = dict[str, Array]


def check_arm_file(
    actor: torch.nn.Module, law: ControlLaw, sampler: EpisodeSampler, file: PolicyFile
) -> None:
    """Drive PyBullet arms with the file, half of them in straight moves, and hold each single tick
    against the law that training ran, on NumPy and from the same state."""
    controller, rng, widths = Controller(file), np.random.default_rng(0), law.state_widths()
    specs, state = (
        sampler.fresh(rng, CHECK_EPISODES),
        packed_state(law.initial_state(CHECK_EPISODES)),
    )
    straight = float32(np.arange(CHECK_EPISODES)[:, None] % 2)
    given, exported = [], []
    with contextlib.closing(ClosedLoop(controller, sampler.arm, CHECK_EPISODES)) as closed_loop:
        closed_loop.begin(specs["start"], rng)
        for ticks in range(CHECK_TICKS):
            inputs = inputs_at(law.task, specs, np.full(1, ticks / controller.control_hz))
            inputs |= {"straight": straight, "tool_speed": 0 * straight}
            tick = closed_loop.tick(inputs)
            given.append(inputs | {"joint_position": float32(tick.reading), "state": state})
            state = np.asarray(controller.state)
            exported.append(_compared(tick.command, unpacked_state(state, widths)))

    def expected(samples: Samples) -> Array:
        begins = range(0, len(samples["state"]), CHUNK)
        return np.vstack([ticked(rows_of(samples, slice(n, n + CHUNK))) for n in begins])

    def ticked(samples: Samples) -> Array:
        last = unpacked_state(samples["state"], widths)
        after = law.tick(_on_numpy(actor), samples["joint_position"], samples, last)
        return _compared(after.motion.command, after)

    def nudged(samples: Samples, nudge: Callable[[Array], Array]) -> Samples:
        last = unpacked_state(samples["state"], widths)
        motion = last.motion._replace(
            setpoint=law.limiter.within_range(nudge(last.motion.setpoint))
        )
        solution = last.guidance.ik
        solution = solution._replace(
            target=nudge(solution.target), candidates=nudge(solution.candidates)
        )
        last = last._replace(motion=motion, guidance=last.guidance._replace(ik=solution))
        given = {name: nudge(samples[name]) for name in ("joint_position", *law.task.inputs)}
        return samples | given | {"state": packed_state(last)}

    samples = {name: np.concatenate([tick[name] for tick in given]) for name in given[0]}
    _require_same(np.vstack(exported), samples, expected, nudged)


def check_gym_file(graph: GymGraph, observations: Array, file: PolicyFile) -> None:
    (action,) = file.session.run(None, {"observation": observations})
    _require_same(
        action.reshape(len(action), -1),
        {"observation": observations},
        lambda given: _on_numpy(graph)(given["observation"]).reshape(len(given["observation"]), -1),
        lambda given, nudge: (
            {"observation": nudge(given["observation"])} if observations.ndim > 1 else given
        ),
    )


def _compared(command: Array, state: LawState) -> Array:
    """All but the searches' inner workings, where equally good choices abound."""
    inner = ("guard.planes", "guidance.ik.planes", "guidance.ik.candidates", "guidance.ik.slot")
    leaves = {name: leaf for name, leaf in named_leaves(state).items() if name not in inner}
    scaled = (leaf * IK_WEIGHT if ".ik." in name else leaf for name, leaf in leaves.items())
    return np.hstack([command, *scaled])


def _on_numpy(module: torch.nn.Module) -> Callable[[Array], Array]:
    return lambda values: module(torch.tensor(values)).detach().numpy()


def _require_same(
    exported: Array,
    samples: Samples,
    expected: Callable[[Samples], Array],
    nudged: Callable[[Samples, Callable[[Array], Array]], Samples],
) -> None:
    """Every output of every sample must agree, unless it is a tie: one where nudging the inputs
    by their rounding error moves the expected output at least as far."""
    rng, wanted = np.random.default_rng(0), expected(samples)
    scale = np.maximum(np.abs(wanted), 1)
    gaps = np.abs(exported - wanted) / scale
    doubtful = np.flatnonzero(~(gaps.max(axis=1) <= CHECK_TOLERANCE))
    sizes = np.geomspace(*NUDGE_SIZES, NUDGES)

    def nudge(values: Array) -> Array:
        noise = (sizes * rng.standard_normal(values.shape[::-1])).T
        return float32(values + noise * np.maximum(np.abs(values), 1))

    for row in doubtful:
        others = expected(nudged(rows_of(samples, np.full(NUDGES, row)), nudge))
        spread = np.abs(others - wanted[row]).max(axis=0) / scale[row]
        if len(doubtful) > MAX_TIES * len(wanted) or not np.all(
            gaps[row] <= 2 * spread + CHECK_TOLERANCE
        ):
            raise PgArmError(
                f"The exported graph differs from the trained policy by {gaps[row].max():.2g}, "
                "so it was not kept."
            )
