"""Fits scikit-learn classifiers to seeded tables, and converts them with skl2onnx's defaults."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skl2onnx import convert_sklearn, to_onnx
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bench import inputs

_TRAINING_SEED = 1  # Not the seed of the rows that the models are then asked about.


def _classes(numbers: NDArray[Any]) -> NDArray[Any]:
    """Three classes with curved and noisy borders, so that trees grow as deep as on real data."""
    generator = np.random.default_rng(_TRAINING_SEED)
    scores = np.tanh(numbers) @ generator.standard_normal((numbers.shape[1], 3))
    scores += numbers[:, :3] * numbers[:, 3:6] + generator.standard_normal(scores.shape)
    return np.asarray(scores.argmax(axis=1))


def _on_measurements(classifier: Any, rows: int) -> Any:
    numbers = inputs.measurements(rows, _TRAINING_SEED)["X"]
    return to_onnx(classifier.fit(numbers, _classes(numbers)), numbers[:1])


def _pipeline() -> Any:
    """A named input for each column, strings for categories, and strings for classes."""
    columns = inputs.records(5000, _TRAINING_SEED)
    is_text = np.array([column.dtype == object for column in columns.values()])
    table = np.hstack(list(columns.values()))
    pipeline = make_pipeline(
        make_column_transformer(
            (make_pipeline(SimpleImputer(), StandardScaler()), np.flatnonzero(~is_text).tolist()),
            (OneHotEncoder(handle_unknown="ignore"), np.flatnonzero(is_text).tolist()),
        ),
        LogisticRegression(),
    )
    classes = _classes(np.nan_to_num(table[:, ~is_text].astype(np.float32)))
    pipeline.fit(table, np.array(["low", "middle", "high"])[classes])
    types = [
        (name, (StringTensorType if text else FloatTensorType)([None, 1]))
        for name, text in zip(columns, is_text, strict=True)
    ]
    return convert_sklearn(pipeline, initial_types=types)


# Each returns a ModelProto. The ensembles have scikit-learn's default sizes.
ESTIMATORS: dict[str, Callable[[], Any]] = {
    "forest": lambda: _on_measurements(RandomForestClassifier(random_state=0), 5000),
    "boosting": lambda: _on_measurements(GradientBoostingClassifier(random_state=0), 1000),
    "pipeline": _pipeline,
}
