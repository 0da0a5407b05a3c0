"""Tests how a model's work is counted, and the least time that follows from it."""

import numpy as np

from bench.limits import Limits, Work
from bench.work import count_work, weight_bytes
from bench.workloads import Repeated
from tests import support


def test_the_slower_of_arithmetic_and_memory_is_the_limit():
    limits = Limits(flops_per_second=100, bytes_per_second=10)
    assert limits.least_seconds(Work(flops=300, weight_bytes=20)) == 3
    assert limits.least_seconds(Work(flops=300, weight_bytes=50)) == 5


def test_the_work_of_a_product(tmp_path):
    weights = np.ones((8, 5), np.float32)
    model = support.build("(float[3,8] x) => (y) { y = MatMul(x, w) }", w=weights)
    path = tmp_path / "model.onnx"
    path.write_bytes(model.SerializeToString())
    workload = Repeated(lambda: {"x": np.ones((3, 8), np.float32)})
    assert count_work(path, workload) == Work(2 * 3 * 8 * 5, weights.nbytes)


def test_only_weights_that_are_read_whole_count():
    model = support.build(
        """(int64[2] i, bool c) => (a, y, z) {
            a = Gather(table, i)
            b = Gather(tied, i)
            y = MatMul(b, tied)
            z = If(c) <
                then_branch = light () => (float[1] t) { t = Constant <value = float[1] {1}> () },
                else_branch = heavy () => (float[2] e) { e = Constant <value = float[2] {1, 2}> () }
            >
        }""",
        table=np.ones((100, 4), np.float32),
        tied=np.ones((4, 4), np.float32),
    )
    assert weight_bytes(model.graph) == 4 * (4 * 4 + 2)
