"""Runs a command so that `import onnxruntime` gives Lanner, in its child processes too.

    python -m lanner.as_onnxruntime COMMAND [ARGUMENT...]

Nothing is installed or changed: the alias comes first on PYTHONPATH.
"""

import os
import shutil
import sys
from pathlib import Path

_ALIAS = Path(__file__).parent / "_alias"


def main(words: list[str]) -> int:
    if not words or words[0] in ("-h", "--help"):
        print(__doc__, file=sys.stdout if words else sys.stderr)
        return 0 if words else 2
    # A script, or `python` itself, is for this interpreter, which is known to have Lanner.
    if words[0] in ("python", "python3"):
        words = [sys.executable, *words[1:]]
    elif words[0].endswith(".py") and not shutil.which(words[0]):
        words = [sys.executable, *words]
    paths = [str(_ALIAS), *filter(None, [os.environ.get("PYTHONPATH")])]
    beside = shutil.which(words[0], path=str(Path(sys.executable).parent))
    try:
        program = shutil.which(words[0]) or beside or words[0]
        os.execve(program, words, os.environ | {"PYTHONPATH": os.pathsep.join(paths)})
    except OSError as error:
        print(f"lanner: cannot run {words[0]}: {error.strerror}", file=sys.stderr)
        return 127


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
