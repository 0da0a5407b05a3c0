"""The command line of the race on a GPU: `python -m bench.gpu`, from the repository's root."""

import argparse
import dataclasses
import json
import sys
import tempfile
from pathlib import Path

import torch

from bench.arguments import count
from bench.gpu import networks
from bench.gpu.race import PRECISIONS, Settings, race
from bench.gpu.report import LANNER, Row, describe_row, to_markdown
from bench.machine import cpu_name
from bench.processes import note

_NETWORKS = {
    "resnet50": lambda arguments: networks.resnet50(arguments.image_size),
    "bert-base": lambda arguments: networks.bert_base(arguments.tokens),
}


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench.gpu",
        description="Race Lanner against PyTorch, and ONNX Runtime if it has CUDA, on one GPU.",
        epilog="The exit status is 1 if Lanner fails or has wrong outputs, but not if it is slow.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add(
        "--device",
        choices=["cuda", "opencl"],
        default="cuda",
        help="against opencl, PyTorch runs on the CPU, which only tries the race out",
    )
    add("--networks", nargs="+", choices=list(_NETWORKS), default=list(_NETWORKS), help="to race")
    add(
        "--precisions",
        nargs="+",
        choices=list(PRECISIONS),
        default=list(PRECISIONS),
        help="tf32 is float32 with TF32 allowed in every engine",
    )
    add("--batches", nargs="+", type=count, default=[1, 32], metavar="N", help="batch sizes")
    add("--image-size", type=count, default=224, metavar="N", help="for ResNet-50")
    add("--tokens", type=count, default=128, metavar="N", help="for BERT-base, up to 512")
    add("--rounds", type=count, default=15, metavar="N", help="each engine has a turn in each")
    add(
        "--tune",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="let Lanner time its algorithms, as PyTorch does with cudnn.benchmark",
    )
    add("--models", type=Path, metavar="FOLDER", help="keep the exported models here")
    add("--json", type=Path, metavar="FILE", help="write every round's times and every error")
    arguments = parser.parse_args()
    if arguments.device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA device; --device opencl needs none")
    return arguments


def main() -> int:
    arguments = _parse()
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        settings = Settings(
            arguments.device,
            arguments.precisions,
            arguments.batches,
            arguments.rounds,
            arguments.tune,
            arguments.models or Path(scratch),
        )
        settings.models.mkdir(parents=True, exist_ok=True)
        for name in arguments.networks:
            for row in race(name, _NETWORKS[name](arguments), settings):
                # As they come, so that a race that is cut short leaves its figures behind.
                rows.append(row)
                note(describe_row(row))
                if arguments.json:
                    arguments.json.write_text(json.dumps(list(map(dataclasses.asdict, rows))))

    hardware = torch.cuda.get_device_name() if arguments.device == "cuda" else cpu_name()
    print(
        f"{hardware}, PyTorch {torch.__version__}. In brackets: how many times as fast Lanner is."
    )
    print(to_markdown(rows))
    return int(any(LANNER in row.problems for row in rows))


if __name__ == "__main__":
    sys.exit(main())
