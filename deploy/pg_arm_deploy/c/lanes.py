"""The C of a traced function, which gives each row of a batch a lane of the vector registers."""

import math
from itertools import accumulate

import onnx

from pg_arm_deploy.c.formulas import Buffer, Formula
from pg_arm_deploy.c.sources import from_template
from pg_arm_deploy.c.translate import translated
from pg_arm_deploy.graph.branches import add_branches
from pg_arm_deploy.graph.simplify import simplify


def lanes_source(model: onnx.ModelProto, lanes: int) -> str:
    """For a traced `model`. Its inputs lie one after another in one array; its outputs likewise."""
    simplify(model)
    add_branches(model.graph)
    sides, sizes = [], {}
    for side, tensors in (("inputs", model.graph.input), ("outputs", model.graph.output)):
        shapes = {t.name: [d.dim_value for d in t.type.tensor_type.shape.dim] for t in tensors}
        *starts, sizes[side] = accumulate(map(math.prod, shapes.values()), initial=0)
        whole = Buffer(sizes[side], argument=side)
        pieces = zip(shapes.items(), starts, strict=True)
        sides.append({name: Formula.of(whole, tuple(shape), at) for (name, shape), at in pieces})
    code = translated(model, sides[0], sides[1], lanes)
    parameters = "const float *inputs, float *outputs, int *put_off"
    graph = from_template("graph.c", parameters=parameters, **code._asdict())
    return from_template("lanes.c", graph=graph, lanes=lanes, scratch=code.scratch, **sizes)
