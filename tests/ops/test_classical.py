"""The operators of ai.onnx.ml other than trees, mostly against ONNX Runtime."""

import numpy as np
import pytest
from onnx.numpy_helper import from_array

import lanner
from tests.ops.classical import check, check_with_onnxruntime, run, strings
from tests.ops.tensors import i64, sample

FEATURES = [np.float32, np.float64, np.int32, np.int64]
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]
KERNELS = ["LINEAR", "POLY", "RBF", "SIGMOID"]
X = sample((9, 3), seed=1)


def floats(count, seed=0):
    return sample(count, seed=seed).tolist()


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize(("rows", "classes"), [(1, 2), (2, 2), (4, 4)])
def test_linear_classifier(rows, classes, transform):
    attributes = {"coefficients": floats(3 * rows), "intercepts": floats(rows)}
    attributes |= {"classlabels_ints": range(5, 5 + classes), "post_transform": transform}
    for x in (X, X[0], np.int32(4 * X)):
        check_with_onnxruntime("LinearClassifier", x, outputs=2, **attributes)


@pytest.mark.parametrize("transform", [*TRANSFORMS, "PROBIT"])
def test_transforms(transform):
    x = np.float32([[0.1, 0, 0.7], [0.9, 0.3, 0.02]])
    attributes = {"coefficients": np.eye(3).ravel(), "targets": 3, "post_transform": transform}
    check_with_onnxruntime("LinearRegressor", x, **attributes)


def test_a_lone_target_is_transformed_too():
    expected = 1 / (1 + np.exp(-X.sum(1, keepdims=True)))
    check("LinearRegressor", [X], [expected], coefficients=[1.0] * 3, post_transform="LOGISTIC")


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("calibrated", [False, True])
@pytest.mark.parametrize("counts", [[2, 3], [2, 1, 3, 2]])
def test_svm_classifier(counts, calibrated, kernel):
    classes, vectors = len(counts), sum(counts)
    pairs = classes * (classes - 1) // 2
    attributes = {
        "kernel_type": kernel,
        "kernel_params": [0.3, 0.5, 3.0],
        "vectors_per_class": counts,
        "support_vectors": floats(3 * vectors),
        "coefficients": floats((classes - 1) * vectors, 1),
        "rho": floats(pairs, 2),
        "classlabels_strings": list("abcd")[:classes],
    } | ({"prob_a": floats(pairs, 3), "prob_b": floats(pairs, 4)} if calibrated else {})
    check_with_onnxruntime("SVMClassifier", X, outputs=2, **attributes)


def test_machines_without_support_vectors():
    shared = {"rho": [0.5], "kernel_params": [0.0] * 3}
    check_with_onnxruntime("SVMRegressor", X, coefficients=floats(3), **shared)
    check_with_onnxruntime(
        "SVMClassifier", X, outputs=2, coefficients=floats(9), classlabels_ints=[3, 2, 1], **shared
    )


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("one_class", [0, 1])
def test_svm_regressor(kernel, one_class):
    attributes = {"support_vectors": floats(12), "coefficients": floats(4, 1), "rho": [0.1]}
    attributes |= {"kernel_type": kernel, "kernel_params": [0.3, 0.5, 2.0], "n_supports": 4}
    check_with_onnxruntime("SVMRegressor", X, one_class=one_class, **attributes)


def test_radial_kernel_far_from_the_origin():
    attributes = {"support_vectors": [1e6], "coefficients": [1.0], "rho": [0.0], "n_supports": 1}
    attributes |= {"kernel_type": "RBF", "kernel_params": [1.0, 0, 0]}
    check("SVMRegressor", [np.float32([[1e6 + 1]])], [np.float32([[np.exp(-1)]])], **attributes)


@pytest.mark.parametrize("dtype", FEATURES)
def test_numeric_features(dtype):
    x = np.array([[1, -4, 2], [0, 0, 0], [-3, -1, -2]], dtype)
    check_with_onnxruntime("Scaler", x, offset=floats(3), scale=floats(3, 1))
    check_with_onnxruntime("Scaler", x[0], offset=[1.0], scale=[2.0])
    for norm in ("MAX", "L1", "L2"):
        check_with_onnxruntime("Normalizer", x, norm=norm)
    check("Binarizer", [x], [(x > -0.5).astype(dtype)], threshold=-0.5)
    for each in (x, x[0], x[None]):
        check_with_onnxruntime("ArrayFeatureExtractor", each, i64([[2], [0]]))
    check_with_onnxruntime("FeatureVectorizer", x, x, x, inputdimensions=[2, 3, 5])
    check_with_onnxruntime("FeatureVectorizer", x[0], inputdimensions=[4])
    check_with_onnxruntime("OneHotEncoder", np.int64(x), cats_int64s=[2, -4, 7])
    check("OneHotEncoder", [x], [np.float32(x[..., None] == [2, -4])], cats_int64s=[2, -4])


def test_imputer():
    x = np.float32([[np.nan, 1], [0, np.nan]])
    for replaced in (np.nan, 1.0):
        for values in ([7.0], [7.0, 8.0]):
            check_with_onnxruntime(
                "Imputer", x, imputed_value_floats=values, replaced_value_float=replaced
            )
    big = 2**62 + 1
    check_with_onnxruntime(
        "Imputer", i64([[big, big - 1]]), imputed_value_int64s=[-big], replaced_value_int64=big
    )


def test_categories():
    words, numbers = strings([["b", "", "é"], ["a", "ab", "b"]]), i64([1, 9, -1, 0, 3])
    known = ["a", "é", "", "b"]
    for x in (words, numbers):
        check_with_onnxruntime("CategoryMapper", x, cats_strings=known, cats_int64s=[9, 3, 5, 1])
        check_with_onnxruntime("LabelEncoder", x, version=1, classes_strings=known)
    check_with_onnxruntime("OneHotEncoder", words, cats_strings=known)
    alike = strings(["axb", "ayb", "azb", "ayb", "axb", ""])
    check_with_onnxruntime("OneHotEncoder", alike, cats_strings=["q", "ayb", "axb"])
    check_with_onnxruntime("OneHotEncoder", alike, cats_strings=["axb", "ayb", "axb"])
    check_with_onnxruntime("ArrayFeatureExtractor", words, i64([1, 1]))


@pytest.mark.parametrize("dtype", [np.int16, np.int32, np.int64, np.float32, np.float64])
def test_label_encoder_takes_the_last_of_equal_keys(dtype):
    x, keys = np.array([2, 5, 0], dtype), from_array(np.array([2, 0, 2], dtype))
    shared = {"version": 4, "keys_tensor": keys}
    check("LabelEncoder", [x], [np.array([2, -1, 0], dtype)], values_tensor=keys, **shared,
          default_float=-1.0)  # fmt: skip
    check("LabelEncoder", [x], [strings(["c", "?", "b"])], values_strings=list("abc"), **shared,
          default_tensor=from_array(strings(["?"])))  # fmt: skip


def test_label_encoder_finds_nan_and_either_zero():
    x = np.float32([-np.nan, -0.0, np.inf])
    check("LabelEncoder", [x], [i64([1, 2, -1])], keys_floats=[np.nan, 0.0], values_int64s=[1, 2])


def test_maps():
    for x in (X, X[0]):
        check_with_onnxruntime("ZipMap", x, classlabels_strings=["z", "é", "a"])
        check_with_onnxruntime("ZipMap", x, classlabels_int64s=[4, -1, 2])
    check("ZipMap", [X[:0]], [[]], classlabels_int64s=[4, -1, 2])
    check_with_onnxruntime("DictVectorizer", {"b": 2.0, "?": 1.0}, string_vocabulary=["a", "b"])
    check("DictVectorizer", [{7: "x"}], [strings([["", "x"]])], int64_vocabulary=[1, 7])
    for form in ({}, {"map_form": "SPARSE", "max_map": 4}):
        for cast_to in ("TO_FLOAT", "TO_INT64"):
            check_with_onnxruntime("CastMap", {9: 1.5, 0: 2.5, 2: -3.0}, cast_to=cast_to, **form)
    check("CastMap", [{1: "2.5"}], [np.float32([[0, 2.5]])], map_form="SPARSE", max_map=2)
    check("CastMap", [{5: "b", -1: "a"}], [strings([["a", "b"]])], cast_to="TO_STRING")


MACHINE = {"classlabels_ints": [0, 1], "rho": [0.0], "support_vectors": [0.0] * 6}


@pytest.mark.parametrize(
    ("operator", "x", "attributes", "message"),
    [
        ("LinearRegressor", X, {"coefficients": [1.0] * 3, "targets": 2}, "do not make 2 rows"),
        ("LinearRegressor", X, {"coefficients": [1.0] * 4}, "3 columns.* 4 rows"),
        ("LinearRegressor", X[None], {"coefficients": [1.0] * 3}, "a matrix or a single row"),
        ("LinearClassifier", X, {"coefficients": [1.0] * 3}, "no class labels"),
        ("SVMClassifier", X, MACHINE | {"vectors_per_class": [3, -1]}, "do not make -1 rows"),
        ("SVMClassifier", X, MACHINE | {"vectors_per_class": [1, 1]}, "coefficients has 0 items"),
        ("OneHotEncoder", strings(["q"]), {"cats_strings": ["a"], "zeros": 0}, 'holds "q"'),
        ("LabelEncoder", X, {"keys_int64s": [1], "values_int64s": [1]}, "keys are int64"),
        ("CategoryMapper", i64([1]), {"cats_strings": ["a", "b"], "cats_int64s": [1]}, "2 items"),
        ("ZipMap", X, {"classlabels_int64s": [1]}, "X has 3 features"),
        ("CastMap", {-1: 1.0}, {"map_form": "SPARSE"}, "the key -1"),
        ("DictVectorizer", {1: 1.0}, {"string_vocabulary": ["a"]}, "keys are string"),
    ],
)
def test_faults(operator, x, attributes, message):
    with pytest.raises(lanner.Fail, match=message):
        run(operator, x, **attributes)
