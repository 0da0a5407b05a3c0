"""Predicts how well the main models would use many threads: `python -m bench.scaling`.

A model's plan follows the threads that it is opened with, and not the cores that there are. So any
machine can count the tasks into which each node is cut, and time the same node on one thread.
"""

import argparse
import math
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from bench.arguments import count
from bench.models import ensure_model
from bench.processes import BenchError, note
from bench.report import markdown_table
from bench.rows import CORE, Row, select_rows
from bench.steps import profile_steps

# An allowance, not a measurement, for offering a phase to the threads and waiting for the last.
_PHASE_SECONDS = 2e-6
_TIMED_RUNS = 5


@dataclass(frozen=True)
class Node:
    kind: str  # The operator, its kernel and the shape of its result.
    seconds: float  # On one thread.
    threads: int
    phases: int  # Zero if it runs on one thread.
    tasks: int  # In all of the phases.

    @property
    def tasks_per_phase(self) -> float:
        return self.tasks / self.phases if self.phases else 1

    @property
    def task_seconds(self) -> float:
        return self.seconds / max(self.tasks, 1)

    @property
    def predicted_seconds(self) -> float:
        """Each phase lasts as long as the thread that gets the most tasks."""
        if not self.phases:
            return self.seconds
        turns = math.ceil(self.tasks_per_phase / self.threads)
        return self.phases * (turns * self.task_seconds + _PHASE_SECONDS)

    def fills(self, threads: int) -> bool:
        return min(self.threads, self.tasks_per_phase) >= threads


def divide(row: Row, threads: int) -> list[Node]:
    path = ensure_model(row.model)
    timed = profile_steps(path, row.workload, 1, _TIMED_RUNS)
    planned = profile_steps(path, row.workload, threads)
    return [
        Node(
            f"{step['operator']} ({step['kernel']}) {step['shape']}",
            alone["seconds"],
            *(int(step[key]) for key in ("threads", "phases", "tasks")),
        )
        for alone, step in zip(timed, planned, strict=True)
    ]


def predicted_speedup(nodes: Sequence[Node]) -> float:
    return sum(node.seconds for node in nodes) / sum(node.predicted_seconds for node in nodes)


def _model_cells(nodes: Sequence[Node], threads: int) -> list[str]:
    full = [node for node in nodes if node.fills(threads)]
    share = sum(node.seconds for node in full) / sum(node.seconds for node in nodes)
    tasks = [node.task_seconds for node in full for _ in range(node.tasks)]
    return [
        f"{share:.0%}",
        f"{statistics.median(tasks) * 1e6:.0f}" if tasks else "-",
        f"{predicted_speedup(nodes):.1f}×",
    ]


def models_table(models: dict[str, list[Node]], threads: int) -> str:
    header = ["Model", "Divided", "Median task, µs", "Bound on the gain"]
    rows = [[title, *_model_cells(nodes, threads)] for title, nodes in models.items()]
    legend = (
        f"A prediction from counts, not a measurement on {threads} cores. Divided is the share of "
        f"the time on one thread that is in nodes with tasks for all {threads} threads, and the "
        "median is of those tasks. The bound takes a node's time to be spread evenly over its "
        f"tasks, and allows {_PHASE_SECONDS * 1e6:.0f} µs each time that the threads meet. It "
        "leaves out the bandwidth of memory and the traffic between cores."
    )
    return f"{markdown_table(header, rows)}\n\n{legend}"


def idlers_table(nodes: Sequence[Node], threads: int, most: int) -> str:
    """Lists the kinds of node that would leave the threads idle for longest."""
    kinds: dict[tuple[str, int, int, int], list[Node]] = {}
    for node in nodes:
        kinds.setdefault((node.kind, node.threads, node.phases, node.tasks), []).append(node)

    def idle_seconds(alike: Sequence[Node]) -> float:
        return sum(node.predicted_seconds - node.seconds / threads for node in alike)

    total = sum(node.predicted_seconds for node in nodes)
    rows = [
        [
            *map(str, (*kind, len(alike))),
            f"{statistics.mean(node.task_seconds for node in alike) * 1e6:.1f}",
            f"{idle_seconds(alike) / total:.1%}",
        ]
        for kind, alike in sorted(kinds.items(), key=lambda item: -idle_seconds(item[1]))[:most]
    ]
    header = ["Node", "Threads", "Phases", "Tasks", "Nodes", "Task, µs", "Predicted use lost"]
    return markdown_table(header, rows)


def main(words: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m bench.scaling",
        description="Predict from the counts and sizes of tasks how busy many threads would be.",
    )
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"tables, rows or models (default: {CORE.name})"
    )
    parser.add_argument("--threads", type=count, default=16, metavar="N", help="default: 16")
    parser.add_argument(
        "--nodes", type=count, metavar="N", help="also list the N kinds of node that divide worst"
    )
    arguments = parser.parse_args(words)
    try:
        rows = select_rows(arguments.names or [CORE.name])
        models = {row.title: divide(row, arguments.threads) for row in rows}
    except BenchError as error:
        note(f"bench: {error}")
        return 2
    print(models_table(models, arguments.threads))
    if arguments.nodes:
        for title, nodes in models.items():
            print(f"\n## {title}\n\n{idlers_table(nodes, arguments.threads, arguments.nodes)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
