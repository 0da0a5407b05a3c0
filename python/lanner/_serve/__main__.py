"""Reads the command line of `lanner serve`."""

import argparse
import asyncio
import sys
from pathlib import Path

from lanner._errors import Fail


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f'takes a whole number from 1, not "{text}"')
    return int(text)


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f'takes a number from 0 to 65535, not "{text}"')
    return int(text)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="lanner serve",
        description="Serve models by the Open Inference Protocol, over REST and gRPC.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("models", nargs="+", metavar="MODEL", help="a path, named by its stem, or NAME=PATH")
    add("--host", default="127.0.0.1", help="the address to listen on")
    add("--http-port", type=_port, default=8000, metavar="N", help="0 picks a free one")
    add("--grpc-port", type=_port, default=8001, metavar="N", help="likewise")
    add("--max-batch", type=_count, default=1, metavar="N", help="join requests up to N rows")
    add("--max-queue", type=_count, default=256, metavar="N", help="requests that wait for a model")
    add("--max-body", type=_count, default=64 << 20, metavar="BYTES", help="of one request")
    add("--threads", type=_count, metavar="N", help="of one run; without it, every CPU")
    add("--provider", default="CPUExecutionProvider", help="as in Python")
    arguments = parser.parse_args()

    paths: dict[str, str] = {}
    for word in arguments.models:
        name, _, path = word.partition("=")
        if not path or Path(word).exists():
            name, path = Path(word).stem, word
        if name in paths or not name or "/" in name:
            parser.error(f'"{name}" cannot name {path}: give it a name of its own, as NAME=PATH')
        paths[name] = path
    arguments.models = paths
    return arguments


def main() -> int:
    arguments = _parse()
    try:
        from lanner._serve.server import serve

        asyncio.run(serve(arguments))
    except ModuleNotFoundError as error:
        print(f"lanner: serve needs {error.name}: pip install 'lanner[serve]'", file=sys.stderr)
        return 1
    except (Fail, OSError) as error:
        print(f"lanner: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
