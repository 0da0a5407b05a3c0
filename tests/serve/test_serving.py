"""`lanner serve`, on the loopback. These run in an environment of their own: `make test-serve`."""

import gzip
import http.client
import json
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from bench.serving import CLIENTS, load, start_server

DIGITS = Path(__file__).parents[2] / "examples" / "digits"
MODELS = {
    "model": "(float[n, m] x) => (float[n, m] y, float[n, 1] s) { y = Neg(x) "
    "a = Constant<value_ints=[1]>() s = ReduceSum(x, a) }",
    "pick": "(int64[n] x) => (float[n] y) { t = Constant<value_floats=[4.0, 5.0]>() "
    "y = Gather(t, x) }",
    "total": "(float[n] x) => (float[1] y) { y = ReduceSum(x) }",
    "echo": "(string[n] x) => (string[n] y) { y = Identity(x) }",
    "halves": "(float16[n] x) => (float16[n] y) { y = Neg(x) }",
    "slow": "(int64 x) => (float y) { z = Constant<value_float=0.0>() y = Loop(x, , z) <body = b "
    "(int64 i, bool c, float v) => (bool d, float w) { d = Identity(c) w = Cos(v) }> }",
}


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name, graph in MODELS.items():
        (folder / f"{name}.onnxtxt").write_text(
            f'<ir_version: 10, opset_import: ["": 21]> g {graph}'
        )
    return {name: folder / f"{name}.onnxtxt" for name in MODELS}


@pytest.fixture(scope="module")
def server(paths):
    with start_server(
        *paths.values(), DIGITS / "digits.onnx", "--max-batch", 16, "--max-body", 10**5
    ) as running:
        yield running


def infer(server, protocol, model, binary=True, **feeds):
    module = getattr(tritonclient, protocol)
    inputs = []
    for name, array in feeds.items():
        inputs.append(module.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype)))
        inputs[-1].set_data_from_numpy(array, **({} if binary else {"binary_data": False}))
    outputs = None if binary else [module.InferRequestedOutput("y", binary_data=False)]
    with module.InferenceServerClient(getattr(server, protocol)) as client:
        return client.infer(model, inputs, outputs=outputs).as_numpy(
            "probabilities" if model == "digits" else "y"
        )


def request(server, method, path, body=None, **headers):
    connection = http.client.HTTPConnection(server.http)
    body = json.dumps(body) if isinstance(body, dict) else body
    connection.request(
        method, path, body, {key.replace("_", "-"): value for key, value in headers.items()}
    )
    reply = connection.getresponse()
    return reply.status, reply.read().decode()


def metric(server, name):
    lines = request(server, "GET", "/metrics")[1].splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(name))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize(("protocol", "binary"), [("grpc", True), ("http", True), ("http", False)])
def test_right_answers(server, protocol, binary):
    x = np.float32([[1, -2.5, 1e-30]])
    assert infer(server, protocol, "model", binary, x=x).tolist() == (-x).tolist()
    texts = infer(server, protocol, "echo", binary, x=np.array(["é", ""], object))
    assert [each.decode() if binary else each for each in texts] == ["é", ""]
    if binary:
        assert infer(server, protocol, "halves", x=np.float16([3])).tolist() == [-3]
        assert infer(server, protocol, "digits", image=np.load(DIGITS / "sample.npy")).argmax() == 7


def test_health_metadata_and_metrics(server):
    assert server.http.startswith("127.0.0.1:") and server.grpc.startswith("127.0.0.1:")
    with tritonclient.grpc.InferenceServerClient(server.grpc) as client:
        assert (
            client.is_server_live() and client.is_server_ready() and client.is_model_ready("pick")
        )
        assert list(client.get_model_metadata("model").outputs[1].shape) == [-1, 1]
        with pytest.raises(InferenceServerException, match="UNIMPLEMENTED"):
            client.unload_model("pick")
    with tritonclient.http.InferenceServerClient(server.http) as client:
        assert (
            client.is_server_live() and client.is_server_ready() and client.is_model_ready("pick")
        )
        assert client.get_server_metadata()["name"] == "lanner"
        (port,) = client.get_model_metadata("pick")["inputs"]
        assert (port["name"], port["datatype"], port["shape"]) == ("x", "INT64", [-1])
    assert request(server, "POST", "/v2/repository/models/pick/unload")[0] == 404
    before = metric(server, "model_infer_request_success_total")
    infer(server, "grpc", "pick", x=np.int64([1]))
    assert metric(server, "model_infer_request_success_total") == before + 1


def pick(**changes):
    return {"inputs": [{"name": "x", "datatype": "INT64", "shape": [1], "data": [1]} | changes]}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("{", "not JSON"),
        ("[]", "JSON object"),
        ({}, 'needs \\"x\\"'),
        ({"inputs": [3]}, "list of objects"),
        ({"inputs": 2 * pick()["inputs"]}, "twice"),
        (pick(name="z"), "z"),
        (pick(datatype="FP32"), "takes int64"),
        (pick(datatype="INT3"), "must be one of"),
        (pick(shape=[2]), "1 elements"),
        (pick(shape=[-1]), "list of sizes"),
        (pick(shape=[1, 1]), "takes rank 1"),
        (pick(data=[0.5]), "holds 0.5"),
        (pick(data=["1"]), "holds 1"),
        (pick(data=[2**63]), "no tensor of INT64"),
        (pick(data=None), "no list"),
        (pick(data=[7]), "Gather"),
        (pick(parameters={"binary_data_size": 8}), "0 are left"),
        (pick() | {"outputs": [{"name": "q"}]}, "no output"),
    ],
)
def test_a_bad_request_is_told_why(server, body, message):
    status, text = request(server, "POST", "/v2/models/pick/infer", body)
    assert status == 400
    assert message in text


def test_refusals_over_both_protocols(server):
    assert request(server, "POST", "/v2/models/absent/infer", pick())[0] == 404
    assert "absent" not in request(server, "GET", "/metrics")[1]
    for model, x, message in [
        ("absent", np.int64([1]), "NOT_FOUND"),
        ("pick", np.float32([1]), "INVALID_ARGUMENT.*takes int64"),
        ("pick", np.zeros(20000, np.int64), "RESOURCE_EXHAUSTED"),
    ]:
        with pytest.raises(InferenceServerException, match=message):
            infer(server, "grpc", model, x=x)


def test_an_oversized_body_is_refused_before_it_is_sent(server):
    path = "/v2/models/pick/infer"
    assert request(server, "POST", path, Content_Length=str(10**12))[0] == 413
    assert request(server, "POST", path, iter([b" " * 60000] * 2))[0] == 413
    assert (
        request(server, "POST", path, gzip.compress(b" " * 10**7), Content_Encoding="gzip")[0]
        == 413
    )
    assert (
        request(
            server,
            "POST",
            path,
            gzip.compress(json.dumps(pick()).encode()),
            Content_Encoding="gzip",
        )[0]
        == 200
    )


@pytest.mark.parametrize("protocol", ["grpc", "http"])
def test_no_client_gets_anothers_reply(server, protocol):
    arrays = [np.full((1 + at % 2, 500 + at % 3), at + 1, "f4") for at in range(3 * CLIENTS)]
    runs, requests = (f"lanner_batch_requests_{each}" for each in ("count", "sum"))
    before = metric(server, requests) - metric(server, runs)
    assert load(server, protocol, [({"x": x}, "y", -x) for x in arrays], 2).latencies
    assert metric(server, requests) - metric(server, runs) > before  # Some were joined.


def test_a_batch_is_not_spoiled_by_one_request_or_by_a_model_without_rows(server):
    def ask(at):
        assert infer(server, "grpc", "total", x=np.float32([at, 1])).tolist() == [at + 1]
        if at % 3 < 2:
            assert infer(server, "grpc", "pick", x=np.int64([at % 3])).tolist() == [4 + at % 3]
            return
        with pytest.raises(InferenceServerException, match="Gather"):
            infer(server, "grpc", "pick", x=np.int64([9]))

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(ask, range(300)))


def test_a_full_queue_refuses_and_a_signal_finishes_what_was_accepted(paths):
    def body(count):
        return {"inputs": [{"name": "x", "datatype": "INT64", "shape": [], "data": [count]}]}

    path = "/v2/models/slow/infer"
    with start_server(paths["slow"], "--max-queue", 2) as server, ThreadPoolExecutor(3) as pool:
        first = pool.submit(request, server, "POST", path, body(30_000_000))
        wait_until(lambda: metric(server, "lanner_batch_requests_count") == 1)
        second = pool.submit(request, server, "POST", path, body(1))
        third = pool.submit(infer, server, "grpc", "slow", x=np.array(1))
        wait_until(lambda: metric(server, "lanner_queued_requests") == 2)
        assert request(server, "POST", path, body(1))[0] == 429
        with pytest.raises(InferenceServerException, match="queue is full"):
            infer(server, "grpc", "slow", x=np.array(1))

        server.process.send_signal(signal.SIGTERM)
        assert (first.result()[0], second.result()[0], third.result().item()) == (200, 200, 1)
        assert server.process.wait(60) == 0
        host, port = server.http.split(":")
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection((host, int(port)))
