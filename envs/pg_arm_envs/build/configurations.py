"""Collision-free configurations: random ones, a home, and those that reach given points."""

from dataclasses import dataclass

import numpy as np

from pg_arm_assets.errors import DescriptionError
from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.kinematics.batch_ik import BatchIk
from pg_arm_envs.kinematics.forward import Kinematics, KinematicState
from pg_arm_envs.model.arm import joint_units
from pg_arm_envs.sim.bullet.checker import MARGIN, CollisionChecker

MAX_DRAWS = 5000  # in a row that collide, after which nothing is taken to be free
HOME_CANDIDATES = 2000
MAX_HOME_STRETCH = 0.8  # of the reach
REACH_ATTEMPTS = 12


@dataclass(frozen=True)
class ConfigurationSampler:
    """Searches the joints' range from `lower` to `upper`."""

    clearance: CollisionChecker
    kinematics: Kinematics
    lower: Array
    upper: Array

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        """Free configurations (count, joints), uniform over the range."""
        positions = np.empty((count, len(self.lower)))
        for position in positions:
            for _ in range(MAX_DRAWS):
                position[:] = self.lower + rng.random(len(position)) * (self.upper - self.lower)
                if not any(self.clearance.contacts(position)):
                    break
            else:
                raise self._nothing_free("The arm collides in every pose tried", position)
        return positions

    def home(self, rng: np.random.Generator, fixed: Array, reach: float) -> Array:
        """A roomy, dexterous configuration near mid-range, with `fixed` where that is not NaN."""
        spread = np.linspace(0, 0.5, HOME_CANDIDATES)[:, None]
        shares = 0.5 + spread * rng.uniform(-1, 1, (HOME_CANDIDATES, len(fixed)))
        candidates = np.where(
            np.isnan(fixed), self.lower + shares * (self.upper - self.lower), fixed
        )
        frames, tool, *_, jacobian = self.kinematics.forward(candidates)
        stretch = np.linalg.norm(tool[:, :, 0] - frames[:, :, 3], axis=1) / reach
        awkwardness = np.sum(1 / (np.linalg.svd(jacobian, compute_uv=False) + 1e-3), axis=1)
        dexterous = (awkwardness <= np.median(awkwardness)) & (stretch < MAX_HOME_STRETCH)
        for positions, margin in ((candidates[dexterous], 3 * MARGIN), (candidates, 0.0)):
            for position in positions:
                if not any(self.clearance.contacts(position, margin)):
                    return np.asarray(position)
        raise self._nothing_free("The home pose collides", candidates[0])

    def reaching(self, rng: np.random.Generator, points: Array, reach: float) -> Array:
        """A free configuration with the tool there, for each of `points` (count, 3) with one."""
        units = joint_units(self.clearance.world.workcell.description, reach)

        def residual(state: KinematicState, goal: dict[str, Array]) -> tuple[Array, Array]:
            offset = goal["point"][:, :, None] - state.tool_position
            return state.jacobian * (units / reach), offset / reach

        ik = BatchIk(self.kinematics, residual, units, self.lower, self.upper)
        reached, found = np.zeros(len(points), bool), np.zeros((len(points), len(self.lower)))
        for _ in range(REACH_ATTEMPTS):
            left = np.flatnonzero(~reached)
            seeds = rng.uniform(self.lower, self.upper, (len(left), len(self.lower)))
            found[left], arrived = ik.solve(seeds, {"point": points[left]})
            reached[left[arrived]] = self.clearance.is_free(found[left[arrived]])
            if reached.all():
                break
        return np.asarray(found[reached])

    def _nothing_free(self, problem: str, position: Array) -> DescriptionError:
        names = self.clearance.world.workcell.part_names
        pairs = [f"{names[a]} with {names[b]}" for (a, b), *_ in self.clearance.contacts(position)]
        advice = "Check the cell's table, obstacles, limits and home."
        if any(pair.endswith(" with table") for pair in pairs):
            advice += (
                " A table is assumed at z = 0 of the root link, unless cell.table_height gives"
                ' another height or "none", or cell.mounting says that the arm hangs.'
            )
        return DescriptionError(f"{problem}: {', '.join(pairs)}. {advice}")
