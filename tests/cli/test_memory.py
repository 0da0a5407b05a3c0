"""The options that bound and share memory."""

import numpy as np

GRAPH = "(float[n] x) => (float[n] y) { y = Neg(x) }"


def test_a_cap_on_memory(shell):
    model = shell.model(GRAPH)
    assert "y" in shell.text("run", model, "--max-memory", "8", "--dim", "n=1000")
    assert "out of memory" in shell.error(
        1, "run", model, "--max-memory", "8", "--dim", "n=9000000"
    )
    assert "--max-memory takes a whole number" in shell.error(2, "run", model, "--max-memory", "1G")


def test_shared_weights(shell):
    table = np.arange(4096, dtype=np.float32)
    model = shell.model("(int64[1] x) => (y) { y = Gather(t, x) }", t=table)
    found = shell.outputs(model, shell.array("x.npy", [77], np.int64), "--share-weights")
    assert found["y"].tolist() == [77]
