"""Counts the arithmetic and the weights of one call of a row, as its model defines them."""

import math
from pathlib import Path

import onnx

from bench.limits import Work
from bench.steps import profile_steps
from bench.workloads import Workload


def count_work(path: Path, workload: Workload) -> Work:
    flops = sum(step["flops"] for step in profile_steps(path, workload, threads=1))
    return Work(flops, weight_bytes(onnx.load(path).graph))


def weight_bytes(graph: onnx.GraphProto) -> int:
    """Leaves out tables that are only looked up in, and the lighter branch of each If."""
    looked_up = {node.input[0] for node in graph.node if node.op_type == "Gather"}
    looked_up -= {name for node in graph.node if node.op_type != "Gather" for name in node.input}
    weights = {tensor.name: tensor for tensor in graph.initializer}
    total = 0
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute[0].HasField("t"):
            weights[node.output[0]] = node.attribute[0].t
        bodies = [weight_bytes(each.g) for each in node.attribute if each.HasField("g")]
        total += max(bodies, default=0)
    return total + sum(
        math.prod(tensor.dims) * onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
        for name, tensor in weights.items()
        if name not in looked_up
    )
