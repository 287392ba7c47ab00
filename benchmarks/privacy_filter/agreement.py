"""Whether the installed graph labels text as the FP32 model does, and in windows as in one pass."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.privacy_filter import data
from benchmarks.privacy_filter.runners import Installed, Reference
from pii_installer.export.privacy_filter.attention import BLOCK
from pii_installer.export.privacy_filter.config import architecture
from pii_manifests.documents import read_json
from pii_trainer.datasets import Example
from pii_trainer.evaluation import Scores, score
from pii_worker.detect.boundaries import repair
from pii_worker.model.decoding import decode
from pii_worker.model.loading import read_adapter
from pii_worker.model.tags import Floats
from pii_worker.model.tokens import Ints, Tokens
from pii_worker.model.windows import plan_windows
from pii_worker.monitor import Monitor
from pii_worker.text.spans import Span

_EXACT_WINDOW = 256 * BLOCK


def with_fp32(installed: Installed, reference: Reference, folder: Path) -> Iterator[str]:
    """Table rows that compare `installed` with `reference` on two of the sets in `folder`."""
    for name in ("kiji_e2e", "en_gum"):
        examples = data.examples(folder, name)
        tokens = installed.tokenizer.encode([example.text for example in examples], Monitor())
        rows = [one.ids for one in tokens]
        exact, rounded = reference.cached_logits(rows), installed.logits(rows)
        labels = np.concatenate(exact).argmax(axis=1)
        same = np.mean(labels == np.concatenate(rounded).argmax(axis=1))
        inside = np.mean(labels > 0)
        yield f"Same top label, {name} | {same:.2%} of {len(labels):,} tokens ({inside:.0%} in values)"
        ours, theirs = (_scores(installed, examples, tokens, logits) for logits in (rounded, exact))
        for measure in ("exact", "overlap", "byte"):
            first, second = (scores.micro(measure).f1 or 0 for scores in (ours, theirs))
            yield f"F1 by {measure} match, {name} | {first:.4f}; FP32 {second:.4f}"


def with_one_pass(installed: Installed, folder: Path, tokens: int) -> Iterator[str]:
    """A table row that compares `installed` in windows with one pass, on `tokens` of text from `folder`.

    One pass over so much would need over 10 GiB. Windows that overlap by all that a token can see through
    every layer give the same logits, so those stand in for it.
    """
    manifest = installed.manifest
    (encoded,) = installed.tokenizer.encode([data.long_text(folder, installed.tokenizer, tokens)], Monitor())
    sizes = architecture(read_json(Path(manifest.model_dir, manifest.config_path)))
    whole = _labels(installed, encoded.ids, _EXACT_WINDOW, 2 * sizes.num_hidden_layers * sizes.sliding_window)
    changed = np.count_nonzero(whole != _labels(installed, encoded.ids, manifest.window, manifest.stride))
    yield (
        f"Same top label in windows as in one pass | {1 - changed / len(whole):.3%}: {changed} of "
        f"{len(whole):,} tokens differ ({np.mean(whole > 0):.0%} are in values)"
    )


def _labels(installed: Installed, ids: Ints, window: int, overlap: int) -> Ints:
    kept = []
    for start, end, keep_start, keep_end in plan_windows(len(ids), window, overlap):
        (logits,) = installed.logits([ids[start:end]])
        kept.append(logits[keep_start - start : keep_end - start].argmax(axis=1))
    return np.concatenate(kept)


def _scores(
    installed: Installed, examples: Sequence[Example], tokens: Sequence[Tokens], logits: Sequence[Floats]
) -> Scores:
    """Both sides' logits go through the worker's decoder and repair, with no rules."""
    adapter, kinds = read_adapter(installed.manifest), installed.manifest.label_mapping
    grammar = adapter.grammar({})
    predictions = []
    for example, own_tokens, rows in zip(examples, tokens, logits, strict=True):
        entities = decode([rows], own_tokens, adapter, grammar)
        spans = [
            Span(one.start, one.end, kinds[one.name] or one.name, one.score, "model") for one in entities
        ]
        predictions.append(repair(example.text, spans))
    return score(examples, predictions)
