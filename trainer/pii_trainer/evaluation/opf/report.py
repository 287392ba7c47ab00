"""What `opf eval` prints and writes: metrics on the screen, a preview, and rows of predictions."""

import argparse
from collections.abc import Iterator, Mapping

import numpy as np

from pii_trainer.datasets import Example
from pii_trainer.evaluation.opf.metrics import Metrics
from pii_trainer.evaluation.opf.readers import Reading
from pii_trainer.evaluation.opf.records import keyed
from pii_trainer.evaluation.opf.tagging import Tagged, tag_names
from pii_worker.model.tags import Tags


def metric_lines(values: Mapping[str, float], options: argparse.Namespace) -> Iterator[str]:
    """A line for each of `values` that the `options` ask to see. Untyped, none about labels shows."""
    hidden = () if options.per_class else ("by_class.",)
    for name, value in values.items():
        if not name.startswith(
            hidden if options.eval_mode == "typed" else ("by_class.", "loss", "token_acc")
        ):
            is_count = name.startswith("n_") or "_chars." in name
            yield f"{name}: {value:.{0 if is_count else 4}f}"


def count_lines(metrics: Metrics, tags: Tags) -> Iterator[str]:
    """A line for each of `tags` that occurs in `metrics`, with its numbers of true and predicted tokens."""
    true, predicted = metrics.confusion.sum(axis=1), metrics.confusion.sum(axis=0)
    for tag, name in enumerate(tag_names(tags)):
        if true[tag] or predicted[tag]:
            yield f"label_counts.{name}: {true[tag]} true, {predicted[tag]} predicted"


def preview_lines(
    example: Example, truth: Tagged, reading: Reading, tags: Tags, options: argparse.Namespace
) -> Iterator[str]:
    """The text of `example`, and each token's tag in `truth` and in the `reading`."""
    names, (_, starts, ends) = tag_names(tags), reading.tokens
    # repr keeps line breaks and terminal escapes out of the output.
    yield f"preview of {example.id}: {example.text[: options.preview_max_chars]!r}"
    for index in range(min(len(starts), options.preview_max_tokens)):
        if ends[index] <= options.preview_max_chars:
            token = example.text[starts[index] : ends[index]]
            true, predicted = names[truth.path[index]], names[reading.found.path[index]]
            yield f"{index:>5} {token!r:<20} true {true:<20} predicted {predicted}"


def prediction_row(
    example: Example, truth: Tagged, reading: Reading, tags: Tags, options: argparse.Namespace
) -> dict[str, object]:
    """The line of --predictions-out for `example`."""
    row: dict[str, object] = {
        "example_id": example.id,
        "text": example.text,
        "predicted_spans": keyed(example.text, reading.found.characters),
    }
    count, wanted = options.predictions_token_logprobs_topk, options.predictions_token_logprobs_example_id
    if count and wanted in (None, example.id) and reading.log_probabilities is not None:
        names = tag_names(tags)
        row["token_logprobs_topk"] = [
            {
                "token_idx": index,
                "token_id": int(reading.tokens.ids[index]),
                "label_space": "token",
                "pred_label_id": int(reading.found.path[index]),
                "gold_label_id": int(truth.path[index]),
                "pred_label": names[reading.found.path[index]],
                "gold_label": names[truth.path[index]],
                "topk_logprobs": [
                    {"label_id": tag, "label": names[tag], "logprob": float(scores[tag])}
                    for tag in np.argsort(-scores, kind="stable")[:count].tolist()
                ],
            }
            for index, scores in enumerate(
                reading.log_probabilities[: options.predictions_token_logprobs_max_tokens]
            )
        ]
    return row
