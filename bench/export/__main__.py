"""Exports one model: `python -m bench.export FAMILY NAME PATH [--dynamo]`."""

import argparse
import warnings
from pathlib import Path

import torch

from bench.export import decoders, tasks, vision
from bench.models import seeded_marker


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.export")
    parser.add_argument("family", choices=["timm", "torchvision", "decoder", *tasks.TASKS])
    parser.add_argument("name", help="the model's name in timm, in torchvision or on the hub")
    parser.add_argument("path", type=Path)
    parser.add_argument("--dynamo", action="store_true", help="use the torch.export exporter")
    arguments = parser.parse_args()

    # Tracing warns at each of the libraries' many checks of a size, which buries real errors.
    warnings.simplefilter("ignore", torch.jit.TracerWarning)
    warnings.simplefilter("ignore", DeprecationWarning)
    torch.manual_seed(0)

    if arguments.family == "decoder":
        model, seeded = decoders.load(arguments.name)
        decoders.export(model, arguments.path, dynamo=arguments.dynamo)
    elif arguments.family in tasks.TASKS:
        task = tasks.TASKS[arguments.family](arguments.name)
        seeded = task.seeded
        tasks.export(task, arguments.path, dynamo=arguments.dynamo)
    else:
        seeded = arguments.family == "torchvision"
        load = vision.load_seeded if seeded else vision.load_trained
        vision.export(load(arguments.name), arguments.path, dynamo=arguments.dynamo)
    if seeded:
        seeded_marker(arguments.path).touch()


if __name__ == "__main__":
    main()
