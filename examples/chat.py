"""Chat with SmolLM2 in a terminal: python examples/chat.py MODEL.onnx

The model is an export of HuggingFaceTB/SmolLM2-135M-Instruct with past keys and values, in any
precision. `python -m bench.models smollm2` makes one. This needs tokenizers 1.0 or newer.
"""

import sys
from collections.abc import Iterator

import numpy as np
from tokenizers import CompiledTokenizer, Tokenizer

import lanner

MOST_TOKENS = 256  # In one answer.


class Chat:
    """One conversation. Any number of them can share a session."""

    def __init__(self, session: lanner.InferenceSession, tokenizer: CompiledTokenizer) -> None:
        cache = [port.name for port in session.get_outputs() if port.name.startswith("present")]
        carried = {name: name.replace("present", "past_key_values") for name in cache}
        self.state, self.tokenizer, self.length = lanner.State(session, carried), tokenizer, 0

    def next_token(self, tokens: list[int]) -> int:
        positions = np.arange(self.length, self.length + len(tokens))[None]
        self.length += len(tokens)
        mask = np.ones((1, self.length), np.int64)
        feeds = {"input_ids": [tokens], "position_ids": positions, "attention_mask": mask}
        return int(self.state.run(["logits"], feeds)[0][0, -1].argmax())

    def answer(self, question: str) -> Iterator[str]:
        ending = "<|im_end|>\n" if self.length else ""
        turn = f"{ending}<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n"
        tokens, stream = self.tokenizer.encode(turn).ids, self.tokenizer.decode_stream()
        for _ in range(MOST_TOKENS):
            tokens = [self.next_token(tokens)]
            if tokens[0] == self.tokenizer.token_to_id("<|im_end|>"):
                return
            yield stream.step(tokens[0]) or ""


if __name__ == "__main__":
    words = Tokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct").compile()
    chat = Chat(lanner.InferenceSession(sys.argv[1]), words)
    print("> ", end="", flush=True)
    for line in sys.stdin:
        for piece in chat.answer(line.strip()):
            print(piece, end="", flush=True)
        print("\n> ", end="", flush=True)
