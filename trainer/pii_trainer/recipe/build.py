"""The stages of a build: vocabulary, teacher, labels, rounds, the installed model, and its screen.

Each finished stage is a folder or a file in the work folder, put there by one rename. A later run skips
those that exist, and training goes on from its last checkpoint.
"""

import dataclasses
import functools
import itertools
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
from pii_trainer.datasets import write_examples
from pii_trainer.datasets.files import find_files, read_rows
from pii_trainer.recipe import labelling, mixture, real_names, screen, student, teacher, words
from pii_trainer.recipe.mining import hardest
from pii_trainer.recipe.reading import reader
from pii_trainer.recipe.rounds import PUBLISHED, ROUNDS
from pii_trainer.recipe.screen.texts import READ_BY_MODEL
from pii_trainer.recipe.thresholds import choose_min_scores
from pii_trainer.training.loop import Schedule, fit
from pii_trainer.training.package import write_package
from pii_trainer.training.report import install_into, installed
from pii_trainer.training.windows import cut_windows
from pii_worker.model.tags import bioes_labels

_BATCH_TOKENS = 768
_VOCABULARY_CHARACTERS = 500_000


def rebuild(data: Path, start: Path, work: Path, destination: Path, device: str) -> dict[str, float]:
    """Build the model and return its default thresholds.

    Args:
        data: The folder that holds the public sets, in `train`, `unlabelled` and `eval`.
        start: The folder of the earlier built-in model, whose training is continued.
        work: The folder for the stages.
        destination: The folder to install the model in.
        device: The PyTorch device to train on.
    """
    find_files(_training_files(data))
    find_files(data / "unlabelled" / name for name in READ_BY_MODEL)
    find_files(data / "eval" / name for name in real_names.LANGUAGE_OF)
    work.mkdir(parents=True, exist_ok=True)
    extend_vocabulary(data, start, work)
    train_teacher(data, work, device)
    sources = mixture.Mixture(data, label_text(data, work, after_round=0))
    for number, plan in enumerate(ROUNDS, 1):
        if plan.relabels:
            sources = mixture.Mixture(data, label_text(data, work, after_round=number - 1))
        train_round(number, sources, work, device)
    min_score = publish(data, work, destination)
    _say("training the screen")
    screen.add_to(destination / documents.RUNTIME_MANIFEST_NAME, screen.train(data, work, start))
    return min_score


def extend_vocabulary(data: Path, start: Path, work: Path) -> None:
    """Write round 0 in `work`: the model in `start`, with pieces for the text in `data`."""
    if _stage(work, 0).exists():
        return
    _say("extending the vocabulary")
    texts = ("\n".join(row["text"] for _, row in read_rows(path)) for path in _training_files(data))
    openings = (text[:_VOCABULARY_CHARACTERS] for text in texts)
    _save(*student.extended(start, itertools.chain(openings, [" ".join(words.names())])), _stage(work, 0))


def train_teacher(data: Path, work: Path, device: str) -> None:
    """Write the teacher in `work`, trained on `device` from the labelled sets in `data`."""
    if (work / "teacher").exists():
        return
    _say("training the teacher")
    checkpoint = work / "teacher.checkpoint"
    _save(*teacher.train(data / "train", checkpoint, device), work / "teacher")
    checkpoint.unlink()


def label_text(data: Path, work: Path, after_round: int) -> Path:
    """Label each unlabelled set in `data` with the teacher in `work`, and return the folder of labels.

    If `after_round` is not 0, the teacher reads mostly what that round's model is unsure of.
    """
    folder = work / (f"labelled-{after_round}" if after_round else "labelled")
    folder.mkdir(exist_ok=True)
    waiting = [name for name in labelling.TOKENS if not (folder / name).exists()]
    if not waiting:
        return folder
    teachers, students = (
        (reader(export.load_classifier(model)[0]), export.load_tokenizer(model))
        for model in (work / "teacher", _stage(work, after_round))
    )
    is_wanted = functools.partial(labelling.is_doubtful, *students) if after_round else None
    for name in waiting:
        _say(f"labelling {name}")
        examples = labelling.label(data / "unlabelled" / name, labelling.TOKENS[name], *teachers, is_wanted)
        write_examples(examples, folder / name)
    return folder


def train_round(number: int, sources: mixture.Mixture, work: Path, device: str) -> None:
    """Write round `number` in `work`, trained on `device` from the rounds before it and from `sources`."""
    if _stage(work, number).exists():
        return
    plan = ROUNDS[number - 1]
    model = _blend(work, plan.start or {number - 1: 1.0})
    tokenizer = export.load_tokenizer(_stage(work, number - 1))
    others, foreign = (
        cut_windows(examples, tokenizer, bioes_labels(KINDS), student.WINDOW)
        for examples in sources.draw(plan, seed=100 + number)
    )
    drawn = [*others, *(dataclasses.replace(window, miss_cost=plan.miss_cost) for window in foreign)]
    windows = hardest(reader(model), drawn, plan.share, Random(number)) if plan.share < 1 else drawn
    sizes = [sum(len(window.ids) for window in some) for some in (windows, drawn)]
    _say(f"round {number} of {len(ROUNDS)}: training on {sizes[0]:,} of {sizes[1]:,} tokens")
    checkpoint = work / f"round-{number}.checkpoint"
    schedule = Schedule(plan.learning_rate, _BATCH_TOKENS, number, plan.final_share)
    fit(model.to(device), [windows], schedule, checkpoint)
    _save(model, tokenizer, _stage(work, number))
    checkpoint.unlink()


def _blend(work: Path, shares: dict[int, float]) -> PreTrainedModel:
    """The weighted mean of some rounds' weights."""
    models = [export.load_classifier(_stage(work, number))[0] for number in shares]
    for weights in zip(*(model.parameters() for model in models), strict=True):
        parts = [share * weight.detach() for share, weight in zip(shares.values(), weights, strict=True)]
        weights[0].data = torch.stack(parts).sum(0)
    return models[0]


def _training_files(data: Path) -> list[Path]:
    return [
        *(data / "train" / name for name in mixture.LABELLED),
        *(data / "unlabelled" / name for name in (*labelling.TOKENS, *mixture.NAMELESS)),
    ]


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


def publish(data: Path, work: Path, destination: Path) -> dict[str, float]:
    """Install the model trained in `work` in `destination`. Return its thresholds, chosen on `data`."""
    model = _blend(work, PUBLISHED)
    tokenizer = export.load_tokenizer(_stage(work, 0))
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
        min_score = choose_min_scores(manifest, data / "eval")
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
