"""Puts the servers together, and runs them until a signal."""

import asyncio
import contextlib
import functools
import logging
import re
import signal
import socket
from collections.abc import Iterator
from typing import Any

import grpc
import uvicorn
from mlserver import ModelSettings, Settings
from mlserver.grpc.dataplane_pb2_grpc import add_GRPCInferenceServiceServicer_to_server
from mlserver.handlers import DataPlane
from mlserver.registry import MultiModelRegistry
from mlserver.rest.app import create_app
from starlette_exporter import handle_metrics

from lanner import _native
from lanner._serve import rest
from lanner._serve.model import Model
from lanner._serve.rpc import Servicer

# The others load code from the current folder, unload models, or stream.
_KEPT_ROUTES = re.compile(r"/v2(/health/\w+|/models/{\w+}(/versions/{\w+})?(/ready)?)?")

_GRACE_SECONDS = 600  # For what was accepted before a signal.


class _HttpServer(uvicorn.Server):  # type: ignore[misc, unused-ignore]
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """One handler stops both servers."""
        yield


async def _load(arguments: Any) -> Any:
    registry = MultiModelRegistry()
    for name, path in arguments.models.items():
        settings = ModelSettings(name=name, implementation=Model, platform="onnx", _env_file=None)
        (await registry.load(settings)).open(path, arguments)
    return registry


def _make_app(settings: Any, plane: Any, max_body: int) -> Any:
    app = create_app(settings, plane, None)
    app.router.routes[:] = [each for each in app.routes if _KEPT_ROUTES.fullmatch(each.path)]
    infer = functools.partial(rest.infer, plane, max_body)
    for model in ("/v2/models/{model_name}", "/v2/models/{model_name}/versions/{model_version}"):
        app.add_route(f"{model}/infer", infer, ["POST"])
    app.add_route("/metrics", handle_metrics)
    return app


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Connections inherit it.
    return listener


async def serve(arguments: Any) -> None:
    logging.getLogger("mlserver").setLevel(logging.CRITICAL)  # It logs each wrong name at length.
    settings = Settings(
        server_name="lanner",
        server_version=_native.VERSION,
        extensions=["binary_tensor_data"],
        debug=False,
        gzip_enabled=False,
        tracing_server=None,
        _env_file=None,
    )
    plane = DataPlane(settings, await _load(arguments))
    host = f"[{arguments.host}]" if ":" in arguments.host else arguments.host

    listener = _listen(arguments.host, arguments.http_port)
    app = _make_app(settings, plane, arguments.max_body)
    http = _HttpServer(
        uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_GRACE_SECONDS)
    )
    # By default a second server could share the port, and get half of the requests.
    longest = min(arguments.max_body, 2**31 - 1)
    rpc = grpc.aio.server(
        options=[("grpc.max_receive_message_length", longest), ("grpc.so_reuseport", 0)]
    )
    add_GRPCInferenceServiceServicer_to_server(Servicer(plane), rpc)
    try:
        rpc_port = rpc.add_insecure_port(f"{host}:{arguments.grpc_port}")
    except RuntimeError as error:
        raise OSError(f"cannot listen on {host}:{arguments.grpc_port}") from error

    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    await rpc.start()
    serving = asyncio.create_task(http.serve([listener]))
    addresses = f"http://{host}:{listener.getsockname()[1]} and gRPC {host}:{rpc_port}"
    print(f"Serving {', '.join(arguments.models)} on {addresses}", flush=True)

    await stopping.wait()
    http.should_exit = True
    await asyncio.gather(serving, rpc.stop(_GRACE_SECONDS))
