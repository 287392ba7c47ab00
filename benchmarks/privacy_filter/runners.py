"""Two ways to get Privacy Filter's logits: the installed graph, and Transformers in FP32."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pii_manifests.manifest import RuntimeManifest
from pii_worker.model.session import open_session
from pii_worker.model.tags import Floats
from pii_worker.model.tokens import Ints, Tokenizer

Matrix = NDArray[np.int64]
_BATCH_TOKENS = 1024


class Installed:
    """The graph and tokenizer of `manifest`, run on `threads` with the worker's settings."""

    def __init__(self, manifest: RuntimeManifest, threads: int) -> None:
        self.manifest = manifest
        self.tokenizer = Tokenizer(Path(manifest.model_dir, manifest.tokenizer_path))
        self.graph = Path(manifest.model_dir, manifest.model_path)
        self.threads = threads

    def logits(self, rows: Sequence[Ints]) -> list[Floats]:
        """The logits for each of `rows` of token ids, each read in one pass."""
        return _in_batches(self._forward, rows)

    def _forward(self, ids: Matrix, mask: Matrix) -> Any:
        return self._session.run(None, {"input_ids": ids, "attention_mask": mask})[0]

    @cached_property
    def _session(self) -> Any:
        return open_session(self.graph, self.threads)


class Reference:
    """The checkpoint in `weights`, run on `threads`. It needs 11 GiB, so its logits are kept in `cache`."""

    def __init__(self, weights: Path, threads: int, cache: Path) -> None:
        self._weights, self._threads, self._cache = weights, threads, cache

    def logits(self, rows: Sequence[Ints]) -> list[Floats]:
        """The logits for each of `rows` of token ids, each read in one pass."""
        return _in_batches(self._forward, rows)

    def cached_logits(self, rows: Sequence[Ints]) -> list[Floats]:
        """Like `logits`, but the model is loaded only if these `rows` have not been run before."""
        key = hashlib.sha256(repr([str(self._weights), [row.tolist() for row in rows]]).encode())
        file = self._cache / f"fp32-{key.hexdigest()[:16]}.npy"
        if not file.exists():
            self._cache.mkdir(parents=True, exist_ok=True)
            np.save(file, np.concatenate(self.logits(rows)))
        return np.split(np.load(file), np.cumsum([len(row) for row in rows[:-1]], dtype=int))

    def _forward(self, ids: Matrix, mask: Matrix) -> Any:
        import torch

        with torch.inference_mode():
            return self._model(input_ids=torch.tensor(ids), attention_mask=torch.tensor(mask)).logits.numpy()

    @cached_property
    def _model(self) -> Any:
        import torch

        from pii_installer.export import load_classifier

        torch.set_num_threads(self._threads)
        return load_classifier(self._weights)[0].eval()


def _in_batches(forward: Callable[[Matrix, Matrix], Any], rows: Sequence[Ints]) -> list[Floats]:
    found: dict[int, Floats] = {}
    for batch in _batches(rows):
        lengths = np.array([len(rows[index]) for index in batch])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate([rows[index] for index in batch])
        for index, logits in zip(batch, forward(ids, mask.astype(np.int64)), strict=True):
            found[index] = logits[: len(rows[index])]
    return [found[index] for index in range(len(rows))]


def _batches(rows: Sequence[Ints]) -> Iterator[list[int]]:
    batch: list[int] = []
    for index in sorted(range(len(rows)), key=lambda index: len(rows[index])):
        if batch and (len(batch) + 1) * len(rows[index]) > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(index)
    yield batch
