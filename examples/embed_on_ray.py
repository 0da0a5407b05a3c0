"""Embed the "text" column of a Parquet file with MiniLM, on this machine or on a Ray cluster.

    python examples/embed_on_ray.py texts.parquet embeddings/ [ADDRESS]

On a cluster, every node must see the texts. This needs lanner[ray], huggingface_hub, and
tokenizers 1.0 or newer. Ray shows the progress.
"""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet
import ray
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from lanner.ray import Predictor

REPOSITORY, MOST_TOKENS, BATCH_SIZE = "Xenova/all-MiniLM-L6-v2", 256, 256


class Embedder(Predictor):
    def __init__(self, model: Any, tokenizer: str) -> None:
        super().__init__(model)
        self.tokenizer = Tokenizer.from_str(tokenizer).compile()

    def __call__(self, batch: Mapping[str, Any]) -> dict[str, Any]:
        """Each text runs by itself, so none is padded, and no result depends on its batch."""
        vectors = []
        for text in batch["text"]:
            ids = np.array([self.tokenizer.encode(text or "", padding=None).ids[:MOST_TOKENS]])
            row = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
            mean = super().__call__(row)["last_hidden_state"][0].mean(0)
            vectors.append(mean / np.linalg.norm(mean))
        return {**batch, "embedding": np.stack(vectors)}


def download() -> tuple[bytes, str]:
    model, words = (
        Path(hf_hub_download(REPOSITORY, name)) for name in ("onnx/model.onnx", "tokenizer.json")
    )
    return model.read_bytes(), words.read_text("utf-8")


def embed(source: str, destination: str, embedder: type[Embedder] = Embedder) -> None:
    """Each CPU gets a worker. So the texts are read beforehand, and this process writes."""
    model, tokenizer = download()
    workers = ray.data.ActorPoolStrategy(size=int(ray.cluster_resources()["CPU"]))
    texts = ray.data.read_parquet(source).repartition(target_num_rows_per_block=BATCH_SIZE)
    embedded = texts.materialize().map_batches(
        embedder,
        fn_constructor_args=(ray.put(model), tokenizer),
        compute=workers,
        num_cpus=1,
        batch_size=BATCH_SIZE,
    )
    Path(destination).mkdir(parents=True)
    for index, table in enumerate(embedded.iter_batches(batch_size=None, batch_format="pyarrow")):
        pyarrow.parquet.write_table(table, Path(destination, f"{index:06}.parquet"))


if __name__ == "__main__":
    ray.init(sys.argv[3] if len(sys.argv) > 3 else "local")
    embed(sys.argv[1], sys.argv[2])
