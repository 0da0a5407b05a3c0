"""Draws a table's ratios as an SVG chart: a bar for each result, from 1× on a logarithmic axis.

The background is clear and the colours are mid-tones, so it reads on light and dark pages alike.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from bench.results import Result, geometric_mean

_INK = "#768390"
_COLOURS = ("#3987e5", "#d9822b", "#2f9e6e", "#b565c9")
_TICKS = (0.125, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 12, 16)

_WIDTH = 720
_LEFT, _RIGHT = 200, 670  # The plot's edges: names go to the left, and the last figure right.
_TOP = 62
_BAR, _GAP = 11, 8


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float

    def x(self, ratio: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * math.log(ratio / self.low, self.high / self.low)


def to_svg(results: Sequence[Result], peers: Sequence[str], caption: str) -> str:
    """A result with a problem gets no bar."""
    titles = list(dict.fromkeys(result.title for result in results))
    thread_counts = sorted({result.threads for result in results})
    bars = [(each, each.ratio) for each in results if each.ratio and not each.problem]
    ratios = [ratio for _, ratio in bars]
    axis = _Axis(0.95 * min([1.0, *ratios]), max([2.0, *ratios]))
    pitch = _BAR * len(thread_counts) + _GAP
    bottom = _TOP + pitch * len(titles)

    rival = peers[0] if len(peers) == 1 else f"the faster of {' and '.join(peers)}"
    heading = f"Times as fast as {rival}"
    if mean := geometric_mean(results):
        heading += f": {mean:.2f}× in the geometric mean"
    parts = [_text(8, 20, heading, size=14), *_legend(thread_counts), *_grid(axis, bottom)]
    for index, title in enumerate(titles):
        parts.append(_text(_LEFT - 10, _TOP + pitch * (index + 0.5) + 4, title, anchor="end"))
    for result, ratio in bars:
        series = thread_counts.index(result.threads)
        y = _TOP + _GAP / 2 + pitch * titles.index(result.title) + _BAR * series
        left, right = sorted((axis.x(1), axis.x(ratio)))
        parts.append(_box(left, y, max(right - left, 1), series))
        parts.append(_text(right + 5, y + _BAR - 2, f"{ratio:.2f}×", size=10))
    parts.append(_text(8, bottom + 38, caption, size=10))

    size = f'width="{_WIDTH}" height="{bottom + 46}" viewBox="0 0 {_WIDTH} {bottom + 46}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">'
    return "\n".join([opening, f"<title>{escape(heading)}</title>", *parts, "</svg>\n"])


def _legend(thread_counts: Sequence[int]) -> Iterator[str]:
    for series, threads in enumerate(thread_counts):
        x = _LEFT + 100 * series
        yield _box(x, 38, 16, series)
        yield _text(x + 22, 47, f"{threads} thread{'' if threads == 1 else 's'}")


def _grid(axis: _Axis, bottom: int) -> Iterator[str]:
    for tick in _TICKS:
        if axis.low <= tick <= axis.high:
            x, opacity = axis.x(tick), 1 if tick == 1 else 0.25
            line = f"M{x:.1f} {_TOP}V{bottom}"
            yield f'<path d="{line}" stroke="{_INK}" stroke-opacity="{opacity}"/>'
            yield _text(x, bottom + 16, f"{tick}×", anchor="middle")


def _box(x: float, y: float, width: float, series: int) -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{_BAR - 1}"'
    return f'<rect {place} fill="{_COLOURS[series % len(_COLOURS)]}"/>'


def _text(x: float, y: float, words: str, size: int = 12, anchor: str = "start") -> str:
    style = f'font-size="{size}" text-anchor="{anchor}" fill="{_INK}"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'
