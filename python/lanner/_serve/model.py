"""A session as one of MLServer's models."""

import sys
from typing import Any

from mlserver import MLModel
from mlserver.errors import MLServerError
from mlserver.types import MetadataTensor
from prometheus_client import Gauge, Histogram

from lanner._dtypes import numpy_dtype
from lanner._errors import Fail
from lanner._options import SessionOptions
from lanner._serve.batching import Batcher, Tensors
from lanner._serve.tensors import DATATYPES, RefusalError
from lanner._session import InferenceSession, NodeArg

_QUEUED = Gauge("lanner_queued_requests", "Requests that wait for a model", ["model"])
_BATCHED = Histogram(
    "lanner_batch_requests", "Requests in one run", ["model"], buckets=[2**n for n in range(9)]
)


def _describe(port: NodeArg) -> Any:
    """Gives None for a type that the protocol lacks."""
    dtype = numpy_dtype(port._levels[0])
    shape = [size if isinstance(size, int) else -1 for size in port.shape]
    if dtype is None or dtype not in DATATYPES:
        return None
    return MetadataTensor(name=port.name, datatype=DATATYPES[dtype], shape=shape)


class Model(MLModel):  # type: ignore[misc, unused-ignore]
    def open(self, path: str, arguments: Any) -> None:
        options = SessionOptions()
        options.intra_op_num_threads = arguments.threads or 0
        session = InferenceSession(path, options, [arguments.provider])
        self.inputs = [_describe(port) for port in session.get_inputs()]
        self.outputs = [each for port in session.get_outputs() if (each := _describe(port))]
        if None in self.inputs or not self.outputs:
            raise Fail(f"{path}: the protocol has only tensors of numbers and of text")

        can_batch = all(each.shape[:1] == [-1] for each in self.inputs)
        if arguments.max_batch > 1 and not can_batch:
            print(f"lanner: {self.name} is not batched: a first axis is fixed", file=sys.stderr)
        most = arguments.max_batch if can_batch else 1
        self.batcher = Batcher(session, most, arguments.max_queue, _BATCHED.labels(self.name))
        _QUEUED.labels(self.name).set_function(lambda: len(self.batcher.waiting))

    async def run(self, feeds: Tensors, outputs: list[str]) -> Tensors:
        known = [each.name for each in self.outputs]
        if unknown := [name for name in outputs if name not in known]:
            raise RefusalError(f'the model has no output "{unknown[0]}": it has {known}')
        return await self.batcher.run(feeds, outputs or known)


async def find(plane: Any, name: str, version: str | None) -> Any:
    """Return a context that gives the model, and counts the request in MLServer's metrics.

    The name is looked up first, or each wrong one would add a series to those.
    """
    try:
        await plane.model_ready(name, version or None)
    except MLServerError as error:
        raise RefusalError(str(error), error.status_code) from None
    return plane._infer_contextmanager(name, version or None)
