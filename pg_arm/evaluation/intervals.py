"""How sure a measured figure is."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    """The mean of `samples` independent values, and its standard error (0 for a single one)."""

    mean: float
    standard_error: float
    samples: int

    @classmethod
    def of(cls, values: ArrayLike) -> "Estimate":
        array = np.asarray(values, float)
        spread = array.std(ddof=1) if array.size > 1 else 0.0
        return cls(float(array.mean()), float(spread / math.sqrt(array.size)), array.size)

    @property
    def margin(self) -> float:
        """Half the width of the mean's 95% interval, by Student's t."""
        return float(stdtrit(max(self.samples - 1, 1), (1 + CONFIDENCE) / 2) * self.standard_error)


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """A 95% interval for a success rate, which stays sound near 0 and 1."""
    z = float(ndtri((1 + CONFIDENCE) / 2))
    centre = (successes + z**2 / 2) / (trials + z**2)
    half = z * math.sqrt(successes * (trials - successes) / trials + z**2 / 4) / (trials + z**2)
    return max(centre - half, 0.0), min(centre + half, 1.0)
