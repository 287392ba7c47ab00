"""One run of pii-eval with `opf`'s flags, from data sets to metrics and files."""

import argparse
import json
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from tqdm import tqdm

from pii_installer.export.privacy_filter import ENCODING
from pii_manifests import families
from pii_manifests.documents import MAX_CONFIG_BYTES, read_json
from pii_manifests.files import write_atomically
from pii_manifests.labels import suggest_kind
from pii_trainer.datasets import DatasetError, Example
from pii_trainer.datasets.files import write_rows
from pii_trainer.evaluation.opf import report
from pii_trainer.evaluation.opf.metrics import Metrics
from pii_trainer.evaluation.opf.readers import DetectorReader, ModelReader, Reading, open_model
from pii_trainer.evaluation.opf.records import read_records
from pii_trainer.evaluation.opf.tagging import Tagged, path_of, tagged
from pii_trainer.evaluation.predicting import Run, batches, size_of
from pii_worker.model.adapters.openai import ENTITIES
from pii_worker.model.reader import Model

Reader = ModelReader | DetectorReader


def evaluate(files: Sequence[Path], options: argparse.Namespace) -> tuple[list[str], list[Example], Run]:
    """Score `files` and write the outputs that the `options` name.

    Returns the lines to print, and for pii-eval's own reports the examples and the predictions, by kind.
    """
    began = time.perf_counter()
    examples = _read(files, options)
    was_read = time.perf_counter()
    checkpoint, model = open_model(options)
    labels = {span.label for example in examples for span in example.spans}
    reader = (DetectorReader if options.policy else ModelReader)(model, labels, options)
    was_loaded = time.perf_counter()

    is_typed, previewed = options.eval_mode == "typed", options.preview_example_id or examples[0].id
    metrics = Metrics(reader.tags, typed=is_typed, by_token=options.span_metrics_space == "token")
    lines, rows, predictions = [f"checkpoint: {checkpoint}"], [], []
    for example, truth, reading in _readings(examples, reader, options):
        metrics.add(example, truth, reading)
        predictions.append(
            [replace(span, label=reader.kinds[span.label]) for span in reading.found.characters]
        )
        if options.predictions_out:
            rows.append(report.prediction_row(example, truth, reading, reader.tags, options))
        if options.preview and example.id == previewed:
            lines += report.preview_lines(example, truth, reading, reader.tags, options)
    seconds = {
        "read": was_read - began,
        "load": was_loaded - was_read,
        "eval": time.perf_counter() - was_loaded,
    }

    values = metrics.result()
    counts = {"examples": len(examples), "tokens": int(values["n_tokens"]), **asdict(reader.work)}
    if options.predictions_out:
        write_rows(rows, options.predictions_out)
    _write_documents(values, counts, seconds, _config(checkpoint, model, reader, options), options)
    lines += report.metric_lines(values, options)
    if options.label_counts and is_typed:
        lines += report.count_lines(metrics, reader.tags)
    return lines, _by_kind(examples, reader), Run(predictions, size_of(examples), seconds["eval"])


def _read(files: Sequence[Path], options: argparse.Namespace) -> list[Example]:
    records = read_records(files, dict(options.map), turns=options.dataset_variant == "message")
    wanted = (one for one in records if one.text.isascii() or not options.skip_non_ascii_examples)
    examples = list(islice(wanted, options.max_examples))
    if not examples:
        raise DatasetError('there is nothing to score; write one {"text": ..., "spans": {...}} a line')
    named = {options.preview_example_id, options.predictions_token_logprobs_example_id} - {None}
    if named - {example.id for example in examples}:
        raise DatasetError("no text that is scored has that id; --predictions-out lists each `example_id`")
    return examples


def _readings(
    examples: Sequence[Example], reader: Reader, options: argparse.Namespace
) -> Iterator[tuple[Example, Tagged, Reading]]:
    trim, discard = options.trim_whitespace, options.discard_overlapping_ground_truth_spans
    readings = (reading for batch in batches(examples) for reading in reader.read(batch))
    bar = tqdm(examples, unit="text", leave=False, disable=None)
    for done, (example, reading) in enumerate(zip(bar, readings, strict=True), 1):
        spans = [replace(span, label=reader.classes.of_label[span.label]) for span in example.spans]
        path = path_of(spans, reading.tokens, reader.tags)
        yield (
            example,
            tagged(example.text, reading.tokens, path, reader.tags, trim=trim, discard=discard),
            reading,
        )
        if options.progress_every and done % options.progress_every == 0:
            tqdm.write(f"progress: {done} of {len(examples)} examples", file=sys.stderr)


def _by_kind(examples: Sequence[Example], reader: Reader) -> list[Example]:
    def kind(label: str) -> str:
        return reader.kinds.get(label) or suggest_kind(label) or label

    return [
        replace(one, spans=tuple(replace(span, label=kind(span.label)) for span in one.spans), kinds=None)
        for one in examples
    ]


def _config(checkpoint: str, model: Model, reader: Reader, options: argparse.Namespace) -> dict[str, object]:
    manifest, calibration = model.manifest, options.viterbi_calibration_path
    stored = read_json(Path(manifest.model_dir, manifest.config_path), MAX_CONFIG_BYTES)
    is_filter = families.named(manifest.adapter) is families.PRIVACY_FILTER
    return {
        "checkpoint": checkpoint,
        "dataset": " ".join(options.datasets),
        "dataset_variant": options.dataset_variant,
        "category_version": stored.get("category_version")
        or ("v2" if model.adapter.tags.entities == ENTITIES else "custom"),
        "device": options.device,
        "resolved_n_ctx": reader.n_ctx,
        "encoding": stored.get("encoding", ENCODING if is_filter else None),
        "attention_impl": "banded" if is_filter else "dense",
        "decode_mode": options.decode_mode,
        "viterbi_calibration_path": calibration and str(calibration),
    }


def _write_documents(
    values: dict[str, float],
    counts: dict[str, int],
    seconds: dict[str, float],
    config: dict[str, object],
    options: argparse.Namespace,
) -> None:
    rates = {name: count / seconds["eval"] for name, count in counts.items() if name.endswith("tokens")}
    if options.metrics_out:
        summary = counts | {f"{name}_per_s": rate for name, rate in rates.items()}
        more = {"elapsed_s": seconds["eval"], "eval_mode": options.eval_mode}
        more |= {name: values.get(name) for name in ("loss", "token_accuracy")}
        given = {"dataset": config["dataset"]} | vars(options)
        arguments = {name: value for name, value in given.items() if not isinstance(value, list)}
        document = {"summary": summary | more, "metrics": values, "config": config, "args": arguments}
        _write_json(document, options.metrics_out)
    if options.timings_out:
        timings = {
            "schema_version": "opf.eval.timings.v1",
            "counts": counts,
            "config": config,
            "timings_seconds": seconds | {"total": sum(seconds.values())},
            "throughput_tokens_per_second": rates,
            "throughput_notes": dict.fromkeys(
                rates, "over `eval`: tokenising, inference, decoding and scoring"
            ),
        }
        _write_json(timings, options.timings_out)


def _write_json(document: dict[str, Any], path: Path) -> None:
    write_atomically(
        path.resolve(), json.dumps(document, indent=2, sort_keys=True, default=str).encode() + b"\n"
    )
