"""Builds the shared library without its GPU back ends, and measures it stripped."""

import os
import shutil
import sys
import sysconfig

from bench.processes import REPOSITORY, run_step


def library_bytes() -> int:
    folder = REPOSITORY / "build" / "cpu-only"
    # Where the system lacks CMake, the Makefile installs it in this environment.
    cmake = shutil.which("cmake", path=sysconfig.get_path("scripts")) or "cmake"
    options = ["-DCMAKE_BUILD_TYPE=Release", "-DLANNER_GPU=OFF", "-DLANNER_TESTS=OFF"]
    run_step("configure the library", [cmake, "-S", REPOSITORY, "-B", folder, *options])
    target = ["--target", "lanner_shared", "--parallel", str(os.cpu_count() or 1)]
    run_step("build the library", [cmake, "--build", folder, *target])
    (library,) = (path for path in (folder / "lib").glob("liblanner.*") if not path.is_symlink())
    stripped = folder / "stripped-library"
    exports = ["-x"] if sys.platform == "darwin" else []  # There they stay only on request.
    run_step("strip the library", ["strip", *exports, "-o", stripped, library])
    return stripped.stat().st_size
