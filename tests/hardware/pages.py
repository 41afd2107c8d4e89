"""The files and the commands of an arm's page in the manual."""

import re
import shlex
from pathlib import Path
from string import Template

ROOT = Path(__file__).parents[2]


class Page:
    def __init__(self, name, variables):
        self._text, self._variables = (ROOT / f"docs/arms/{name}.md").read_text(), variables

    def files(self):
        """By name: each block that follows a paragraph which ends in "`name`:"."""
        return dict(re.findall(r"`(\S+\.\w+)`:\n\n```\w+\n(.*?)```", self._text, re.DOTALL))

    def commands(self, *prefix):
        """Those that begin with the words `prefix`, as lists of words."""
        lines = re.findall(r"^pg-arm.*", self._text.replace("\\\n", ""), re.MULTILINE)
        expanded = (Template(line).substitute(self._variables) for line in lines)
        commands = (shlex.split(line, comments=True) for line in expanded)
        return [words for words in commands if tuple(words[: len(prefix)]) == prefix]
