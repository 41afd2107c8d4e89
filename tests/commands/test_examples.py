"""The examples of a task and a reward of one's own."""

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
