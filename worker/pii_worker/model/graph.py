"""One model's graph: windows of token ids in, rows of logits out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import UNSET

from pii_manifests import ModelError
from pii_manifests.manifest import InstalledManifest
from pii_worker.errors import InferenceError
from pii_worker.model.adapters import Adapter
from pii_worker.model.tags import Floats
from pii_worker.model.tokens import Ints, Tokenizer

_INPUT_TYPES: dict[str, type[np.signedinteger[Any]]] = {"tensor(int64)": np.int64, "tensor(int32)": np.int32}
# A batched window is padded by its own length alone, so its result cannot depend on its neighbours.
_LENGTH_STEP = 4
UNMASKED_FROM = 32
"""From this length, a graph may read a batch without padding by a kernel that rounds differently."""


class Output(NamedTuple):
    """What the graph gives for one window."""

    logits: Floats
    """A row for each token of the window, without the special tokens."""
    sensitivity_logit: float | None


class Graph:
    """An open `session` of the model that `manifest`, `adapter` and `tokenizer` describe.

    It adds the special tokens and the padding. `batching` says whether windows may be stacked.
    """

    def __init__(
        self,
        session: Any,
        manifest: InstalledManifest,
        adapter: Adapter,
        tokenizer: Tokenizer,
        batching: bool,
    ) -> None:
        self._session = session
        self._names = manifest.input_names
        self._prefix, self._suffix = tokenizer.prefix, tokenizer.suffix
        self._labels = len(adapter.tags.letters)
        self._window = manifest.window
        self._static = None if manifest.execution is UNSET else manifest.execution
        self.batching = batching and self._static is None
        self.capacity = manifest.window - len(self._prefix) - len(self._suffix)
        if self.capacity <= manifest.stride:
            raise ModelError("invalid_manifest", "`window`, less its special tokens, must exceed `stride`")
        self._types = _input_types(session, manifest)
        outputs = {output.name: output.shape for output in session.get_outputs()}
        shape = outputs.get(manifest.output_name)
        if shape is None or (shape and isinstance(shape[-1], int) and shape[-1] != self._labels):
            raise ModelError(
                "invalid_model",
                f"the graph has no output `{manifest.output_name}` with the config's {self._labels} labels; "
                "use the config that was published with it",
            )
        self.has_sensitivity = adapter.sensitivity_output in outputs
        self._outputs = [manifest.output_name, *[adapter.sensitivity_output] * self.has_sensitivity]

    def padded_length(self, tokens: int) -> int:
        """The length at which a window of this many `tokens` goes into the graph."""
        length = tokens + len(self._prefix) + len(self._suffix)
        if self._static is not None:
            return self._static.static_sequence_length
        return min(length + -length % _LENGTH_STEP, self._window) if self.batching else length

    def batch_key(self, tokens: int) -> tuple[int, bool]:
        """What windows must share to be stacked, for one of this many `tokens`: length and kernel."""
        length = self.padded_length(tokens)
        return length, length >= UNMASKED_FROM and length == tokens + len(self._prefix) + len(self._suffix)

    def run(self, windows: Sequence[Ints]) -> list[Output]:
        """The output for each of `windows`, which must all have the same `batch_key`."""
        first = len(self._prefix)
        shape = (len(windows), self.padded_length(len(windows[0])))
        ids = np.full(shape, self._static.pad_token_id if self._static else 0, np.int64)
        mask = np.zeros(shape, np.int64)
        ids[:, :first] = self._prefix
        for row, window in enumerate(windows):
            end = first + len(window)
            ids[row, first:end] = window
            ids[row, end : end + len(self._suffix)] = self._suffix
            mask[row, : end + len(self._suffix)] = 1
        values = {self._names.input_ids: ids, self._names.attention_mask: mask}
        feed = {
            name: values[name].astype(dtype, copy=False) if name in values else np.zeros(shape, dtype)
            for name, dtype in self._types.items()
        }
        try:
            logits, *heads = self._session.run(self._outputs, feed)
        except Exception:  # Its message can quote token ids.
            logits = None
        if logits is None or logits.shape != (*shape, self._labels):
            raise InferenceError("the model failed to run; check free memory, then run pii-install --verify")
        outputs = [
            Output(
                np.array(logits[row, first : first + len(window)], np.float32),
                float(np.ravel(heads[0])[row]) if heads else None,
            )
            for row, window in enumerate(windows)
        ]
        if not all(np.isfinite(rows).all() and np.isfinite(head or 0) for rows, head in outputs):
            raise InferenceError("the model gave a value that is not finite; install another variant of it")
        return outputs


def _input_types(session: Any, manifest: InstalledManifest) -> dict[str, type[np.signedinteger[Any]]]:
    names = manifest.input_names
    declared = {names.input_ids, names.attention_mask, names.token_type_ids or names.input_ids}
    found = {tensor.name: tensor.type for tensor in session.get_inputs()}
    if found.keys() != declared or not all(kind in _INPUT_TYPES for kind in found.values()):
        raise ModelError(
            "invalid_model",
            f"the graph's inputs are {', '.join(sorted(found))}, but `input_names` needs the integer tensors "
            f"{', '.join(sorted(declared))}; correct it and install the model again",
        )
    return {name: _INPUT_TYPES[kind] for name, kind in found.items()}
