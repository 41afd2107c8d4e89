"""Which engine an environment gets. tests/c holds the compiled one against NumPy."""

import numpy as np
import pytest

from pg_arm_deploy import PgArmError
from pg_arm_envs.control.law import ControlLaw
from pg_arm_envs.env.engine import VARIABLE, Engine, chosen_engine
from pg_arm_envs.settings import EnvSettings
from pg_arm_envs.tasks.reach import Reach


class Untraceable(Reach):
    def features(self, goal):
        return np.tanh(super().features(goal))


@pytest.mark.parametrize(
    ("variable", "compiler", "worth", "expected"),
    [
        ("", "sh", True, "auto"),
        ("", "sh", False, "numpy"),
        ("", "no-such-compiler", True, "numpy"),
        ("numpy", "sh", True, "numpy"),
        ("c", "no-such-compiler", False, "c"),
    ],
)
def test_the_choice_follows_the_variable_the_job_and_the_compiler(
    monkeypatch, variable, compiler, worth, expected
):
    monkeypatch.setenv(VARIABLE, variable)
    monkeypatch.setenv("CC", compiler)
    assert chosen_engine(worth) == expected


@pytest.mark.parametrize(("task", "cause"), [(Untraceable, "traced"), (Reach, "'false' failed")])
def test_numpy_takes_over_with_a_warning_unless_c_was_asked_for(desk, monkeypatch, task, cause):
    monkeypatch.setenv("CC", "false")
    law, goal = ControlLaw.of(desk, task, EnvSettings()), {"goal_position": np.ones((1, 3), "f")}
    with pytest.raises(PgArmError, match=cause):
        Engine(law, goal, 1, "c").wait()
    with pytest.warns(UserWarning, match=f"runs on NumPy.*{cause}"):
        (engine := Engine(law, goal, 1, "auto")).wait()
    assert not engine.is_compiled and engine.measure(np.zeros((1, 4), "f"), goal).error > 1
