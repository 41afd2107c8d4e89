"""Each `on_rows` of a traced graph as an `If`, so that a tick skips what no row needs."""

import onnx
from onnx.helper import make_graph, make_node

from pg_arm_deploy.graph.nodes import reads, rename_inputs, replace_nodes

Nodes = list[onnx.NodeProto]


def add_branches(graph: onnx.GraphProto) -> None:
    """`on_rows` traces as `Where(mark, new, old)` for each result, with `mark = Or(rows, rows)`.
    Those nodes, and all that only they need, move into a branch that runs if any row is marked."""
    marks = {n.output[0]: n.input[0] for n in graph.node if _is_mark(n)}
    nodes = [node for node in graph.node if not _is_mark(node)]
    wheres = (node for node in nodes if node.op_type == "Where")
    chosen = {node.output[0]: node.input[0] for node in wheres if node.input[0] in marks}
    for node in nodes:
        rename_inputs(node, marks)
    while choices := _first_choices(nodes, chosen):
        outside, inside = _parted(nodes, choices, {output.name for output in graph.output})
        nodes = _in_order([*outside, *_branching(choices, inside)])
    replace_nodes(graph, nodes)


def _is_mark(node: onnx.NodeProto) -> bool:
    return node.op_type == "Or" and node.input[0] == node.input[1]


def _first_choices(nodes: Nodes, chosen: dict[str, str]) -> Nodes:
    """The `Where` nodes of a call that waits for no other, so an inner call before its outer one.
    Two calls on the same rows share a mark, and one may need the other's results."""
    groups: dict[str, Nodes] = {}
    waiting: dict[str, set[str]] = {}  # the marks that each tensor depends on
    waits_for_another = set()
    for node in nodes:
        earlier = set[str]().union(*(waiting.get(name, ()) for name in reads(node)))
        mark = chosen.get(node.output[0]) if node.op_type == "Where" else None
        if mark and mark not in earlier:
            groups.setdefault(mark, []).append(node)
            waits_for_another |= {mark} if earlier else set()
        waiting |= dict.fromkeys(node.output, earlier | {mark} if mark else earlier)
    return groups[min(groups, key=waits_for_another.__contains__)] if groups else []


def _parted(nodes: Nodes, choices: Nodes, outputs: set[str]) -> tuple[Nodes, Nodes]:
    """The nodes that are needed whichever way the choices go, and those for the new values."""
    results = {choice.output[0] for choice in choices}
    needed = outputs | {name for choice in choices for name in choice.input[::2]}
    outside, inside = Nodes(), Nodes()
    for node in reversed(nodes):
        if node.output[0] in results:
            continue
        if needed.isdisjoint(node.output):
            inside.append(node)
        else:
            outside.append(node)
            needed.update(reads(node))
    return outside[::-1], inside[::-1]


def _branching(choices: Nodes, inside: Nodes) -> Nodes:
    rows, results = choices[0].input[0], [choice.output[0] for choice in choices]
    ones, most, any_row = (f"{results[0]}_{part}" for part in ("ones", "most", "any"))
    new = [make_node("Where", each.input, [f"{each.output[0]}_new"]) for each in choices]
    old = [make_node("Identity", each.input[2:], [f"{each.output[0]}_old"]) for each in choices]

    def branch(name: str, body: Nodes, last: Nodes) -> onnx.GraphProto:
        outputs = [onnx.ValueInfoProto(name=node.output[0]) for node in last]
        return make_graph([*body, *last], name, [], outputs)

    taken, skipped = branch("needed", inside, new), branch("skipped", [], old)
    return [
        make_node("Cast", [rows], [ones], to=onnx.TensorProto.FLOAT),
        make_node("ReduceMax", [ones], [most], keepdims=0),
        make_node("Cast", [most], [any_row], to=onnx.TensorProto.BOOL),
        make_node("If", [any_row], results, then_branch=taken, else_branch=skipped),
    ]


def _in_order(nodes: Nodes) -> Nodes:
    """Each after those that it reads, and otherwise as they were, which keeps few values alive."""
    unmade = {name for node in nodes for name in node.output}
    ordered = Nodes()
    while nodes:
        later = Nodes()
        for node in nodes:
            is_ready = unmade.isdisjoint(reads(node))
            (ordered if is_ready else later).append(node)
            unmade.difference_update(node.output if is_ready else ())
        assert len(later) < len(nodes), "The graph has a cycle."
        nodes = later
    return ordered
