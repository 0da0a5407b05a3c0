"""The tests here need the device under test, or PoCL for the doubles to run on."""

import pytest

from tests import support


@pytest.fixture(scope="session", autouse=True)
def needs_device():
    support.require_device()
