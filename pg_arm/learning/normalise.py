"""Scaling observations and rewards by their running statistics."""

from dataclasses import dataclass

import numpy as np

from pg_arm_deploy.base.arrays import Array, Tensor, float32, namespace

CLIP_STDS = 10.0  # so that one outlier cannot swamp a gradient


@dataclass
class RunningMeanStd:
    """The running mean and variance of a stream of batches."""

    count: Array
    mean: Array
    variance: Array

    @classmethod
    def empty(cls, shape: tuple[int, ...]) -> "RunningMeanStd":
        return cls(np.array(1e-4), np.zeros(shape), np.ones(shape))

    def add(self, batch: Array) -> None:
        """Welford's update, with the deviations d from the old mean: μ ← μ + Σd / n."""
        count, deviations = float(self.count) + len(batch), batch - self.mean[None]
        shift = np.add.reduce(deviations) / count
        squares = float(self.count) * self.variance + np.add.reduce(deviations * deviations)
        self.count, self.mean = np.asarray(count), np.asarray(self.mean + shift)
        self.variance = np.asarray(np.maximum(squares / count - shift * shift, 0))

    def sums(self) -> Array:
        """The count, Σx and Σx², which add up across streams."""
        return self.count * np.stack([0 * self.mean + 1, self.mean, self.variance + self.mean**2])

    @classmethod
    def from_sums(cls, sums: Array) -> "RunningMeanStd":
        count, mean = np.asarray(sums[0].max()), np.asarray(sums[1] / sums[0])
        return cls(count, mean, np.asarray(np.maximum(sums[2] / count - mean**2, 0)))

    def normaliser(self) -> "Normaliser":
        return Normaliser(float32(self.mean), float32(1 / np.sqrt(self.variance + 1e-8)))


@dataclass(frozen=True)
class Normaliser:
    """Standardises and clips, both in training and in the exported file."""

    mean: Tensor
    inverse_std: Tensor

    def __call__(self, values: Tensor) -> Tensor:
        standardised = (values - self.mean) * self.inverse_std
        return namespace(values).clip(standardised, -CLIP_STDS, CLIP_STDS)
