"""Det against NumPy."""

import numpy as np
import pytest

import lanner
from tests import support
from tests.ops.layers import TOLERANCES, check, normal, one_node


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("shape", [(1, 1), (7, 7), (2, 3, 4, 4), (0, 2, 2), (3, 0, 0)])
def test_batches_of_any_size(dtype, shape):
    x = normal(*shape, dtype=dtype)
    expected = np.linalg.det(x.astype(float)).astype(dtype)
    check("Det", [x], expected, tolerance=TOLERANCES[dtype], declared="free")


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        ([[0, 1], [1, 0]], -1),
        ([[1e-20, 1], [1, 1]], -1),
        ([[0, 1], [0, 2]], 0),
        ([[0, 1], [np.nan, 2]], np.nan),
        (np.diag([1e200, 1e200, 1e-200, 1e-200]), 1),
    ],
)
def test_awkward_matrices(matrix, expected):
    check("Det", [np.array(matrix, float)], np.float64(expected), declared="no rank")


@pytest.mark.parametrize("shape", [(3,), (2, 3)])
def test_only_square_matrices_have_one(shape):
    with pytest.raises(lanner.InvalidGraph, match="must end in a square matrix"):
        support.session(one_node("Det", [normal(*shape)])[0])
