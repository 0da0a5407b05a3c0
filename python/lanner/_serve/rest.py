"""Inference over REST, with the extension for binary tensors that Triton's clients use."""

import zlib
from typing import Any

import orjson
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from lanner._serve.batching import Tensors
from lanner._serve.model import find
from lanner._serve.tensors import DATATYPES, RefusalError, decode, to_raw

_JSON_LENGTH = "Inference-Header-Content-Length"
_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32


async def infer(plane: Any, max_body: int, request: Request) -> Response:
    name = request.path_params["model_name"]
    try:
        async with await find(plane, name, request.path_params.get("model_version")) as model:
            model.batcher.check_room()
            header, raw = _split(request, await _read_body(request, max_body))
            wanted = _items(header, "outputs")
            results = await model.run(_feeds(header, raw), [each["name"] for each in wanted])
            return _reply(name, header, wanted, results)
    except RefusalError as refusal:
        body = orjson.dumps({"error": str(refusal).encode(errors="replace").decode()})
        return Response(body, refusal.status, media_type="application/json")
    except ClientDisconnect:
        return Response(status_code=400)


async def _read_body(request: Request, most: int) -> bytes:
    too_long = RefusalError(f"the request is longer than {most} bytes", 413)
    if int(request.headers.get("Content-Length", 0)) > most:
        raise too_long
    parts, size = [], 0
    async for part in request.stream():
        parts.append(part)
        if (size := size + len(part)) > most:
            raise too_long
    body = b"".join(parts)
    if request.headers.get("Content-Encoding") in ("gzip", "deflate"):
        try:
            body = zlib.decompressobj(_ZLIB_OR_GZIP).decompress(body, most + 1)
        except zlib.error as error:
            raise RefusalError(f"the request cannot be decompressed: {error}") from None
    if len(body) > most:
        raise too_long
    return body


def _split(request: Request, body: bytes) -> tuple[dict[str, Any], memoryview]:
    try:
        end = int(request.headers.get(_JSON_LENGTH, len(body)))
        header = orjson.loads(memoryview(body)[:end])
    except ValueError as error:
        raise RefusalError(f"the request is not JSON: {error}") from None
    if not isinstance(header, dict):
        raise RefusalError('the request must be a JSON object, with "inputs"')
    return header, memoryview(body)[end:]


def _items(header: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = header.get(key) or []
    if not isinstance(items, list) or not all(
        isinstance(each, dict) and isinstance(each.get("name"), str) for each in items
    ):
        raise RefusalError(f'"{key}" must be a list of objects, each with a "name"')
    return items


def _parameter(owner: dict[str, Any], key: str) -> Any:
    parameters = owner.get("parameters")
    return parameters.get(key) if isinstance(parameters, dict) else None


def _feeds(header: dict[str, Any], raw: memoryview) -> Tensors:
    feeds = {}
    for each in _items(header, "inputs"):
        name, elements, size = each["name"], each.get("data"), _parameter(each, "binary_data_size")
        if size is not None:
            if not isinstance(size, int) or not 0 <= size <= len(raw):
                raise RefusalError(f'input "{name}" takes {size} bytes, but {len(raw)} are left')
            elements, raw = raw[:size], raw[size:]
        if name in feeds:
            raise RefusalError(f'input "{name}" is given twice')
        feeds[name] = decode(name, each.get("datatype"), each.get("shape"), elements)
    return feeds


def _reply(name: str, header: dict[str, Any], wanted: list[Any], results: Tensors) -> Response:
    choices = {each["name"]: _parameter(each, "binary_data") for each in wanted}
    outputs, raws = [], []
    for output, array in results.items():
        item: dict[str, Any] = {
            "name": output,
            "datatype": DATATYPES[array.dtype],
            "shape": array.shape,
        }
        choice = choices.get(output)
        if _parameter(header, "binary_data_output") if choice is None else choice:
            raws.append(to_raw(array))
            item["parameters"] = {"binary_data_size": len(raws[-1])}
        elif array.dtype.kind == "O":
            item["data"] = [each.encode(errors="replace").decode() for each in array.flat]
        else:
            item["data"] = array.ravel()
        outputs.append(item)
    reply = {"model_name": name, "outputs": outputs} | (
        {"id": header["id"]} if "id" in header else {}
    )
    text = orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)
    if not raws:
        return Response(text, media_type="application/json")
    headers = {_JSON_LENGTH: str(len(text))}
    return Response(b"".join([text, *raws]), headers=headers, media_type="application/octet-stream")
