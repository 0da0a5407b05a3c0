"""Batch inference on Ray Data. It needs `pip install "lanner[ray]"`."""

import copy
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray

from lanner._dtypes import STRING, numpy_dtype
from lanner._options import SessionOptions
from lanner._providers import Providers
from lanner._session import InferenceSession

__all__ = ["Predictor"]


class Predictor:
    """A class for `Dataset.map_batches`. Each worker makes one, and so loads the model once.

    The model is a path that every node can read, its bytes, or `ray.put` of those. Unless the
    options say otherwise, it runs on as many threads as the worker was granted CPUs.
    """

    def __init__(
        self,
        model: "str | os.PathLike[str] | bytes | ray.ObjectRef[bytes]",
        *,
        columns: Mapping[str, str] | None = None,
        outputs: Sequence[str] | None = None,
        options: SessionOptions | None = None,
        providers: Providers | None = None,
    ) -> None:
        """`columns` gives the column for each input whose own name is not that of one."""
        options = copy.copy(options or SessionOptions())
        options.intra_op_num_threads = options.intra_op_num_threads or _granted_cpus()
        source = ray.get(model) if isinstance(model, ray.ObjectRef) else model
        self.session = InferenceSession(source, options, providers)
        self._columns = dict(columns or {})
        self._outputs = list(outputs or (port.name for port in self.session.get_outputs()))

    def __call__(self, batch: Mapping[str, NDArray[Any]]) -> dict[str, Any]:
        """Return the batch with a column for each output, and without those that were inputs."""
        used = {
            port.name: self._columns.get(port.name, port.name) for port in self.session.get_inputs()
        }
        if missing := [column for column in used.values() if column not in batch]:
            raise ValueError(f"the batch has the columns {list(batch)}, but needs {missing}")
        feeds = {name: self._conform(name, batch[column]) for name, column in used.items()}
        results = self.session.run(self._outputs, feeds)
        kept = {column: values for column, values in batch.items() if column not in used.values()}
        return kept | dict(zip(self._outputs, results, strict=True))

    def _conform(self, name: str, column: NDArray[Any]) -> NDArray[Any]:
        """Parquet's lists come as arrays of arrays, and its numbers may be too wide."""
        number = self.session._input_types[name][0]
        if number == STRING:
            return column
        if column.dtype == object:
            if len(shapes := {np.shape(row) for row in column}) > 1:
                raise ValueError(
                    f'input "{name}" has rows of the shapes {sorted(shapes)}: pad them'
                )
            column = np.stack(list(column))
        return column.astype(numpy_dtype(number), casting="same_kind", copy=False)


def _granted_cpus() -> int:
    """Outside a worker this is 0, which means every CPU."""
    context = ray.get_runtime_context() if ray.is_initialized() else None
    if context is None or context.worker.mode != ray.WORKER_MODE:
        return 0
    return max(1, int(context.get_assigned_resources().get("CPU", 1)))
