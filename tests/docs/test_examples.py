"""Runs the examples in the README and the docs, each page in a folder of its own."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

from tests import support

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

C_PRELUDE = "#include <lanner/graph.h>\n#include <stdio.h>\n#include <stdlib.h>\n"


def blocks(page, language):
    """Return each block, after as many empty lines as make its line numbers the page's."""
    text = page.read_text()
    found = re.finditer(rf"^```{language}\n(.*?)^```", text, re.M | re.S)
    return ["\n" * text.count("\n", 0, match.start(1)) + match[1] for match in found]


def commands(page):
    """Return the words of each `lanner` command, up to a pipe or a redirection."""
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [
        shlex.split(re.split(r" [|>] ", line)[0], comments=True)[1:]
        for line in lines
        if line.startswith("lanner ")
    ]


def pages_with(find):
    return pytest.mark.parametrize("page", [*filter(find, PAGES)], ids=lambda page: page.name)


def run(*words):
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{shlex.join(map(str, words))}\n{done.stderr}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The current folder: it has examples/, and stand-ins for the reader's model and inputs."""
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    model = support.build(
        """(float[batch, 3, 8, 8] image, int64[batch, seq] input_ids)
           => (float[batch, 3, 8, 8] y, int64[batch, seq] z)
           { y = Relu(image) z = Neg(input_ids) }"""
    )
    onnx.save(model, "model.onnx")
    np.save("cat.npy", np.ones((1, 3, 8, 8), np.float32))
    np.save("ids.npy", np.ones((1, 5), np.int64))


@pages_with(lambda page: blocks(page, "python"))
def test_python(page):
    names = {}  # A block may build on those before it.
    for block in blocks(page, "python"):
        exec(compile(block, page, "exec"), names)


@pages_with(commands)
def test_commands(page):
    for words in commands(page):
        if words[0] == "serve":  # It would not end. Its own tests start it.
            continue
        if "opencl" in words:
            support.require_device("opencl")
        is_timed = words[0] in ("bench", "profile") and "--runs" not in words
        run(support.COMMAND, *words, *(["--runs", "1"] if is_timed else []))


@pytest.fixture(scope="module")
def compiler():
    """The start and the end of a command that links a program with the library under test."""
    build = Path(os.environ["LANNER_BUILD"]).absolute()
    cache = dict(re.findall(r"^(\w+):\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.M))
    flags = ["-std=c11", "-Wall", "-Werror", "-Wno-unused", f"-I{ROOT / 'include'}"]
    if cache.get("LANNER_SANITIZE"):
        flags.append(f"-fsanitize={cache['LANNER_SANITIZE']}")
    libraries = [f"-L{build / 'lib'}", f"-Wl,-rpath,{build / 'lib'}", "-llanner", "-lm"]
    return [cache["CMAKE_C_COMPILER"], *flags], libraries


def is_function(block):
    return block.lstrip().startswith("static ")


@pages_with(lambda page: page.name in ("c.md", "graphs.md"))
def test_c(page, compiler):
    """A block is a whole program, or the body of one that may call the functions of c.md."""
    functions = "".join(filter(is_function, blocks(ROOT / "docs" / "c.md", "c")))
    examples = [block for block in blocks(page, "c") if not is_function(block)]
    assert examples
    for block in examples:
        source = f'#line 1 "{page}"\n{block}'
        if "int main(" not in block:
            source = f"{C_PRELUDE}{functions}int main(void) {{\n{source}}}\n"
        Path("example.c").write_text(source)
        start, end = compiler
        run(*start, "example.c", "-o", "example", *end)
        run("./example")
