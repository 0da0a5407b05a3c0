"""Runs Lanner on the doubles of the GPU drivers. doubles/double.h lists their settings."""

import functools
import os
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests import support

BUILD = support.COMMAND.parents[1]
DOUBLES = BUILD / "doubles"


def built_in_programs():
    """The programs that the build holds as PTX, as "<file>.<word>.<word>"."""
    listing = BUILD / "ptx/programs.txt"
    return list(filter(None, listing.read_text().split(";"))) if listing.exists() else []


def environment(libraries=("compiler",), **settings):
    """For a process that finds the drivers' doubles, and those in the folders `libraries`."""
    support.require(
        DOUBLES.exists(), "the doubles were not built, for lack of CUDA's or OpenCL's headers"
    )
    folders = ":".join(str(DOUBLES / folder) for folder in ("driver", *libraries))
    # Modules last until the process ends, and PoCL leaks.
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"
    found = {"LD_LIBRARY_PATH": folders, "LANNER_CUDA_PATH": folders, "ASAN_OPTIONS": sanitizer}
    return os.environ | found | {name: str(value) for name, value in settings.items()}


def lanner(*words, **settings):
    """Run the command."""
    words = [support.COMMAND, *words]
    return subprocess.run(words, env=environment(**settings), capture_output=True, text=True)


def in_own_process(**settings):
    """Make a test run in a new process, since a driver is opened once and for good."""

    def decorate(test):
        @functools.wraps(test)
        def run(**arguments):
            if "DOUBLE_LOG" in os.environ:
                return test(**arguments)
            name = os.environ["PYTEST_CURRENT_TEST"].removesuffix(" (call)")
            words = [sys.executable, "-m", "pytest", "-q", "-s", "-p", "no:cacheprovider", name]
            with TemporaryDirectory() as folder:
                doubled = environment(DOUBLE_LOG=Path(folder, "log"), **settings)
                result = subprocess.run(words, env=doubled, capture_output=True, text=True)
            assert result.returncode == 0, result.stdout + result.stderr

        return run

    return decorate


def read_log(path, start=0):
    """Count the calls by their names, and again by a name and the word after it."""
    counts = Counter()
    for line in Path(path).read_text()[start:].splitlines():
        name, *note = line.split()
        counts.update([name, f"{name} {note[0]}"] if note else [name])
    return counts


@contextmanager
def calls():
    """In a test's own process: gives what `read_log` says of the block, once that has ended."""
    log = Path(os.environ["DOUBLE_LOG"])
    log.touch()
    start, counts = log.stat().st_size, Counter()
    try:
        yield counts
    finally:
        counts.update(read_log(log, start))
