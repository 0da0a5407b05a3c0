"""Each way to install with pip gives a working package and command, in a new environment."""

import sys
import zipfile

import pytest

pytestmark = pytest.mark.slow

CLASSIFY = """
import importlib.metadata, sys, lanner, numpy
assert lanner.__file__.startswith(sys.prefix)
assert lanner.__version__ == importlib.metadata.version("lanner")
(scores,) = lanner.InferenceSession(sys.argv[1]).run(None, {"image": numpy.load(sys.argv[2])})
print(scores.argmax())
"""


@pytest.fixture
def try_install(run, digit, tmp_path):
    def install_and_use(source):
        python = tmp_path / "environment/bin/python"
        pip = [sys.executable, "-m", "pip", "--python", python]
        run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "environment")
        run(*pip, "install", source)
        installed = run(*pip, "list", "--format=freeze").split()
        assert [line.split("==")[0] for line in installed] == ["lanner", "numpy"]
        assert run(python, "-c", CLASSIFY, *digit) == "7\n"
        assert "class 7" in run(python.with_name("lanner"), "run", *digit)

    return install_and_use


@pytest.mark.heavy
def test_checkout(try_install, checkout):
    try_install(checkout)


@pytest.mark.heavy
def test_git_url(try_install, checkout):
    try_install(f"git+{checkout.as_uri()}")


def test_wheel_and_its_alias(try_install, run, checkout, tmp_path):
    # This makes the wheel from a source distribution, so that must be complete too.
    run(sys.executable, "-m", "build", "--outdir", tmp_path, checkout)
    (wheel,) = tmp_path.glob("lanner-*-cp311-abi3-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {"lanner/py.typed", "lanner/_native.abi3.so"} <= set(names)
    assert all(name.startswith(("lanner/", "lanner-")) for name in names)
    try_install(wheel)

    python = tmp_path / "environment/bin/python"
    version = "import onnxruntime, importlib.metadata as m; print(m.version('onnxruntime'))"
    assert run(python, "-m", "lanner.as_onnxruntime", "python", "-c", version) == "1.32.0+lanner\n"
    pip = [sys.executable, "-m", "pip", "--python", python]
    run(*pip, "install", checkout / "python" / "alias")
    assert "already satisfied" in run(*pip, "install", "--no-index", "onnxruntime>=1.24.2,<2")
    assert run(python, "-c", version) == "1.32.0+lanner\n"
    assert "--max-batch" in run(python.with_name("lanner"), "serve", "--help", LANNER_PYTHON="")
