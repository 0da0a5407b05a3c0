"""Holds a whole model on the device, with fallback forbidden, to what the CPU gives."""

import numpy as np

import lanner
from bench.agreement import relative_error
from tests import support

HALF_TOLERANCE = 1e-2


class Runner:
    """A session for the benchmark's workloads, which leaves a decoder's cache where it runs."""

    def __init__(self, model, on_device, optimize="all"):
        provider = support.DEVICE_PROVIDER if on_device else "CPUExecutionProvider"
        self.place = support.device_place() if on_device else ("cpu", 0)
        self.session = support.session(model, provider, optimize, fallback=not on_device)
        self.ports = {port.name: port for port in self.session.get_inputs()}

    def input_shapes(self):
        return {name: port.shape for name, port in self.ports.items()}

    def run(self, feeds):
        binding = self.session.io_binding()
        for name, value in feeds.items():
            if isinstance(value, lanner.OrtValue):
                assert value.device_name() == self.place[0]
                binding.bind_ortvalue_input(name, value)
            else:
                is_half = self.ports[name].type == "tensor(float16)"
                binding.bind_cpu_input(name, value.astype(np.float16) if is_half else value)
        stays = {port.name: port.name.startswith("present.") for port in self.session.get_outputs()}
        for name in stays:
            binding.bind_output(name, *(self.place if stays[name] else ()))
        self.session.run_with_iobinding(binding)
        results = zip(stays, binding.get_outputs(), strict=True)
        return {name: value if stays[name] else value.numpy() for name, value in results}


class Reading:
    """A decoder reads a text in pieces of these lengths, each after the cache of those before.

    Unlike greedy decoding, this goes the same way even where rounding swaps the likeliest tokens.
    """

    def __init__(self, tokens, lengths):
        self.tokens, self.lengths, self.checked_steps = np.int64(tokens), lengths, len(lengths)

    def start(self):
        ends, past = iter(np.cumsum(self.lengths)), {}
        lengths, batch = iter(self.lengths), len(self.tokens)

        def step(runner):
            end = next(ends)
            positions = np.arange(end - next(lengths), end)
            for name, shape in runner.input_shapes().items():
                if name.startswith("past_key_values."):
                    past.setdefault(name, np.zeros((batch, shape[1], 0, shape[3]), np.float32))
            outputs = runner.run(
                past
                | {
                    "input_ids": self.tokens[:, positions],
                    "attention_mask": np.ones((batch, end), np.int64),
                    "position_ids": np.tile(positions, (batch, 1)),
                }
            )
            past.update(
                {name: outputs[name.replace("past_key_values", "present")] for name in past}
            )
            return {name: np.asarray(value) for name, value in outputs.items()}

        return step


def worst_error(model, workloads, optimize="all"):
    """Return the largest difference in any output, over that output's largest magnitude."""
    runners = Runner(model, True, optimize), Runner(model, False)
    errors = []
    for workload in workloads:
        steps = [workload.start() for _ in runners]
        for _ in range(workload.checked_steps):
            errors.append(
                relative_error(*(step(r) for step, r in zip(steps, runners, strict=True)))
            )
    return max(errors)
