"""Profiles one call of a row on Lanner, in this process."""

from pathlib import Path
from typing import Any

import lanner
from bench.engines import InferenceSession, Tensors
from bench.workloads import Workload

Step = dict[str, Any]  # All that a profile says of one node of the optimised model.


class _Recorder(InferenceSession):
    """Keeps the feeds of its last call."""

    def run(self, feeds: Tensors) -> Tensors:
        self._feeds = feeds
        return super().run(feeds)

    def profile(self) -> list[Step]:
        return list(self._session._profile(self._feeds))


def profile_steps(path: Path, workload: Workload, threads: int, runs: int = 1) -> list[Step]:
    """Returns the steps of the workload's first call, each from the run where it was fastest."""
    session = _Recorder(lanner, path, threads, optimise=True)
    workload.start()(session)
    profiles = [session.profile() for _ in range(runs)]
    return [min(each, key=lambda step: step["seconds"]) for each in zip(*profiles, strict=True)]
