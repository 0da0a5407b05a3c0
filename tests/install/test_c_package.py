"""What `cmake --install` gives a C programmer."""

import re
import shlex
import shutil

import pytest

import lanner


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


@pytest.fixture(scope="module")
def libraries(prefix, settings):
    return prefix / settings["CMAKE_INSTALL_LIBDIR"]


def test_the_command(run, prefix, digit):
    assert "class 7" in run(prefix / "bin/lanner", "run", *digit)


def test_find_package(run, prefix, settings, checkout, digit, tmp_path):
    cmake = settings["CMAKE_COMMAND"]
    run(cmake, "-S", checkout / "examples/c", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run(cmake, "--build", tmp_path)
    for program, is_shared in [("classify", True), ("classify_static", False)]:
        assert run(tmp_path / program, *digit).startswith("class 7,")
        assert (b"liblanner.so" in (tmp_path / program).read_bytes()) == is_shared
    assert run(tmp_path / "own_operator").split() == ["-1"] * 3 + ["-2"] * 3
    lines = run(tmp_path / "build_network").splitlines()
    assert "Conv" in "".join(lines)
    assert lines[-3:] == [
        "The scores have the shape [batch, 2]",
        "image 0: vertical 0.98, horizontal 0.02",
        "image 1: vertical 0.02, horizontal 0.98",
    ]


@needs("pkg-config")
@pytest.mark.parametrize("is_static", [False, True])
def test_pkg_config(run, libraries, settings, checkout, digit, tmp_path, is_static):
    def ask(*options):
        path = libraries / "pkgconfig"
        return shlex.split(run("pkg-config", *options, "lanner", PKG_CONFIG_PATH=path))

    assert ask("--modversion") == [lanner.__version__]
    flags = ask("--cflags", "--libs")
    if is_static:
        flags = ["-static", *ask("--cflags", "--libs", "--static")]
    program = tmp_path / "classify"
    run(settings["CMAKE_C_COMPILER"], checkout / "examples/c/classify.c", *flags, "-o", program)
    assert run(program, *digit, LD_LIBRARY_PATH=libraries).startswith("class 7,")


@pytest.mark.parametrize(("library", "table"), [("liblanner.so", "-D"), ("liblanner.a", "-g")])
def test_exports_are_the_headers_functions(run, prefix, libraries, settings, library, table):
    headers = "".join(path.read_text() for path in (prefix / "include/lanner").iterdir())
    declared = set(re.findall(r"^LNR_API [^(]*\b(\w+)\(", headers, re.M))
    declared.remove("lnr_plugin_entry")  # A plug-in defines that.
    listing = run(settings["CMAKE_NM"], table, "--defined-only", libraries / library)
    assert "lnr_session_run" in declared
    assert set(re.findall(r"^\w+ \w (\S+)$", listing, re.M)) == declared


def test_the_library_never_prints_exits_or_aborts(run, libraries, settings):
    listing = run(settings["CMAKE_NM"], "--undefined-only", libraries / "liblanner.a")
    used = set(listing.split())
    assert "memcpy" in used
    printing = {"printf", "__printf_chk", "puts", "putchar", "perror", "stdout", "stderr"}
    assert not used & {*printing, "exit", "_exit", "_Exit", "abort", "__assert_fail"}


@pytest.mark.parametrize(
    ("compiler", "standard", "file"),
    [("cc", "c99", "main.c"), pytest.param("c++", "c++11", "main.cpp", marks=needs("c++"))],
)
def test_each_header_stands_alone(run, prefix, libraries, tmp_path, compiler, standard, file):
    flags = [f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{prefix}/include"]
    for header, function in [
        ("lanner.h", "lnr_session_free"),
        ("graph.h", "lnr_graph_free"),
        ("operator.h", "lnr_options_free"),
    ]:
        source = tmp_path / file
        source.write_text(f"#include <lanner/{header}>\nint main(void) {{ {function}(NULL); }}\n")
        run(compiler, *flags, source, f"-L{libraries}", "-llanner", "-o", tmp_path / "main")
        run(tmp_path / "main", LD_LIBRARY_PATH=libraries)
