"""Loads image classifiers, trained or seeded, and exports them for one 224-pixel image."""

from pathlib import Path
from typing import Any

import timm
import torch
import torchvision

from bench.export import DYNAMO_OPSET, TORCHSCRIPT_OPSET

_IMAGE_SHAPE = (3, 224, 224)


def load_trained(name: str) -> Any:
    return timm.create_model(name, pretrained=True).eval()


def load_seeded(name: str, **options: Any) -> Any:
    """Builds a torchvision model whose random weights behave like trained ones.

    As initialised, biases are zero and scales are one, so an engine could drop them unnoticed
    and the exporter merges the equal tensors; and with BatchNorm's default statistics the
    activations fade to nothing within a few layers.
    """
    model = torchvision.models.get_model(name, weights=None, **options)
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.min() == parameter.max():
                parameter.add_(0.1 * torch.randn_like(parameter))
        _measure_batch_statistics(model)
    return model.eval()


def _measure_batch_statistics(model: Any) -> None:
    model.eval()
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0  # Replace the defaults outright with this batch's statistics.
            module.train()
    model(torch.randn(8, *_IMAGE_SHAPE))


def export(model: Any, path: Path, *, dynamo: bool) -> None:
    torch.onnx.export(
        model,
        (torch.randn(1, *_IMAGE_SHAPE),),
        str(path),
        input_names=["input"],
        output_names=["logits"],
        opset_version=DYNAMO_OPSET if dynamo else TORCHSCRIPT_OPSET,
        dynamo=dynamo,
        external_data=False,
    )
