"""Makes docs/operators.md from the operator table and the backend tests' own lists.

`make docs` runs this.
"""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.ops import backend_cases, disputed_cases

PAGE = Path(__file__).parents[2] / "docs" / "operators.md"

_FLOAT = "float16 bfloat16 float32 float64"
_SIGNED, _UNSIGNED = "int8 int16 int32 int64", "uint8 uint16 uint32 uint64"
_FLOAT8 = "float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz"
_NARROW = (
    f"{_FLOAT8} float8_e8m0fnu float6_e2m3fn float6_e3m2fn float4_e2m1fn int4 uint4 int2 uint2"
)

# Each word, what it means, and its types. The first that fits is taken first.
_GROUPS = (
    (
        "any",
        "Every type of element",
        f"{_FLOAT} {_SIGNED} {_UNSIGNED} {_NARROW} bool string complex64 complex128",
    ),
    ("number", "float, signed and unsigned", f"{_FLOAT} {_SIGNED} {_UNSIGNED}"),
    ("float", "float16, bfloat16, float32 and float64", _FLOAT),
    ("signed", "int8, int16, int32 and int64", _SIGNED),
    ("unsigned", "uint8, uint16, uint32 and uint64", _UNSIGNED),
    ("narrow", "The floats of 8, 6 and 4 bits, and the integers of 4 and 2", _NARROW),
    ("float8", "The four 8-bit floats that have a sign", _FLOAT8),
    ("complex", "complex64 and complex128", "complex64 complex128"),
)

_INTRODUCTION = """\
# Operators

Lanner reads opsets {oldest} to {newest} of the standard domain, and has {count} operators. You can
[add your own](own-operators.md). `make docs` writes this page from the operator table.

An operator has a set of types for each group of its inputs and outputs that share one, and a
semicolon parts the sets. These words stand for several types:
"""

_LIMITS = """\
## Forms that are refused

| Operator | Form |
|---|---|
| DequantizePacked | The seven IQ1, IQ2 and IQ3 formats, whose codebooks Lanner lacks |
| ImageDecoder, RegexFullMatch | Whatever needs [a library](c.md) that is not installed |
| Resize, the scatters, Col2Im | Arithmetic on strings |
| RoiAlign | A `sampling_ratio` above 4096 |
| LpPool | Opset 1's fractional `p` |
| Scan | In opset 8, an empty batch |
| com.microsoft's Attention | `do_rotary` and 4-D masks, as on ONNX Runtime's CPU provider |
| MultiHeadAttention | Packed inputs, likewise; `cache_indirection` |
| MatMulNBits | Weights that are prepacked for CUDA |
| com.microsoft's caches | Shared past buffers; quantised or sliding caches |

## Where values may surprise

- Attention gives zeros for a query that sees no key, and computes in at least float32.
- A float that is out of range becomes 0 as a 4- or 2-bit integer.
- In a real float32 signal's spectrum, a negative first or middle bin may get an imaginary part of
  2⁻⁵⁰ of its size. Exported vocoders rely on ONNX Runtime's rounding there, which has that sign.
- Sums of 8-bit products are exact, where ONNX Runtime's saturate on a CPU without VNNI.
  DynamicQuantizeLSTM does not round its inputs and states.
- ReduceMean of nothing is NaN, and linear Resize of integers rounds.
- Unlike ONNX Runtime's, the regressors of `ai.onnx.ml` apply `post_transform` to a single target
  too, and a classifier that scores both of two classes picks the higher.
"""


class Operator(NamedTuple):
    name: str
    since: int
    until: int
    type_sets: list[str]


def read_table():
    """Give the oldest and the newest opset, and the operators that a model may use."""
    program = Path(os.environ["LANNER_BUILD"], "tests", "list_operators")
    lines = subprocess.check_output([program], text=True).splitlines()
    (oldest, newest), *rows = (line.split("\t") for line in lines)
    operators = [
        Operator(name, int(since), int(until), type_sets)
        for name, since, until, *type_sets in rows
        if not name.startswith("lanner.")
    ]
    return int(oldest), int(newest), sorted(operators)


def _short_form(type_set):
    names, words = type_set.split(), []
    for word, _, members in _GROUPS:
        if set(members.split()) <= set(names):
            words.append(word)
            names = [name for name in names if name not in members.split()]
    return ", ".join(words + names)


def _table(headings, rows):
    lines = [f"| {' | '.join(row)} |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]]) + "\n"


def _domain_section(domain, operators, oldest):
    rows = []
    for each in operators:
        opsets = f"{max(each.since, oldest)}{f' to {each.until}' if each.until else '+'}"
        types = "; ".join(map(_short_form, each.type_sets))
        rows.append((each.name.rpartition(".")[2], opsets if each.since else "All", types))
    return f"## {domain or 'ai.onnx'}\n\n{_table(('Operator', 'Opsets', 'Types'), rows)}"


def _cases_section():
    cases = [case for kind in backend_cases.KINDS for case in backend_cases.cases(kind)]
    reasons = backend_cases.LEFT_OUT | {
        dispute.pattern: f"disputed: {dispute.reason}"
        for dispute in filter(None, map(disputed_cases.find, cases))
    }
    rows = [
        (f"`{pattern}`", str(len(backend_cases.matching(pattern))), reason[0].upper() + reason[1:])
        for pattern, reason in reasons.items()
    ]
    return (
        f"## Backend tests\n\nThe tests require both providers to pass all {len(cases):,} of the "
        "`onnx` package's backend cases but these.\nA disputed case must agree instead with an "
        f"evaluator that is free of the cause.\n\n{_table(('Cases', 'Count', 'Reason'), rows)}"
    )


def make_page():
    """Give the text of the page."""
    oldest, newest, operators = read_table()
    domains = {}
    for each in operators:
        domains.setdefault(each.name.rpartition(".")[0], []).append(each)
    return "\n".join(
        [
            _INTRODUCTION.format(oldest=oldest, newest=newest, count=len(operators)),
            _table(("Word", "Types"), [group[:2] for group in _GROUPS]),
            *(_domain_section(domain, domains[domain], oldest) for domain in sorted(domains)),
            _LIMITS,
            _cases_section(),
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(make_page())
