"""Exports speech, image and text models with free sizes, each as one call with named tensors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers

from bench.export import DYNAMO_OPSET, TORCHSCRIPT_OPSET, vision


@dataclass(frozen=True)
class Task:
    model: Any
    call: Callable[..., Any]  # Takes the model and then the inputs; returns the outputs by name.
    # Each input's example and its free axes. No free size is 1 or equal to another size, which an
    # exporter would take to be a rule.
    inputs: Mapping[str, tuple[Any, dict[int, str]]]
    outputs: tuple[str, ...]
    seeded: bool = False


def _whisper_encoder(name: str) -> Task:
    model = transformers.WhisperModel.from_pretrained(name, dtype=torch.float32).encoder
    features = torch.randn(2, model.config.num_mel_bins, 2 * model.config.max_source_positions)
    return Task(
        model,
        lambda model, features: model(features),
        {"input_features": (features, {0: "batch_size"})},
        ("last_hidden_state",),
    )


def _whisper_decoder(name: str) -> Task:
    model = transformers.WhisperForConditionalGeneration.from_pretrained(name, dtype=torch.float32)
    tokens = torch.randint(model.config.vocab_size, (2, 5))
    audio = torch.randn(2, model.config.max_source_positions, model.config.d_model)
    return Task(
        model,
        lambda model, tokens, audio: model(
            decoder_input_ids=tokens,
            # With no mask the library looks for packed sequences, which TorchScript cannot export.
            decoder_attention_mask=torch.ones_like(tokens),
            encoder_outputs=(audio,),
            use_cache=False,
        ),
        {
            "input_ids": (tokens, {0: "batch_size", 1: "sequence_length"}),
            "encoder_hidden_states": (audio, {0: "batch_size"}),
        },
        ("logits",),
    )


def _detr(name: str) -> Task:
    return Task(
        transformers.DetrForObjectDetection.from_pretrained(name, dtype=torch.float32),
        lambda model, images: model(images),
        {"input": (torch.randn(2, 3, 224, 288), {0: "batch_size", 2: "height", 3: "width"})},
        ("logits", "pred_boxes"),
    )


def _vit(name: str) -> Task:
    return Task(
        transformers.ViTForImageClassification.from_pretrained(name, dtype=torch.float32),
        lambda model, images: model(images),
        {"input": (torch.randn(2, 3, 224, 224), {0: "batch_size"})},
        ("logits",),
    )


def _bert(name: str) -> Task:
    model = transformers.BertModel.from_pretrained(name, dtype=torch.float32)
    tokens = torch.randint(model.config.vocab_size, (2, 5))
    axes = {0: "batch_size", 1: "sequence_length"}
    return Task(
        model,
        lambda model, tokens, mask, types: model(tokens, attention_mask=mask, token_type_ids=types),
        {
            "input_ids": (tokens, axes),
            "attention_mask": (torch.ones_like(tokens), axes),
            "token_type_ids": (torch.zeros_like(tokens), axes),
        },
        ("last_hidden_state",),
    )


def _timm_batched(name: str) -> Task:
    return Task(
        vision.load_trained(name),
        lambda model, images: {"logits": model(images)},
        {"input": (torch.randn(2, 3, 224, 224), {0: "batch_size"})},
        ("logits",),
    )


def _detector(name: str) -> Task:
    """One of torchvision's, from resizing the picture to suppressing overlapping boxes."""
    return Task(
        vision.load_seeded(name, weights_backbone=None),
        lambda model, images: model([images[0]])[0],
        {"input": (torch.randn(1, 3, 480, 640), {2: "height", 3: "width"})},
        ("boxes", "scores", "labels"),
        seeded=True,
    )


def _segmenter(name: str) -> Task:
    """One of torchvision's, which scores every pixel for every class."""
    return Task(
        vision.load_seeded(name, weights_backbone=None),
        lambda model, images: model(images),
        {"input": (torch.randn(1, 3, 480, 640), {2: "height", 3: "width"})},
        ("out",),
        seeded=True,
    )


def _text_encoder(name: str) -> Task:
    """One that takes no token types."""
    model = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
    tokens = torch.randint(model.config.vocab_size, (2, 5))
    axes = {0: "batch_size", 1: "sequence_length"}
    return Task(
        model,
        lambda model, tokens, mask: model(tokens, attention_mask=mask),
        {"input_ids": (tokens, axes), "attention_mask": (torch.ones_like(tokens), axes)},
        ("last_hidden_state",),
    )


def _transcriber(name: str) -> Task:
    return Task(
        transformers.AutoModelForCTC.from_pretrained(name, dtype=torch.float32),
        lambda model, audio: model(audio),
        {"input_values": (torch.randn(2, 16000), {0: "batch_size", 1: "samples"})},
        ("logits",),
    )


TASKS = {
    "whisper-encoder": _whisper_encoder,
    "whisper-decoder": _whisper_decoder,
    "detr": _detr,
    "vit": _vit,
    "bert": _bert,
    "timm-batched": _timm_batched,
    "detector": _detector,
    "segmenter": _segmenter,
    "text-encoder": _text_encoder,
    "transcriber": _transcriber,
}


class _WithFlatOutputs(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, task: Task) -> None:
        super().__init__()
        self.model = task.model
        self._task = task

    def forward(self, inputs: list[Any]) -> tuple[Any, ...]:
        outputs = self._task.call(self.model, *inputs)
        return tuple(outputs[name] for name in self._task.outputs)


def export(task: Task, path: Path, *, dynamo: bool) -> None:
    examples, axes = zip(*task.inputs.values(), strict=True)
    free_sizes: dict[str, Any]
    if dynamo:
        free_sizes = {"dynamic_shapes": (list(axes),)}
    else:
        free_sizes = {"dynamic_axes": dict(zip(task.inputs, axes, strict=True))}
    with torch.no_grad():
        torch.onnx.export(
            _WithFlatOutputs(task).eval(),
            (list(examples),),
            str(path),
            input_names=list(task.inputs),
            output_names=list(task.outputs),
            opset_version=DYNAMO_OPSET if dynamo else TORCHSCRIPT_OPSET,
            dynamo=dynamo,
            external_data=False,
            **free_sizes,
        )
