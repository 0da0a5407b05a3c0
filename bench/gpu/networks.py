"""ResNet-50 and BERT-base in plain PyTorch, with seeded weights, so that nothing is downloaded."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclass(frozen=True)
class Network:
    module: nn.Module  # On the host, in float32.
    make_inputs: Callable[[int], dict[str, Tensor]]  # For a batch size, in `forward`'s order.
    outputs: tuple[str, ...]


def _normalized_conv(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs, momentum=None))


class _Bottleneck(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.narrow = _normalized_conv(inputs, width, 1)
        self.middle = _normalized_conv(width, width, 3, stride)
        self.widen = _normalized_conv(width, 4 * width, 1)
        changes = inputs != 4 * width
        self.shortcut = _normalized_conv(inputs, 4 * width, 1, stride) if changes else nn.Identity()
        # As after training, a block adds little. Otherwise each would amplify the rounding so far.
        nn.init.uniform_(self.widen[1].weight, 0.05, 0.15)

    def forward(self, x: Tensor) -> Tensor:
        y = self.widen(self.middle(self.narrow(x).relu_()).relu_())
        y += self.shortcut(x)
        return y.relu_()


class _ResNet(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self) -> None:
        super().__init__()
        layers = [_normalized_conv(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
        channels = 64
        for width, blocks, stride in (64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2):
            for block in range(blocks):
                layers.append(_Bottleneck(channels, width, 1 if block else stride))
                channels = 4 * width
        self.features = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())
        self.classifier = nn.Linear(channels, 1000)

    def forward(self, image: Tensor) -> tuple[Tensor]:
        return (self.classifier(self.features(image)),)


def resnet50(image_size: int) -> Network:
    def make_inputs(batch: int) -> dict[str, Tensor]:
        return {"image": torch.randn(batch, 3, image_size, image_size)}

    torch.manual_seed(0)
    module = _ResNet()
    with torch.no_grad():
        for layer in module.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.bias.uniform_(0, 0.5).mul_(layer.weight)
        module(**make_inputs(8))  # One pass in training mode gives each BatchNorm real statistics.
    return Network(module.eval(), make_inputs, ("logits",))


_VOCABULARY, _POSITIONS, _WIDTH, _HEADS, _LAYERS = 30522, 512, 768, 12, 12


class _EncoderLayer(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self) -> None:
        super().__init__()
        self.query, self.key, self.value, self.merge = (nn.Linear(_WIDTH, _WIDTH) for _ in range(4))
        self.attention_norm = nn.LayerNorm(_WIDTH, eps=1e-12)
        self.feed_forward = nn.Sequential(
            nn.Linear(_WIDTH, 4 * _WIDTH), nn.GELU(), nn.Linear(4 * _WIDTH, _WIDTH)
        )
        self.output_norm = nn.LayerNorm(_WIDTH, eps=1e-12)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        batch, tokens, _ = x.shape
        query, key, value = (
            project(x).view(batch, tokens, _HEADS, _WIDTH // _HEADS).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        heads = functional.scaled_dot_product_attention(query, key, value, mask)
        x = self.attention_norm(x + self.merge(heads.transpose(1, 2).reshape(x.shape)))
        return self.output_norm(x + self.feed_forward(x))


class _Bert(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(_VOCABULARY, _WIDTH)
        self.segments = nn.Embedding(2, _WIDTH)
        self.positions = nn.Parameter(torch.randn(_POSITIONS, _WIDTH))
        self.norm = nn.LayerNorm(_WIDTH, eps=1e-12)
        self.layers = nn.ModuleList(_EncoderLayer() for _ in range(_LAYERS))
        self.pooler = nn.Linear(_WIDTH, _WIDTH)

    def forward(self, ids: Tensor, segments: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        x = self.norm(self.words(ids) + self.segments(segments) + self.positions[: ids.shape[1]])
        # Additive, as Hugging Face has it. The exporter gives a boolean one float32 in any model.
        hiding = (1 - mask[:, None, None, :].to(x.dtype)) * torch.finfo(x.dtype).min
        for layer in self.layers:
            x = layer(x, hiding)
        return x, self.pooler(x[:, 0]).tanh()


def bert_base(tokens: int) -> Network:
    def make_inputs(batch: int) -> dict[str, Tensor]:
        lengths = torch.randint(tokens // 2 + 1, tokens + 1, (batch, 1))
        return {
            "ids": torch.randint(_VOCABULARY, (batch, tokens)),
            "segments": (torch.arange(tokens) >= lengths // 2).long(),
            "mask": (torch.arange(tokens) < lengths).long(),
        }

    torch.manual_seed(0)
    module = _Bert()
    for layer in module.modules():
        if isinstance(layer, nn.LayerNorm):
            nn.init.uniform_(layer.weight, 0.8, 1.2)
            nn.init.uniform_(layer.bias, -0.1, 0.1)
    return Network(module.eval(), make_inputs, ("hidden", "pooled"))


def export(
    module: nn.Module, inputs: dict[str, Tensor], outputs: tuple[str, ...], path: Path
) -> None:
    """Writes a model for any batch size, with the exporter that needs nothing beyond PyTorch."""
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            str(path),
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={name: {0: "batch"} for name in (*inputs, *outputs)},
            opset_version=20,
            dynamo=False,
        )
