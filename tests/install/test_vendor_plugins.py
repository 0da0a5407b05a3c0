"""The plug-ins for vendors' SDKs. Kunlun's runs against a double, which tests Lanner's side."""

import json
import re
import subprocess
import sys

import pytest

# The seeded graphs, in a process of their own, since a plug-in stays for good.
RACE = """
from tests.differential import race
agreed, reports = race.race(range(300), race.on_device)
assert agreed >= 295 and not reports, reports[:1]
"""

HEAD = '<ir_version: 10, opset_import: ["": 22]> m '


@pytest.fixture(scope="module")
def plugin(run, settings, checkout, tmp_path_factory):
    folder, cmake = tmp_path_factory.mktemp("kunlun"), settings["CMAKE_COMMAND"]
    run(cmake, "-S", checkout / "tests/devices/doubles/kunlun", "-B", folder / "double")
    run(cmake, "--build", folder / "double", "--parallel", "2")
    run(cmake, "--install", folder / "double", "--prefix", folder / "sdk")
    flags = [f"-DXRE_HOME={folder / 'sdk'}", "-DCMAKE_C_FLAGS=-Werror", "-DCMAKE_CXX_FLAGS=-Werror"]
    run(cmake, "-S", checkout / "plugins/kunlun", "-B", folder / "build", *flags)
    run(cmake, "--build", folder / "build", "--parallel", "2")
    return folder / "build/liblanner_kunlun.so"


@pytest.fixture
def lanner(build, plugin, tmp_path):
    """Run a command on the double, with a model if one is given."""

    def start(command, graph=None, *words, fails=""):
        if graph:
            (tmp_path / "m.onnxtxt").write_text(HEAD + graph)
        words = [*([tmp_path / "m.onnxtxt"] if graph else []), *words, "--plugin", plugin]
        device = (
            [] if command == "devices" else ["--device", "kunlun", "--device-option=testing=on"]
        )
        return subprocess.run(
            [build / "bin/lanner", command, *words, *device],
            env={"KUNLUN_DOUBLE_FAILS": fails},
            capture_output=True,
            text=True,
        )

    return start


def test_selftest_passes_and_reaches_every_operator(lanner):
    done = lanner("selftest")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "untested" not in done.stdout
    passed = set(re.findall(r"^(\S+) +ok", done.stdout, re.M))
    assert passed >= {"lanner.Conv", "lanner.Copy", "Gather", "Resize", "Where", "Atanh", "PRelu"}


def test_seeded_graphs_agree_with_the_reference(run, plugin, build, checkout):
    paths = f"{build / 'python'}:{checkout}"
    chosen = {"LANNER_PLUGINS": plugin, "LANNER_TEST_DEVICE": "kunlun", "PYTHONPATH": paths}
    run(sys.executable, "-c", RACE, **chosen)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("xpu_device_count", "kunlun: xpu_device_count gave"),
        ("xpu_set_device", "xpu_set_device gave"),
        ("xpu_stream_create", "xpu_stream_create gave"),
        ("create_context", "create_context failed"),
        ("xpu_malloc", "xpu_malloc gave"),
        ("xpu_memcpy", "xpu_memcpy gave"),
        ("xpu_wait", "xpu_wait gave"),
        ("softmax", "(Softmax): kunlun:0: XDNN's softmax gave RUNTIME_ERROR"),
    ],
)
def test_a_failed_call_is_named(lanner, function, message):
    done = lanner("run", "(float[3, 50] x) => (y) { y = Softmax(x) }", fails=function)
    assert done.returncode == 1
    assert message in done.stderr


@pytest.mark.parametrize(("operator", "casts"), [("Sin", 0), ("Sinh", 2)])
def test_halves_are_widened_for_a_call_that_the_library_lacks(lanner, operator, casts):
    done = lanner("profile", f"(float16[500] x) => (y) {{ y = {operator}(x) }}", "--no-fallback")
    assert done.returncode == 0, done.stderr
    assert len(re.findall(r" Cast +\S+ .*kunlun|kunlun.* Cast ", done.stdout)) == casts


@pytest.mark.parametrize(
    ("graph", "reason"),
    [
        ("(float[9, 90] x, int64[2] i) => (y) { y = Gather(x, i) }", "cannot be checked at load"),
        (
            '(float[9, 90] x) => (y) <float[2] s = {1, 2}> { y = Resize<mode = "linear">(x, , s) }',
            "no such call",
        ),
        ("(double[900] x) => (y) { y = Sin(x) }", "only on float32 and float16"),
    ],
)
def test_what_is_not_documented_is_left_to_the_cpu(lanner, graph, reason):
    assert reason in lanner("run", graph, "--no-fallback").stderr
    assert lanner("run", graph).returncode == 0


def test_devices_says_which_plug_in_is_missing(lanner):
    report = json.loads(lanner("devices", None, "kunlun", "cambricon", "--json").stdout)
    assert [device["name"] for device in report["devices"]] == ["kunlun:0"]
    (absent,) = report["not_listed"]
    assert absent["backend"] == "cambricon"
    assert "CNRT and CNNL (NEUWARE_HOME)" in absent["reason"]


@pytest.mark.parametrize(
    ("version", "message"),
    [(None, "CNRT and CNNL were not found"), ("2\n#define CNNL_MINOR 1", "CNNL 2.1 is not supp")],
)
def test_cambricon_needs_its_sdk(settings, checkout, tmp_path, version, message):
    (tmp_path / "cnnl.h").write_text(f"#define CNNL_MAJOR {version}\n")
    found = [f"-DCNNL_INCLUDE_DIR={tmp_path}", "-DCNNL_LIBRARY=cnnl"]
    found.append(f"-DCNRT_LIBRARY={'cnrt' if version else ''}")
    source = checkout / "plugins/cambricon"
    words = [settings["CMAKE_COMMAND"], "-S", source, "-B", tmp_path / "build", *found]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode != 0
    assert message in done.stderr
