"""Privacy Filter in Transformers, in FP32: what the installed graph is compared with."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pii_worker.model.tags import Floats
from pii_worker.model.tokens import Ints

_BATCH_TOKENS = 1024


class Reference:
    """The checkpoint in `weights`, run on `threads`. It needs 11 GiB, so its logits are kept in `cache`."""

    def __init__(self, weights: Path, threads: int, cache: Path) -> None:
        self._weights, self._threads, self._cache = weights, threads, cache

    def logits(self, rows: Sequence[Ints]) -> list[Floats]:
        """The logits for each of `rows` of token ids. The model is loaded only if they are not cached."""
        key = hashlib.sha256(repr([str(self._weights), [row.tolist() for row in rows]]).encode())
        file = self._cache / f"fp32-{key.hexdigest()[:16]}.npy"
        if not file.exists():
            found: dict[int, Floats] = {}
            for batch in _batches(rows):
                found.update(zip(batch, self.run([rows[index] for index in batch]), strict=True))
            self._cache.mkdir(parents=True, exist_ok=True)
            np.save(file, np.concatenate([found[index] for index in range(len(rows))]))
        return np.split(np.load(file), np.cumsum([len(row) for row in rows[:-1]], dtype=int))

    def run(self, rows: Sequence[Ints]) -> list[Floats]:
        """One forward pass over `rows`, padded to the longest."""
        import torch

        ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(row).long() for row in rows], batch_first=True)
        mask = torch.arange(ids.shape[1]) < torch.tensor([[len(row)] for row in rows])
        with torch.inference_mode():
            logits = self._model(input_ids=ids, attention_mask=mask.long()).logits.numpy()
        return [logits[index, : len(row)] for index, row in enumerate(rows)]

    @cached_property
    def _model(self) -> Any:
        import torch

        from pii_installer.export import load_classifier

        torch.set_num_threads(self._threads)
        return load_classifier(self._weights)[0].eval()


def _batches(rows: Sequence[Ints]) -> Iterator[list[int]]:
    batch: list[int] = []
    for index in sorted(range(len(rows)), key=lambda index: len(rows[index])):
        if batch and (len(batch) + 1) * len(rows[index]) > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(index)
    yield batch
