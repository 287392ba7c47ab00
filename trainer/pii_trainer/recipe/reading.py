"""Reading with a model in training. In INT8 that is several times as fast as in PyTorch."""

import tempfile
from collections.abc import Collection
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from pii_installer import export
from pii_installer.export import bert
from pii_trainer.training.package import tags_of
from pii_worker.model.session import open_session


class Tagger:
    """The checkpoint in `folder`, with its `tokenizer` and the names of its `tags`."""

    def __init__(self, folder: Path) -> None:
        model, _ = export.load_classifier(folder)
        self.tokenizer, self.tags = export.load_tokenizer(folder), tags_of(model)
        weights = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
        graph = bert.build(model.config.to_dict(), weights, ["input_ids", "attention_mask"])
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, export.GRAPH)
            path.write_bytes(graph.SerializeToString())
            self._session = open_session(path, torch.get_num_threads())

    def read(self, ids: NDArray[np.int64]) -> NDArray[np.float32]:
        """The probability of each tag for each token of one window."""
        inputs = {"input_ids": ids[None], "attention_mask": np.ones_like(ids[None])}
        logits = self._session.run(None, inputs)[0][0]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def share_of(self, rows: NDArray[np.float32], kinds: Collection[str]) -> NDArray[np.float32]:
        """For each of the `rows` that `read` gave, the probability of any of `kinds`."""
        return np.asarray(rows[:, [tag[2:] in kinds for tag in self.tags]].sum(axis=1))
