"""The stages of a build.

    student, cut from the base -> first pass --+--> labels, mistakes -> second pass -> thresholds -> screen
    teacher -----------------------------------+

Each finished stage is a folder or a file in the work folder, put there by one rename. A later run skips
those that exist, and training goes on from its last checkpoint.
"""

import json
import multiprocessing
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from random import Random

import torch
from tokenizers import Tokenizer
from transformers import PreTrainedModel

from pii_installer import export
from pii_manifests import PiiError, documents
from pii_manifests.files import write_atomically
from pii_trainer.datasets.files import find_files
from pii_trainer.recipe import (
    labelling,
    mixture,
    name_lists,
    packaging,
    real_names,
    screen,
    sets,
    stored,
    student,
    teacher,
)
from pii_trainer.recipe.examination import names_f1
from pii_trainer.recipe.mining import hardest
from pii_trainer.recipe.reading import Tagger
from pii_trainer.recipe.real_text import RealText
from pii_trainer.training.loop import Schedule, fit
from pii_trainer.training.windows import Window, cut_windows

# The second pass's text is drawn in parts, so that an interruption loses little.
_DRAWS = 4
# Unlike the mixture, the teacher's text cannot be drawn afresh.
_READINGS_OF_LABELS = 2

_tagger = cache(Tagger)


@dataclass(frozen=True)
class Build:
    """One build, from the public sets in `data`, with its stages in `work`, on the PyTorch `device`."""

    data: Path
    work: Path
    device: str
    in_bfloat16: bool = False

    def run(self, destination: Path) -> Mapping[str, float]:
        """Install the finished model in `destination`, and return its default thresholds."""
        self._check_data()
        self.work.mkdir(parents=True, exist_ok=True)
        _side_by_side([self.train_teacher, self.first_pass])
        self.examine()
        _side_by_side([self.mine, *(partial(self.label, name) for name in sets.load().unlabelled)])
        self.second_pass()
        self.package()
        graph = screen.train(self.data, self.work)
        manifest = packaging.install(self.work / "package", destination)
        screen.add_to(manifest, graph)
        return documents.load_runtime(manifest).min_score

    def train_teacher(self) -> None:
        """Write `teacher`."""
        if not (self.work / "teacher").exists():
            model, tokenizer = teacher.cut_from_base()
            self._fit(model, tokenizer, teacher.windows(self.data, tokenizer), teacher.SCHEDULE, "teacher")

    def first_pass(self) -> None:
        """Write `start`, the student as it is cut from the base, and `first`, after text that has labels."""
        if not (self.work / "start").exists():
            _say("choosing the vocabulary")
            _save(*student.cut_from_base(self.data), self.work / "start")
        drawn = self.work / "first.npz"
        if not drawn.exists():
            stored.write(self._draw(student.FIRST.share, student.FIRST.schedule.seed), drawn)
        self._train("start", [drawn], student.FIRST, "first")

    def examine(self) -> None:
        """Write `scores.json`, and stop unless the teacher finds names better than the student."""
        path = self.work / "scores.json"
        if not path.exists():
            found = {
                name: names_f1(Tagger(self.work / name), self.data / "eval") for name in ("teacher", "first")
            }
            write_atomically(path, json.dumps(found, indent=1).encode())
        teachers, students = (scores["mean"] for scores in json.loads(path.read_bytes()).values())
        _say(f"names, mean overlap F1: the teacher {teachers:.3f}, the student {students:.3f}")
        if teachers <= students:
            raise PiiError(
                f"the teacher is no better than the student, so its labels would teach nothing; "
                f"delete {path} and the folder `teacher` beside it, and give it more text in sets.toml"
            )

    def label(self, name: str) -> None:
        """Write in `labelled` the teacher's labels for the unlabelled set with this `name`."""
        path = self.work / "labelled" / f"{name}.npz"
        path.parent.mkdir(exist_ok=True)
        if not path.exists():
            _say(f"labelling {name}")
            taggers = _tagger(self.work / "teacher"), _tagger(self.work / "first")
            windows = labelling.label(self.data / "unlabelled" / name, sets.load().unlabelled[name], *taggers)
            stored.write(list(windows), path)

    def mine(self) -> None:
        """Write in `mined` what the first pass gets most wrong in fresh draws of the mixture."""
        folder, plan = self.work / "mined", student.SECOND
        folder.mkdir(exist_ok=True)
        for draw in range(_DRAWS):
            if not (path := folder / f"{draw}.npz").exists():
                _say(f"looking for mistakes, {draw + 1} of {_DRAWS}")
                drawn = self._draw(plan.share / _DRAWS, plan.schedule.seed + draw)
                stored.write(hardest(_tagger(self.work / "first"), drawn, plan.kept, Random(draw)), path)

    def second_pass(self) -> None:
        """Write `second`, the finished student."""
        labelled, mined = (sorted((self.work / name).glob("*.npz")) for name in ("labelled", "mined"))
        self._train("first", labelled * _READINGS_OF_LABELS + mined, student.SECOND, "second")

    def package(self) -> None:
        """Write `package`, the student in INT8 with its thresholds."""
        if not (self.work / "package").exists():
            _say("choosing the thresholds")
            staged = self.work / "package.partial"
            packaging.with_thresholds(self.work / "second", staged, self.data / "eval")
            staged.rename(self.work / "package")

    def _check_data(self) -> None:
        table = sets.load()
        needed: dict[str, Iterable[str]] = {
            "train": table.train,
            "unlabelled": table.unlabelled,
            "lists": name_lists.FILES,
            "eval": real_names.LANGUAGE_OF,
        }
        find_files(self.data / folder / name for folder, names in needed.items() for name in names)

    def _draw(self, share: float, seed: int) -> list[Window]:
        tokenizer = export.load_tokenizer(self.work / "start")
        examples = mixture.draw(RealText(self.data, tokenizer), share, seed)
        return list(cut_windows(examples, tokenizer, student.TAGS, student.WINDOW))

    def _train(self, start: str, sources: Sequence[Path], plan: student.Pass, result: str) -> None:
        if (self.work / result).exists():
            return
        windows = [window for path in sources for window in stored.read(path)]
        model, _ = export.load_classifier(self.work / start)
        self._fit(model, export.load_tokenizer(self.work / start), windows, plan.schedule, result)

    def _fit(
        self,
        model: PreTrainedModel,
        tokenizer: Tokenizer,
        windows: Sequence[Window],
        schedule: Schedule,
        result: str,
    ) -> None:
        _say(f"{result}: training on {sum(len(window.ids) for window in windows):,} tokens")
        checkpoint = self.work / f"{result}.checkpoint"
        fit(model.to(self.device), [windows], replace(schedule, in_bfloat16=self.in_bfloat16), checkpoint)
        _save(model, tokenizer, self.work / result)
        checkpoint.unlink()


def _side_by_side(stages: Sequence[Callable[[], None]]) -> None:
    """Two at a time, each with half of the threads, which on few cores beats sharing each step."""
    threads = max(1, torch.get_num_threads() // 2)
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(2, context, torch.set_num_threads, (threads,)) as pool:
        for running in [pool.submit(stage) for stage in stages]:
            running.result()


def _save(model: PreTrainedModel, tokenizer: Tokenizer, folder: Path) -> None:
    staged = folder.with_suffix(".partial")
    shutil.rmtree(staged, ignore_errors=True)
    model.save_pretrained(staged)
    tokenizer.save(str(staged / export.TOKENIZER), pretty=False)
    staged.rename(folder)


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
