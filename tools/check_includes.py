"""Check that includes go one way: a file sees its own layer and those below it."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = (
    "include",
    "src/base",
    "src/ir",
    "src/ops",
    "src/format",
    "src/passes",
    "src/ukernel",
    "src/backends",
    "src/device",
    "src/runtime",
    "src/builder",
    "src/quantizer",
    "src/api",
)
FRONT_ENDS = ("cli", "python", "plugins", "examples")

_INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def _layer_of(path: Path) -> str | None:
    return next((layer for layer in LAYERS + FRONT_ENDS if path.is_relative_to(layer)), None)


def _back_end_of(path: Path) -> str | None:
    return path.parts[2] if path.is_relative_to("src/backends") and len(path.parts) > 3 else None


def _resolve(root: Path, source: Path, name: str) -> Path | None:
    """Find a header as the compiler does. One of the system's gives None."""
    folders = (source.parent, Path("include"), Path("src"))
    candidates = (Path(os.path.normpath(folder / name)) for folder in folders)
    return next((path for path in candidates if (root / path).is_file()), None)


def _objection(source: Path, header: Path) -> str | None:
    own, other = _layer_of(source), _layer_of(header)
    if own in FRONT_ENDS:
        return None if other in (own, "include") else f"{own} sees only the public headers"
    if own not in LAYERS or other not in LAYERS:
        return f"each must be in one of {', '.join(LAYERS)}"
    if LAYERS.index(other) > LAYERS.index(own):
        return f"{own} lies below {other}"
    if _back_end_of(source) and _back_end_of(header) not in (None, _back_end_of(source)):
        return "no back end includes another"
    return None


def find_faults(root: Path) -> Iterator[str]:
    """Describe each include under `root` that breaks the order."""
    for folder in ("include", "src", *FRONT_ENDS):
        for path in sorted((root / folder).rglob("*.[ch]")):
            source = path.relative_to(root)
            for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
                match = _INCLUDE.match(line)
                header = _resolve(root, source, match[1]) if match else None
                if header and (objection := _objection(source, header)):
                    yield f"{source}:{number}: includes {header}, but {objection}"


if __name__ == "__main__":
    sys.exit("\n".join(find_faults(Path(__file__).resolve().parent.parent)) or None)
