"""Inference over gRPC. Tensors go straight between the message's bytes and arrays."""

from typing import Any

import grpc
from mlserver.grpc import dataplane_pb2, dataplane_pb2_grpc
from mlserver.grpc.servicers import InferenceServicer

from lanner._serve.batching import Tensors
from lanner._serve.model import find
from lanner._serve.tensors import DATATYPES, RefusalError, decode, to_raw

_CODES = {
    400: grpc.StatusCode.INVALID_ARGUMENT,
    404: grpc.StatusCode.NOT_FOUND,
    429: grpc.StatusCode.RESOURCE_EXHAUSTED,
}


class Servicer(dataplane_pb2_grpc.GRPCInferenceServiceServicer):  # type: ignore[misc, unused-ignore]
    """It has MLServer's methods for health and metadata, but none that loads or unloads a model."""

    def __init__(self, plane: Any) -> None:
        self._plane = plane
        theirs = InferenceServicer(plane, None)
        for method in (
            "ServerLive",
            "ServerReady",
            "ServerMetadata",
            "ModelReady",
            "ModelMetadata",
        ):
            setattr(self, method, getattr(theirs, method))

    async def ModelInfer(self, request: Any, context: Any) -> Any:
        try:
            async with await find(self._plane, request.model_name, request.model_version) as model:
                results = await model.run(_feeds(request), [each.name for each in request.outputs])
        except RefusalError as refusal:
            await context.abort(_CODES.get(refusal.status, grpc.StatusCode.INTERNAL), str(refusal))
        reply = dataplane_pb2.ModelInferResponse(model_name=request.model_name, id=request.id)
        for name, array in results.items():
            reply.outputs.add(name=name, datatype=DATATYPES[array.dtype], shape=array.shape)
            reply.raw_output_contents.append(to_raw(array))
        return reply


def _feeds(request: Any) -> Tensors:
    raws = request.raw_input_contents
    if raws and len(raws) != len(request.inputs):
        raise RefusalError(f"there are {len(request.inputs)} inputs, but raw bytes for {len(raws)}")
    feeds = {}
    for index, each in enumerate(request.inputs):
        listed = [element for _, values in each.contents.ListFields() for element in values]
        elements = raws[index] if raws else listed
        feeds[each.name] = decode(each.name, each.datatype, list(each.shape), elements)
    return feeds
