"""Nested tuples and dicts as flat lists, quickly enough to do it at every tick."""

from typing import Any


class TreeShape:
    """That of `example`. A flat list holds every node, breadth first, and not the leaves alone.

    Attributes:
        leaves: The example's, by their places in such a list.
    """

    def __init__(self, example: Any) -> None:
        nodes = [example]
        self._branches: list[tuple[int, slice, Any]] = []  # each with its type, or a dict's keys
        self.leaves: dict[int, Any] = {}
        for place, node in enumerate(nodes):
            if isinstance(node, tuple | dict):
                kind = list(node) if isinstance(node, dict) else type(node)
                self._branches.append((place, slice(len(nodes), len(nodes) + len(node)), kind))
                nodes += node.values() if isinstance(node, dict) else node
            else:
                self.leaves[place] = node
        self.size = len(nodes)

    def flat(self, tree: Any) -> list[Any]:
        nodes = [tree]
        for place, _, kind in self._branches:
            nodes += map(nodes[place].__getitem__, kind) if type(kind) is list else nodes[place]
        return nodes

    def built(self, nodes: list[Any]) -> Any:
        """The tree with the leaves of `nodes`, whose other places are overwritten."""
        for place, parts, kind in reversed(self._branches):
            if type(kind) is list:
                nodes[place] = dict(zip(kind, nodes[parts], strict=True))
            else:
                nodes[place] = tuple.__new__(kind, nodes[parts])
        return nodes[0]
