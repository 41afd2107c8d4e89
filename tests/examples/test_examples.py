"""The examples that train: a task, a reward, a method and a trainer of one's own."""

import re
import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def printed(example, capsys):
    assert len((EXAMPLES / example).read_text().splitlines()) < 60
    runpy.run_path(str(EXAMPLES / example), run_name="__main__")
    return capsys.readouterr().out


def test_the_example_of_a_task_is_learned(capsys):
    assert float(re.search(r"1 mm and 1°: (.*?)%", printed("own_task.py", capsys))[1]) >= 90


def test_the_example_of_a_reward_slows_the_arm(capsys):
    usual, slowed = map(float, re.findall(r"median of (.*) s", printed("own_reward.py", capsys)))
    assert slowed > 1.2 * usual


def test_the_example_of_a_method_learns_to_reach(capsys):
    assert float(re.search(r"Within 1 mm: (.*?)%", printed("own_method.py", capsys))[1]) >= 60


def test_the_stable_baselines3_example_learns(monkeypatch):
    monkeypatch.delenv("PG_ARM_ENV_ENGINE")
    example = runpy.run_path(str(EXAMPLES / "train_with_sb3.py"))
    before, after = example["main"]("desk4", steps=8192)
    assert after < before / 3
