"""`OPF` and `redact`: settings, a model that loads at first use, and one text at a time."""

import enum
import functools
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final, Literal, Self, get_args

from pii_manifests.documents import read_json
from pii_worker.errors import InputError
from pii_worker.model.adapters.openai import read_biases
from pii_worker.model.decoding import decode as decode_entities
from pii_worker.model.reader import Model
from pii_worker.monitor import Monitor
from pii_worker.opf import checkpoints
from pii_worker.opf.results import OutputMode, RedactionResult, make_result
from pii_worker.text.view import without_surrogates

DecodeMode = Literal["viterbi", "argmax"]
PathLike = str | os.PathLike[str]


class _Inherit(enum.Enum):
    INHERIT = enum.auto()


INHERIT: Final = _Inherit.INHERIT
"""In `DecodeOptions`: keep the instance's own setting."""


class OptionError(InputError, ValueError):
    """A setting has a value that is not allowed."""


@dataclass(frozen=True)
class DecodeOptions:
    """Settings for one call of `OPF.redact`.

    Attributes:
        decode_mode: `viterbi` or `argmax`.
        viterbi_calibration_path: A file of the six biases, or None for the model's own.
    """

    decode_mode: DecodeMode | _Inherit = INHERIT
    viterbi_calibration_path: PathLike | _Inherit | None = INHERIT


class OPF:
    """Redacts with Privacy Filter or a fine-tune of it. The model is loaded at first use.

    Args:
        model: A checkpoint's folder in either layout, a runtime manifest from `pii-install`, or
            `privacy-filter`, which downloads the published model. The default is `$OPF_CHECKPOINT`, else
            `~/.opf/privacy_filter` if it holds weights, else the published model if it is installed.
        context_window_length: The most tokens that the model reads at once. The default is its manifest's.
        trim_whitespace: Whether white space is taken off both ends of each span.
        device: `cpu`, `cuda`, `coreml` or `directml`. One that is unavailable is an error at first use.
        output_mode: `typed` keeps the labels; `redacted` makes every placeholder `<REDACTED>`.
        decode_mode: `viterbi` finds the best well-formed tags; `argmax` takes each token's top tag.
        discard_overlapping_predicted_spans: Has no effect, since spans never overlap.
        output_text_only: Whether `redact` returns only the redacted string.
    """

    def __init__(
        self,
        *,
        model: PathLike | None = None,
        context_window_length: int | None = None,
        trim_whitespace: bool = True,
        device: str = "cpu",
        output_mode: OutputMode = "typed",
        decode_mode: DecodeMode = "viterbi",
        discard_overlapping_predicted_spans: bool = False,
        output_text_only: bool = False,
    ) -> None:
        window = context_window_length
        if window is not None and (type(window) is not int or window < 1):
            raise OptionError("`context_window_length` must be a whole number above 0, or None")
        self._window = window
        self._checkpoint = model
        self._device = device
        self._trim = trim_whitespace
        self._text_only = output_text_only
        self._biases: dict[str, float] = {}
        self._model: Model | None = None
        self._lock = threading.Lock()
        self.set_output_mode(output_mode).set_decode_mode(decode_mode)

    def redact(self, text: str, *, decode: DecodeOptions | None = None) -> RedactionResult | str:
        """Find the values in `text` and replace them. Several threads may call this at once.

        Args:
            text: Of any length.
            decode: Settings for this call alone.

        Returns:
            The result, or only its `redacted_text` if `output_text_only` is set.
        """
        result = self.result(text, decode=decode)
        return result.redacted_text if self._text_only else result

    def result(self, text: str, *, decode: DecodeOptions | None = None) -> RedactionResult:
        """As `redact(text, decode=decode)`, but always the whole result."""
        if not isinstance(text, str):
            raise OptionError(f"`text` must be a string, not {type(text).__name__}")
        decode = decode or DecodeOptions()
        mode = self._decode_mode if decode.decode_mode is INHERIT else decode.decode_mode
        _check_choice("decode_mode", mode, get_args(DecodeMode))
        calibration = decode.viterbi_calibration_path
        biases = self._biases if calibration is INHERIT else _biases_in(calibration)
        model = self._loaded()
        tokens, rows = model.logits(without_surrogates(text), Monitor(), self._window)
        grammar = model.adapter.grammar(biases)
        entities = decode_entities(rows, tokens, model.adapter, grammar, argmax=mode == "argmax")
        return make_result(text, entities, self._output_mode, trim=self._trim)

    def set_model_path(self, model_path: PathLike | None) -> Self:
        """Use the checkpoint or manifest at `model_path` from the next call on."""
        with self._lock:
            self._checkpoint, self._model = model_path, None
        return self

    def set_device(self, *, device: str) -> Self:
        """Run on `device` from the next call on."""
        with self._lock:
            self._device, self._model = device, None
        return self

    def set_output_mode(self, output_mode: OutputMode) -> Self:
        """Set `output_mode` to `typed` or `redacted`."""
        _check_choice("output_mode", output_mode, get_args(OutputMode))
        self._output_mode = output_mode
        return self

    def set_decode_mode(self, decode_mode: DecodeMode) -> Self:
        """Set `decode_mode` to `viterbi` or `argmax`."""
        _check_choice("decode_mode", decode_mode, get_args(DecodeMode))
        self._decode_mode = decode_mode
        return self

    def set_viterbi_decoder(self, calibration_path: PathLike | None = None) -> Self:
        """Decode with Viterbi, using the biases in the file `calibration_path`, or else the model's own."""
        self._biases = _biases_in(calibration_path)
        return self.set_decode_mode("viterbi")

    def trim_whitespace(self, trim: bool = True) -> Self:
        """With `trim`, take white space off both ends of each span."""
        self._trim = trim
        return self

    def output_text_only(self, text_only: bool = True) -> Self:
        """With `text_only`, `redact` returns only the redacted string."""
        self._text_only = text_only
        return self

    def _loaded(self) -> Model:
        with self._lock:
            if self._model is None:
                self._model = checkpoints.load(self._checkpoint, self._device)
            return self._model


def redact(text: str) -> str:
    """`text` with its values replaced, by one shared `OPF` with the default settings."""
    return _shared().result(text).redacted_text


_shared = functools.cache(OPF)


def _biases_in(path: PathLike | None) -> dict[str, float]:
    return {} if path is None else read_biases(read_json(Path(path).expanduser()))


def _check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise OptionError(f"`{name}` must be {' or '.join(choices)}")
