"""Find the lines of a file that mean most nearly the same: python examples/search.py FILE QUERY

This needs huggingface_hub, and tokenizers 1.0 or newer.
"""

import sys
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

import lanner

REPOSITORY, MOST_TOKENS = "Xenova/all-MiniLM-L6-v2", 256

session = lanner.InferenceSession(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json")).compile()


def embed(text: str) -> NDArray[np.float32]:
    """The mean of the tokens' vectors, at a length of 1."""
    ids = np.array([tokenizer.encode(text, padding=None).ids[:MOST_TOKENS]])
    feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
    mean = session.run(None, feeds)[0][0].mean(0)
    return np.asarray(mean / np.linalg.norm(mean))


lines = [line for line in Path(sys.argv[1]).read_text("utf-8-sig").splitlines() if line.strip()]
query = embed(sys.argv[2])
for likeness, line in sorted(((embed(line) @ query, line) for line in lines), reverse=True)[:5]:
    print(f"{likeness:5.2f}  {line}")
