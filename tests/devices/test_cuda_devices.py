"""Finding CUDA and MUSA devices, choosing where their code comes from, and their selftests."""

import json
import shutil

import numpy as np
import onnx
import pytest

from tests import support
from tests.devices import doubled

HAS_PTX = bool(doubled.built_in_programs())
NEEDS_NVRTC = "it needs NVRTC, from the CUDA toolkit or pip's nvidia-cuda-nvrtc"


@pytest.fixture
def run(tmp_path):
    """A function that runs a small model on CUDA, and gives the result and the calls."""
    model, log = tmp_path / "model.onnx", tmp_path / "log"
    graph = "(float[5, 24] x) => (float[5, 24] y) { y = MatMul(x, weights) }"
    onnx.save(support.build(graph, weights=np.eye(24, dtype=np.float32)), model)

    def run_model(*words, **settings):
        log.write_text("")
        result = doubled.lanner("run", model, "--device=cuda", *words, DOUBLE_LOG=log, **settings)
        return result, doubled.read_log(log)

    return run_model


SELFTESTS = {
    "nvrtc": ("cuda", {"DOUBLE_NO_PTX": 1}),
    "mtrtc": ("musa", {}),
    **({"driver alone": ("cuda", {"libraries": []})} if HAS_PTX else {}),
}


@pytest.mark.parametrize(("device", "settings"), SELFTESTS.values(), ids=SELFTESTS)
def test_selftest(device, settings):
    result = doubled.lanner("selftest", "--device", device, "--json", **settings)
    assert result.stdout, result.stderr
    report = json.loads(result.stdout)
    assert report["failures"][:5] == []
    assert {row["verdict"] for row in report["operators"]} == {"ok"}
    assert result.returncode == 0, result.stderr


def test_each_device_is_listed():
    listed = doubled.lanner("devices", DOUBLE_DEVICES=2, DOUBLE_RELEASE=13020).stdout
    for words in ("cuda:1", "Test double 1 of a CUDA GPU", "CUDA 13.2", "musa:1", "of a MUSA GPU"):
        assert words in listed


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"DOUBLE_DEVICES": 0}, "the driver finds no GPU"),
        ({"DOUBLE_RELEASE": 11080}, "too old: it is for CUDA 11.8, and Lanner needs 12.0"),
        ({"DOUBLE_FAIL": "cuInit 803"}, "starting the driver failed: system has unsupported"),
        ({"DOUBLE_FAIL": "cuInit 34"}, "starting the driver failed with the driver's error 34"),
        ({"DOUBLE_FAIL": "cuDeviceGetCount 999"}, "counting the GPUs failed: unknown error"),
        ({"DOUBLE_FAIL": "cuDeviceGetAttribute 999 2"}, "reading a GPU failed: unknown error"),
    ],
)
def test_a_missing_device_says_why(run, settings, reason):
    assert reason in doubled.lanner("devices", **settings).stdout
    result, _ = run(**settings)
    assert result.returncode > 0
    assert reason in result.stderr


def test_a_driver_that_is_broken_or_old_says_so(tmp_path):
    doubled.environment()
    shutil.copy(doubled.DOUBLES / "compiler/libmtrtc.so", tmp_path / "libcuda.so.1")
    for name in ("libmusa.so.1", "libmusa.so"):
        (tmp_path / name).touch()
    listed = doubled.lanner("devices", LD_LIBRARY_PATH=tmp_path).stdout
    assert "NVIDIA's driver is too old: it has no function cuInit" in listed
    assert "Moore Threads' driver is not installed" in listed


def test_musa_needs_its_compiler(tmp_path):
    (tmp_path / "libmtrtc.so").touch()
    listed = doubled.lanner("devices", libraries=[tmp_path]).stdout
    assert "it needs MTRTC, from the MUSA SDK 5.1 or later" in listed


def test_built_in_ptx_spares_the_compiler(run):
    result, counts = run()
    assert result.returncode == 0, result.stderr
    source = "built-in" if HAS_PTX else "compiled"
    assert counts["cuModuleLoadData"] == counts[f"cuModuleLoadData {source}"] > 0


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"DOUBLE_RELEASE": 12000}, "the driver is for CUDA 12.0, and Lanner was built with"),
        ({"DOUBLE_CAPABILITY": 37}, "the GPU is sm_37, and Lanner was built for"),
        ({"DOUBLE_NO_PTX": 1}, ".cl as f32"),
    ],
)
def test_ptx_that_will_not_load_needs_nvrtc(run, settings, reason):
    result, _ = run(libraries=[], **settings)
    assert result.returncode > 0
    assert (reason if HAS_PTX else "Lanner was built without nvcc") in result.stderr
    assert NEEDS_NVRTC in result.stderr


@pytest.mark.parametrize(
    ("capability", "target", "product"),
    [(90, "sm_90", "CUBIN"), (87, "compute_86", "PTX"), (120, "compute_100", "PTX")],
)
def test_nvrtc_makes_machine_code_for_the_gpus_that_it_knows(run, capability, target, product):
    result, counts = run(DOUBLE_RELEASE=12000, DOUBLE_CAPABILITY=capability)
    assert result.returncode == 0, result.stderr
    assert counts[f"nvrtcCompileProgram {target}"] == counts[f"nvrtcGet{product}"] > 0


def test_a_gpu_that_is_too_old_for_nvrtc_gets_its_complaint(run):
    result, _ = run(DOUBLE_CAPABILITY=37)
    assert "NVRTC could not compile it for sm_37 (error 5): invalid value" in result.stderr


@pytest.mark.parametrize(
    ("variable", "folder"),
    [("CUDA_HOME", "lib64"), ("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib")],
)
def test_nvrtc_is_found_in_the_toolkit_and_in_pips_folders(run, tmp_path, variable, folder):
    doubled.environment()
    root = tmp_path / "an [odd] name"
    (root / folder).mkdir(parents=True)
    shutil.copy(doubled.DOUBLES / "compiler/libnvrtc.so.12", root / folder)
    # The system looks here first, and must not go on to a real one.
    (tmp_path / "libnvrtc.so.12").touch()
    settings = {"DOUBLE_RELEASE": 12000, "LANNER_CUDA_PATH": "", "VIRTUAL_ENV": "", variable: root}
    result, counts = run(libraries=[tmp_path], **settings)
    assert result.returncode == 0, result.stderr
    assert counts["nvrtcCompileProgram"] > 0


def test_a_cache_spares_the_compiler_until_the_driver_refuses_it(run, tmp_path):
    compiles = []
    for capability in (90, 90, 80):
        cache = f"--cache={tmp_path / 'cache'}"
        result, counts = run(cache, DOUBLE_NO_PTX=1, DOUBLE_CAPABILITY=capability)
        assert result.returncode == 0, result.stderr
        compiles.append(counts["nvrtcCompileProgram"])
    assert compiles[0] == compiles[2] > compiles[1] == 0
