import functools
import os
from pathlib import Path

import pytest

from hardware.rigs import RIGS

# The loop rightly ends a run in which the computer stood still for 0.1 s, and a shared one does.
# A test that failed for that cause, and no other, is tried again.
MACHINE_STALLED = "is stale|stalled|overruns|has been silent|communication_constraints_violation"


def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.flaky(reruns=3, reruns_delay=5, only_rerun=MACHINE_STALLED))


@pytest.fixture(scope="session")
def rig_named(tmp_path_factory):
    """With PG_ARM_RIGS set to a folder, the trained policies are kept there for the next time."""
    root = Path(os.environ.get("PG_ARM_RIGS") or tmp_path_factory.mktemp("rigs"))
    return functools.cache(lambda name: RIGS[name](root / name).train("--steps", "60000"))


@pytest.fixture(params=RIGS)
def rig(request, rig_named):
    return rig_named(request.param)
