"""Running the rounds. A finished stage is a folder, which a later run takes up."""

import functools
import shutil
import sys
from pathlib import Path
from random import Random

import msgspec
import torch
from tokenizers import Tokenizer
from transformers import PreTrainedModel

from pii_installer import export
from pii_installer.tuning.measure import Bench
from pii_manifests import KINDS, documents
from pii_manifests.files import write_atomically
from pii_trainer.recipe import student
from pii_trainer.recipe.mining import hardest
from pii_trainer.recipe.rounds import ROUNDS, SHIPPED_MEAN_OF, draw_examples
from pii_trainer.recipe.thresholds import choose_min_scores
from pii_trainer.training.loop import Schedule, fit
from pii_trainer.training.package import write_package
from pii_trainer.training.report import install_into, installed
from pii_trainer.training.windows import cut_windows
from pii_worker.model.tags import bioes_labels

_BATCH_TOKENS = 768


def train(data: Path, work: Path, device: str) -> tuple[PreTrainedModel, Tokenizer]:
    if not _stage(work, 0).exists():
        _say("choosing the vocabulary and narrowing the base")
        sample = draw_examples(ROUNDS[0], 0, data)
        _save(*student.untrained_model(sample, student.LAYERS, student.WIDTH), _stage(work, 0))
    tokenizer = export.load_tokenizer(_stage(work, 0))
    for number, plan in enumerate(ROUNDS, 1):
        if _stage(work, number).exists():
            continue
        model = _mean(work, range(number - plan.averaged, number))
        model.to(device)
        drawn = list(
            cut_windows(draw_examples(plan, number, data), tokenizer, bioes_labels(KINDS), student.WINDOW)
        )
        windows = hardest(model, drawn, plan.share, Random(number))
        sizes = [sum(len(window.ids) for window in some) for some in (windows, drawn)]
        _say(f"round {number} of {len(ROUNDS)}: training on {sizes[0]:,} of {sizes[1]:,} tokens")
        checkpoint = work / f"round-{number}.checkpoint"
        fit(
            model,
            [windows],
            Schedule(plan.learning_rate, _BATCH_TOKENS, number, plan.final_share),
            checkpoint,
        )
        _save(model, tokenizer, _stage(work, number))
        checkpoint.unlink()
    return _mean(work, range(len(ROUNDS) + 1)[-SHIPPED_MEAN_OF:]), tokenizer


def _mean(work: Path, rounds: range) -> PreTrainedModel:
    models = [export.load_classifier(_stage(work, number))[0] for number in rounds]
    for weights in zip(*(model.parameters() for model in models), strict=True):
        weights[0].data = torch.stack(weights).detach().mean(0)
    return models[0]


def _stage(work: Path, number: int) -> Path:
    return work / f"round-{number}"


def _save(model: PreTrainedModel, tokenizer: Tokenizer, folder: Path) -> None:
    staged = folder.with_suffix(".partial")
    shutil.rmtree(staged, ignore_errors=True)
    model.save_pretrained(staged)
    tokenizer.save(str(staged / export.TOKENIZER), pretty=False)
    staged.rename(folder)


def _say(message: str) -> None:
    print(message, file=sys.stderr)


def publish(model: PreTrainedModel, tokenizer: Tokenizer, work: Path, destination: Path) -> dict[str, float]:
    """Install the model in `destination` with the default scores that suit it, and return those."""
    package = work / "package"
    write = functools.partial(
        write_package,
        model,
        tokenizer,
        package,
        name="pii-worker built-in model",
        license="Apache-2.0",
        window=student.WINDOW,
        notices={name: (Path(__file__).parent / name).read_bytes() for name in ("LICENSE", "NOTICE")},
    )
    write(min_score={})
    with installed(package) as manifest:
        min_score = choose_min_scores(manifest)
    write(min_score=min_score)
    _allow_batching(install_into(package, destination))
    return min_score


def _allow_batching(path: Path) -> None:
    """Record what tuning's probe finds. The rest of tuning holds for one CPU only, so it is not shipped."""
    located = documents.load_runtime(path)
    batching = Bench(located).can_batch(Path(located.model_dir) / located.model_path)
    write_atomically(
        path, documents.encode(msgspec.structs.replace(located, model_dir=".", batching=batching))
    )
