"""Does an installed INT8 model, behind a real worker, find names as well as the Transformers pipeline?

python benchmarks/ner_parity.py DATASET

It needs the `train` extra and downloads dslim/bert-base-NER. It exits 1 if the worker falls short.
"""

import argparse
import hashlib
import itertools
import json
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
from tokenizers import Tokenizer

from pii_manifests import documents
from pii_manifests.manifest import RuntimeManifest
from pii_trainer.datasets import read_examples
from pii_trainer.evaluation import score
from pii_worker import Span

MODEL = "dslim/bert-base-NER"
KIND = "private_person"
TOLERANCE = 0.02
LONG_TOKENS = 100_000
NAME = "Henrietta Okonkwo"
SCRIPTS = Path(sysconfig.get_path("scripts"))

Predictions = list[list[Span]]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("dataset", help="JSON Lines with names labelled, such as Universal NER's en_ewt dev")
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "pii-ner-parity"))
    parser.add_argument("--tune", action="store_true", help="measure the tuned graph, not the exported one")
    args = parser.parse_args()

    examples = list(read_examples(args.dataset, kinds={KIND}))
    texts = [example.text for example in examples]
    install = [MODEL, "--variant", "cpu_int8", "--tune" if args.tune else "--no-tune"]
    subprocess.run([SCRIPTS / "pii-install", *install, "--dest", args.work / "model"], check=True)
    manifest = documents.load_runtime(args.work / "model")

    rows = pipeline_predictions(manifest.revision, texts, args.work)
    rows["pii-worker"] = detect(args.work / "model", texts)
    print(f"{len(texts)} texts, {sum(len(example.spans) for example in examples)} names; by overlap:")
    f1 = {}
    for name, predictions in rows.items():
        rates = score(examples, predictions, {KIND}).by_kind[KIND]["overlap"]
        f1[name] = rates.f1 or 0
        print(f"  {name:<22} P {rates.precision or 0:.3f}  R {rates.recall or 0:.3f}  F1 {f1[name]:.3f}")

    text, tokens = long_text(manifest, texts)
    last = [text[span.start : span.end] for span in detect(args.work / "model", [text])[0][-1:]]
    print(f"last span of a text of {tokens:,} tokens: {last}")
    return 0 if f1["pii-worker"] >= max(f1.values()) - TOLERANCE and last == [NAME] else 1


def detect(model: Path, texts: Sequence[str]) -> Predictions:
    """The model's spans alone, from a child process."""
    params = {"texts": texts, "offsets": "codepoint", "policy": {"rules": False}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "detect", "params": params}).encode()
    reply = subprocess.run(
        [SCRIPTS / "pii-worker", "--manifest", model / "run.json"],
        input=len(body).to_bytes(4, "big") + body,
        stdout=subprocess.PIPE,
        check=True,
    ).stdout
    return [[Span(**span) for span in row["spans"]] for row in json.loads(reply[4:])["result"]["results"]]


def pipeline_predictions(revision: str, texts: Sequence[str], work: Path) -> dict[str, Predictions]:
    """The FP32 pipeline's spans under two ways of joining tokens. They take minutes, so they are kept."""
    key = hashlib.sha256(json.dumps([revision, version("transformers"), texts]).encode()).hexdigest()
    kept = work / f"pipeline-{key[:16]}.json"
    if not kept.exists():
        kept.write_bytes(msgspec.json.encode(run_pipeline(revision, texts)))
    return msgspec.json.decode(kept.read_bytes(), type=dict[str, Predictions])


def run_pipeline(revision: str, texts: Sequence[str]) -> dict[str, Predictions]:
    from transformers import pipeline
    from transformers.pipelines import AggregationStrategy

    tagger: Any = pipeline("token-classification", model=MODEL, revision=revision, device="cpu")
    rows: dict[str, Predictions] = {}
    for text in texts:
        # The pipeline's own three steps, so that one inference serves both strategies.
        outputs = [tagger.forward(inputs) for inputs in tagger.preprocess(text, is_split_into_words=False)]
        for strategy in (AggregationStrategy.SIMPLE, AggregationStrategy.FIRST):
            groups = tagger.postprocess(outputs, aggregation_strategy=strategy)
            names = [group for group in groups if group["entity_group"] == "PER"]
            spans = [Span(name["start"], name["end"], KIND, float(name["score"]), "model") for name in names]
            rows.setdefault(f"Transformers, {strategy.value}", []).append(spans)
    return rows


def long_text(manifest: RuntimeManifest, texts: Sequence[str]) -> tuple[str, int]:
    """Real sentences, then a name that is in none of them."""
    tokenizer = Tokenizer.from_file(str(Path(manifest.model_dir, manifest.tokenizer_path)))
    lines, tokens = [], 0
    for line in itertools.cycle(texts):
        if tokens >= LONG_TOKENS:
            break
        lines.append(line)
        tokens += len(tokenizer.encode(line, add_special_tokens=False))
    text = "\n".join([*lines, f"This letter was signed by {NAME}"])
    return text, len(tokenizer.encode(text, add_special_tokens=False))


if __name__ == "__main__":
    sys.exit(main())
