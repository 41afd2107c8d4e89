"""Functions of the array API, traced and compiled, against NumPy."""

from dataclasses import dataclass

import numpy as np
import pytest

from pg_arm_deploy import PgArmError
from pg_arm_deploy.base.arrays import as_index, float32, namespace, on_rows, split, taken
from pg_arm_deploy.c.batched import LANES, Batched

RNG = np.random.default_rng(0)


@dataclass(frozen=True)
class Tables:
    dense: np.ndarray
    sparse: np.ndarray
    picks: np.ndarray


TABLES = Tables(
    float32(RNG.normal(size=(12, 5))),
    float32(RNG.normal(size=(12, 12)) * (RNG.random((12, 12)) < 0.15)),
    np.array([2, 0, -1, 2]),
)


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PG_ARM_CFLAGS", "-O0")


def everything(tables, given, flags):
    x, y = given["x"], given["y"]
    xp, (left, right) = namespace(x), split(x, [5, 7], 1)
    best = xp.argmax(y, axis=2)

    def rare(x):
        return on_rows(x[:, 1:2] > 0, xp.sin, 2 * x, x)

    return {
        "products": xp.concat([x @ tables.dense, x @ tables.sparse], axis=1),
        "from_the_left": tables.sparse @ xp.matrix_transpose(y),
        "slices": xp.stack([y[:, -1, ::-3], y[..., 0, 1::3], taken(x, tables.picks, 1)], axis=2),
        "looked_up": taken(tables.dense, best, 0),
        "along": xp.take_along_axis(y, best[:, :, None], axis=2),
        "sums": xp.cumulative_sum(left, axis=1) - xp.min(y, axis=(1, 2))[:, None],
        "norm": xp.linalg.vector_norm(xp.clip(1 - right, None, 0.5) ** 2, axis=-1, keepdims=True),
        "logic": ((x > 0) & ~flags) | (as_index(3 * x) == xp.arange(12)),
        "any": xp.any(y > 2, axis=2) != flags,
        "chosen": xp.where(flags, 0.5, xp.floor(x) / (1 + xp.abs(x))),
        "rare": on_rows(x[:, :1] > 0.8, rare, x, x),
        "unchanged": y,
        "empty": x[:, :0],
    }


@pytest.mark.parametrize("lanes", [1, LANES])
def test_every_row_is_numpys_whatever_its_neighbours(lanes):
    def arguments(rows):
        x, y = (float32(RNG.normal(size=(rows, *shape))) for shape in [(12,), (3, 12)])
        return {"y": y, "x": x}, RNG.random((rows, 1)) < 0.5

    compiled = Batched(everything, TABLES, arguments(1), lanes)
    compiled.wait()
    for rows in (0, 1, 15, 16, 17, 200):
        given = arguments(rows)
        found, wanted = compiled(*given), everything(TABLES, *given)
        assert list(found) == list(wanted) and found["unchanged"] is given[0]["y"]
        for name, values in wanted.items():
            assert (found[name].shape, found[name].dtype) == (values.shape, values.dtype)
            np.testing.assert_allclose(found[name], values, 1e-5, 1e-5, err_msg=name)
    alone = compiled({name: values[7:8] for name, values in given[0].items()}, given[1][7:8])
    np.testing.assert_equal(alone, {name: values[7:8] for name, values in found.items()})


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x if x > 0 else -x,
        lambda x: namespace(x).sort(x),
        lambda x: np.stack([x, x]),
        lambda x: x[..., np.array([0])],
        lambda x: (x > 0) + (x > 1),
        lambda x: as_index(x) & 1,
    ],
)
def test_what_cannot_be_traced_is_refused(function):
    with pytest.raises(PgArmError, match="traced"):
        Batched(lambda _, x: (function(x),), None, [np.ones((1, 1), "f")], 1)
