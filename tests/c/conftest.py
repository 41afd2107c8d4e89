import numpy as np
import pytest

from hostile_weights import with_random_weights


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("PG_ARM_CFLAGS", raising=False)
        yield


@pytest.fixture(scope="session", params=[0.05, 1, 100, 1e30, np.inf, np.nan])
def hostile(request, trained_for, tmp_path_factory):
    """The desk arm's file for `obstacles`, with random weights, of which some are this large."""
    rng, path = np.random.default_rng(request.param_index), tmp_path_factory.mktemp("hostile")
    return with_random_weights(trained_for("obstacles"), rng, request.param, path / "policy.onnx")
