"""One run of pii-train, from data sets to an installable folder."""

import gc
import hashlib
import sys
from collections.abc import Iterable, Sequence
from random import Random

import torch
from tqdm import tqdm

from pii_manifests import KINDS, PiiError
from pii_trainer.datasets import DatasetError, Example, split_messages
from pii_trainer.training import labels, output
from pii_trainer.training.base import Base, set_kinds
from pii_trainer.training.blurring import blurred, words_in
from pii_trainer.training.families import Family, open_base
from pii_trainer.training.loop import Schedule, fit, mean_loss
from pii_trainer.training.options import Options
from pii_trainer.training.report import validation_lines
from pii_trainer.training.retention import anchored
from pii_trainer.training.windows import Window, cut_windows
from pii_worker.model.tags import bioes_labels

_MOST_WINDOWS_BLURRED = 2_000


def train(options: Options) -> None:
    """Train as `options` ask, write the model to their output folder, and print its validation scores."""
    validation = _fit_and_write(options)
    gc.collect()  # Scoring installs the model, which needs as much memory again as its weights.
    for line in validation_lines(options.output_dir, validation):
        _say(line)


def _fit_and_write(options: Options) -> list[Example]:
    """Returns the examples that were held out."""
    device = usable_device(options.device)
    torch.manual_seed(options.seed)
    base, family = open_base(options.base)
    training, validation = _split(options, base)
    kinds = _kinds(options, base, family, [*training, *validation])
    set_kinds(base, kinds)
    base.model.to(device)
    tags = bioes_labels(kinds)
    held_out = list(cut_windows(validation, base.tokenizer, tags, base.window))
    epochs = _epochs(options, base, family, training, tags)
    schedule = Schedule(
        options.learning_rate, options.batch_tokens, options.seed, head_factor=family.head_factor
    )
    checkpoint = output.begin(options.output_dir, _fingerprint(base, epochs, schedule))

    def after_epoch(number: int) -> None:
        if held_out:
            _say(f"epoch {number} of {len(epochs)}: validation loss {mean_loss(base.model, held_out):.4f}")

    _say(f"training on {len(training):,} texts for {len(epochs)} epochs, with {len(validation):,} held out")
    fit(base.model, epochs, schedule, checkpoint, after_epoch)
    family.write(base, options.output_dir)
    output.finish(options.output_dir)
    return validation


def usable_device(name: str) -> torch.device:
    """The PyTorch device called `name`, once a tensor has been made on it."""
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except Exception:
        raise PiiError(
            f"PyTorch cannot use the device {name}; use --device cpu, or install a build for it"
        ) from None
    return device


def _split(options: Options, base: Base) -> tuple[list[Example], list[Example]]:
    training = _read(options.datasets, options, base)
    if options.validation_dataset:
        return training, _read(options.validation_dataset, options, base)
    if not options.validation_split or len(training) < 2:
        return training, []
    Random(options.seed).shuffle(training)
    count = max(1, int(len(training) * options.validation_split))
    return training[count:], training[:count]


def _read(sources: Sequence[str], options: Options, base: Base) -> list[Example]:
    own = {*base.kinds, *options.declared}
    if unknown := set(options.kinds or ()) - own - set(KINDS):
        raise PiiError(f"--kinds names {min(unknown)}, which the base lacks; list it in --label-space-json")
    files = labels.read_labelled(sources, options.kinds, options.declared, own)
    for line in labels.describe(files):
        _say(line)
    examples = [example for examples in files.values() for example in examples]
    if options.dataset_variant == "message":
        return [turn for example in examples for turn in split_messages(example)]
    return examples


def _kinds(options: Options, base: Base, family: Family, examples: Sequence[Example]) -> list[str]:
    found = {span.label for example in examples for span in example.spans}
    if unseen := [kind for kind in options.declared if kind not in {*found, *base.kinds, *KINDS}]:
        raise DatasetError(f"no text has a span of {unseen[0]}; add some, or take it out of the label space")
    replayed = KINDS if options.replay and family.uses_generated_labels else ()
    kinds = list(dict.fromkeys([*base.kinds, *replayed, *sorted(found)]))
    if not kinds:
        raise DatasetError("no text has a span, and the base knows no kind; add labelled texts")
    if len(kinds) > labels.MOST_KINDS:
        raise DatasetError(f"a model can have {labels.MOST_KINDS} kinds, not {len(kinds)}; merge some labels")
    return kinds


def _epochs(
    options: Options, base: Base, family: Family, examples: Sequence[Example], tags: Sequence[str]
) -> list[list[Window]]:
    def cut(some: Iterable[Example]) -> list[Window]:
        return list(cut_windows(some, base.tokenizer, tags, base.window))

    def prepared(some: Iterable[Example]) -> list[Window]:
        return anchored(base.model, cut(some)) if base.kinds else cut(some)

    size = len(cut(examples))
    if not size:
        raise DatasetError("there is no text to train on; check the data sets")
    count = options.epochs or family.default_epochs(size)
    replay = family.default_replay(size, base.kinds) if options.replay is None else options.replay
    new_kinds = set(options.declared) - {*KINDS, *base.kinds}
    extra = family.generated(count * replay, options.seed, new_kinds)
    is_blurred = bool(new_kinds) and size <= _MOST_WINDOWS_BLURRED
    words, rng = words_in([*examples, *extra]) if is_blurred else [], Random(options.seed)
    own: list[Window] = []
    epochs = []
    # The base reads every text here, which takes minutes if it is large.
    for epoch in tqdm(range(count), unit="epoch", desc="preparing", leave=False, disable=None):
        if is_blurred:
            own = prepared(blurred(example, new_kinds, words, rng) for example in examples)
        elif not own:
            own = prepared(examples)
        generated = extra[epoch::count]
        epochs.append([*own, *(cut(generated) if family.uses_generated_labels else prepared(generated))])
    return epochs


def _fingerprint(base: Base, epochs: Sequence[Sequence[Window]], schedule: Schedule) -> str:
    digest = hashlib.sha256(repr((schedule, base.model.config.id2label)).encode())
    for weight in base.model.parameters():
        digest.update(weight.detach().flatten()[:1024].float().cpu().numpy().tobytes())
    for windows in epochs:
        for window in windows:
            digest.update(window.ids.tobytes() + window.allowed.tobytes())
    return digest.hexdigest()


def _say(message: str) -> None:
    tqdm.write(message, file=sys.stderr)
