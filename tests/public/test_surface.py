"""Holds the public names to the committed list, so that no break or addition goes unseen."""

import os
from pathlib import Path

from tests import support
from tests.public.surface import surface


def test_the_public_names_are_the_listed_ones():
    support.require("LANNER_BUILD" in os.environ, "the shared library is in a build folder")
    listed = set(Path(__file__).with_name("surface.txt").read_text("utf-8").splitlines())
    found = set(surface())
    assert not listed - found, "programs may rely on these, so they must stay"
    assert not found - listed, "these would have to be kept for good: list them, or hide them"
