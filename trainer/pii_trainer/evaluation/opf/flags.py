"""The flags of `opf eval`. Any of them makes pii-eval score as that command does."""

import argparse
from pathlib import Path
from typing import Any

from pii_manifests import command

_NUMBER: dict[str, Any] = {"type": command.whole_number(1), "metavar": "N"}
_SWITCH: dict[str, Any] = {"action": "store_true"}
_FILE: dict[str, Any] = {"type": Path, "metavar": "FILE"}
_LOGPROBS = "predictions_token_logprobs"

# By name: the default, the help, and how it is parsed.
_FLAGS: dict[str, tuple[object, str, dict[str, Any]]] = {
    "checkpoint": (None, "a folder of weights, a run.json, or privacy-filter", {"metavar": "DIR"}),
    "device": ("cpu", "cpu, cuda, coreml or directml", {}),
    "n_ctx": (None, "the tokens in a window (default: the model's)", _NUMBER),
    "window_batch_size": (None, "the most windows that are read at once", _NUMBER),
    "decode_mode": ("viterbi", "the best path, or each top tag", {"choices": ("viterbi", "argmax")}),
    "viterbi_calibration_path": (None, "a file of the six transition biases", _FILE),
    "trim_whitespace": (True, "at a span's ends", {"action": argparse.BooleanOptionalAction}),
    "eval_mode": ("typed", "whether labels must match", {"choices": ("typed", "untyped")}),
    "span_metrics_space": ("char", "the unit in which spans are compared", {"choices": ("char", "token")}),
    "discard_overlapping_predicted_spans": (False, "within each label", _SWITCH),
    "discard_overlapping_ground_truth_spans": (False, "within each label", _SWITCH),
    "skip_non_ascii_examples": (False, "score only texts in ASCII", _SWITCH),
    "per_class": (False, "print the scores of each class and tag", _SWITCH),
    "label_counts": (False, "print how often each tag is true and predicted", _SWITCH),
    "progress_every": (None, "a line on stderr after so many texts", _NUMBER),
    "metrics_out": (None, "write the metrics as JSON", _FILE),
    "timings_out": (None, "write the times as JSON", _FILE),
    f"{_LOGPROBS}_topk": (
        0,
        "add each token's best tags to --predictions-out",
        _NUMBER | {"type": command.whole_number(0)},
    ),
    f"{_LOGPROBS}_example_id": (None, "for this text only", {"metavar": "ID"}),
    f"{_LOGPROBS}_max_tokens": (None, "for so many tokens of a text", _NUMBER),
    "preview": (False, "print one text, with its tags", _SWITCH),
    "preview_example_id": (None, "which text (default: the first)", {"metavar": "ID"}),
    "preview_max_tokens": (256, "how many of its tokens", _NUMBER),
    "preview_max_chars": (4000, "how many of its characters", _NUMBER),
}
_ONE_PROCESS = "texts are prepared and written in one process"
# By name: the values that hold here anyway, and why no other can. A switch has None.
_REFUSED: dict[str, tuple[tuple[int, ...] | None, str]] = {
    "preprocess_workers": ((0, 1), _ONE_PROCESS),
    "prediction_write_workers": ((0, 1), _ONE_PROCESS),
    "preprocess_chunksize": ((16,), _ONE_PROCESS),
    "experts_per_token": ((), "the graph is built for `num_experts_per_tok` in the checkpoint's config"),
    "attn_low_precision": (None, "it is a setting of PyTorch, and the model runs on ONNX Runtime"),
    "moe_triton": (None, "it is a kernel for PyTorch, and the model runs on ONNX Runtime"),
    "debug_decode": (None, "offsets come from the input, so tokens are never decoded back to text"),
}
_NEEDS = {
    f"{_LOGPROBS}_topk": "predictions_out",
    f"{_LOGPROBS}_example_id": f"{_LOGPROBS}_topk",
    f"{_LOGPROBS}_max_tokens": f"{_LOGPROBS}_topk",
    **{f"preview_{name}": "preview" for name in ("example_id", "max_tokens", "max_chars")},
}
_FOR_MODEL_ALONE = (
    "n_ctx",
    "window_batch_size",
    "decode_mode",
    "viterbi_calibration_path",
    f"{_LOGPROBS}_topk",
)


def add_flags(parser: argparse.ArgumentParser) -> None:
    """Add them to pii-eval's `parser`. One that is not given leaves no attribute."""
    add = parser.add_argument_group(
        "as in OpenAI's opf eval",
        "With any of these, the metrics are opf's, and the model reads alone unless --policy is given.",
        argument_default=argparse.SUPPRESS,
    ).add_argument
    for name, (default, meaning, parsing) in _FLAGS.items():
        shown = f"{meaning} (default: {default})" if default else meaning
        add(flag(name), help=shown, **parsing)
    for name, (values, _) in _REFUSED.items():
        parsing = _SWITCH if values is None else {"type": int}
        add(flag(name), help=argparse.SUPPRESS, **parsing)


def is_selected(given: argparse.Namespace) -> bool:
    """Whether the parsed arguments, `given`, hold any of them."""
    return any(name in given for name in (*_FLAGS, *_REFUSED))


def completed(parser: argparse.ArgumentParser, given: argparse.Namespace) -> argparse.Namespace:
    """The arguments that `parser` was `given`, with the defaults. One that cannot apply is a usage error."""
    values = vars(given)
    for name, (allowed, reason) in _REFUSED.items():
        if name in values and values[name] not in (allowed or ()):
            parser.error(f"{flag(name)} cannot apply: {reason}; leave it out")
    for name, needed in _NEEDS.items():
        if values.get(name) and not values.get(needed):
            parser.error(f"{flag(name)} needs {flag(needed)}")
    for name in _FOR_MODEL_ALONE:
        if values.get(name) and given.policy:
            parser.error(f"{flag(name)} is for the model alone, and --policy scores the whole detector")
    if given.manifest and "checkpoint" in values:
        parser.error("give either --manifest or --checkpoint, not both")
    for name in ("per_class", "label_counts", "preview"):
        if name in values and given.json:
            parser.error(f"{flag(name)} prints lines, and --json prints one object; leave one out")
    if given.kinds:
        parser.error("--kinds does not go with opf's flags, whose metrics count every class")
    return argparse.Namespace(**{name: row[0] for name, row in _FLAGS.items()} | values)


def flag(name: str) -> str:
    """The flag that sets the attribute `name`."""
    return "--" + name.replace("_", "-")
