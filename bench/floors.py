"""Works out the measures by which a race is judged, each beside the floor that it must reach.

A mean is given only if all of its rows were raced, since its floor says nothing about a few.
"""

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from bench.results import Accuracy, Measurement, Result, geometric_mean, median_ratio
from bench.rows import CORE, DECODING_ROWS, LOADING_ROWS, TABLES, Table, select_rows

_AVX2_FLOOR = 1.1
_LOAD_FLOOR = 3.0
_MEMORY_CEILING = 0.7
_MEGABYTES_CEILING = 4.0
_DECODING_FLOOR = 1.8
_DECODER_MEMORY_CEILING = 1.25
ERROR_CEILING = 1.1


@dataclass(frozen=True)
class Measure:
    title: str
    value: float
    floor: float
    less_is_better: bool = False
    unit: str = "×"

    @property
    def met(self) -> bool:
        return self.value <= self.floor if self.less_is_better else self.value >= self.floor


def measures(
    results: Sequence[Result], avx2: bool, library_bytes: int | None = None
) -> list[Measure]:
    """`avx2` says that Lanner and OpenVINO had AVX2 and nothing wider."""
    passed = _passed(results)
    found = [measure for table in TABLES for measure in _of_table(table, passed)]
    if avx2:
        found += on_avx2(results)

    loading = _whole(passed, LOADING_ROWS)
    if ratio := _against("onnxruntime", loading, _sooner):
        title = "Load to first result, times sooner than ONNX Runtime"
        found.append(Measure(title, ratio, _LOAD_FLOOR))
    if ratio := _against("onnxruntime", loading, _share_of_memory):
        title = "Peak memory added, over ONNX Runtime's"
        found.append(Measure(title, ratio, _MEMORY_CEILING, less_is_better=True))
    found += _of_decoders(passed)
    if library_bytes:
        title, megabytes = "The stripped library, CPU back ends only", library_bytes / 1e6
        found.append(Measure(title, megabytes, _MEGABYTES_CEILING, less_is_better=True, unit=" MB"))
    return found


def on_avx2(results: Sequence[Result]) -> list[Measure]:
    ratio = _against("openvino", _whole(_passed(results), [CORE.name]), median_ratio)
    title = "Main models on AVX2, against OpenVINO: mean"
    return [Measure(title, ratio, _AVX2_FLOOR)] if ratio else []


def of_accuracy(accuracies: Sequence[Accuracy]) -> list[Measure]:
    title, ratios = "Error against float32, over ONNX Runtime's", [a.ratio for a in accuracies]
    return [Measure(title, max(ratios), ERROR_CEILING, less_is_better=True)] if ratios else []


def _of_decoders(passed: Sequence[Result]) -> Iterator[Measure]:
    if ratios := [
        result.ratio for result in passed if result.row in DECODING_ROWS and result.ratio
    ]:
        yield Measure("Decoding in float16 and int4: worst row", min(ratios), _DECODING_FLOOR)
    shares = [
        (result.measurements[0].added_bytes - result.cache_bytes) / result.file_bytes
        for result in passed
        if result.file_bytes
    ]
    if shares:
        title = "A decoder's peak memory less its cache, over its file"
        yield Measure(title, max(shares), _DECODER_MEMORY_CEILING, less_is_better=True)


def _passed(results: Sequence[Result]) -> list[Result]:
    return [result for result in results if result.ratio and not result.problem]


def _of_table(table: Table, passed: Sequence[Result]) -> Iterator[Measure]:
    if table.mean_floor and (mean := geometric_mean(_whole(passed, [table.name]))):
        yield Measure(f"{table.title}: mean", mean, table.mean_floor)
    ratios = [result.ratio for result in passed if result.table is table and result.ratio]
    if table.floor and ratios:
        yield Measure(f"{table.title}: worst row", min(ratios), table.floor)


def _whole(results: Sequence[Result], names: Sequence[str]) -> list[Result]:
    """Returns the results of the named rows or tables, or none if any of those rows is missing."""
    wanted = {row.name for row in select_rows(names)}
    found = [result for result in results if result.row in wanted]
    return found if {result.row for result in found} == wanted else []


def _against(
    engine: str, results: Sequence[Result], compare: Callable[[Measurement, Measurement], float]
) -> float | None:
    """Returns the geometric mean of `compare(peer, contender)`, where that peer raced."""
    ratios = [
        compare(peer, result.measurements[0]) for result in results if (peer := result.peer(engine))
    ]
    return statistics.geometric_mean(ratios) if ratios else None


def _sooner(peer: Measurement, contender: Measurement) -> float:
    return peer.load_seconds / contender.load_seconds


def _share_of_memory(peer: Measurement, contender: Measurement) -> float:
    return contender.added_bytes / peer.added_bytes
