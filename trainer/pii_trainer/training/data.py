"""A run's texts: reading and splitting them, the kinds that they teach, and the windows of each epoch."""

from collections.abc import Collection, Iterable, Sequence
from random import Random

from msgspec.structs import replace
from tqdm import tqdm

from pii_installer.progress import Report
from pii_manifests import EXTRA_KINDS, KINDS, PiiError
from pii_trainer.datasets import DatasetError, Example, split_messages
from pii_trainer.training import labels
from pii_trainer.training.base import Base
from pii_trainer.training.blurring import blurred, words_in
from pii_trainer.training.families import Family
from pii_trainer.training.options import Options, Variant
from pii_trainer.training.package import tags_of
from pii_trainer.training.retention import anchored
from pii_trainer.training.windows import Window, cut_windows, kinds_of

_MOST_WINDOWS_BLURRED = 2_000


def split(options: Options, base: Base, say: Report) -> tuple[list[Example], list[Example]]:
    """The texts to train `base` on, and those to hold out. `say` gets a line about each file."""
    training = _read(options.datasets, options.dataset_variant, options, base, say)
    validation: list[Example] = []
    if options.validation_dataset:
        variant = options.validation_dataset_variant or options.dataset_variant
        validation = _read(options.validation_dataset, variant, options, base, say)
    elif options.validation_split and len(training) > 1:
        Random(options.seed).shuffle(training)
        count = max(1, int(len(training) * options.validation_split))
        training, validation = training[count:], training[:count]
    return training[: options.max_train_examples], validation[: options.max_validation_examples]


def _read(
    sources: Sequence[str], variant: Variant, options: Options, base: Base, say: Report
) -> list[Example]:
    own = {*base.kinds, *options.declared}
    if unknown := set(options.kinds or ()) - own - set(KINDS):
        raise PiiError(f"--kinds names {min(unknown)}, which the base lacks; list it in --label-space-json")
    files = labels.read_labelled(sources, options.kinds, options.declared, own, complete=options.as_opf)
    for line in labels.describe(files):
        say(line)
    examples = [example for examples in files.values() for example in examples]
    if variant == "message":
        return [turn for one in examples for turn in split_messages(one, keep_crossing=not options.as_opf)]
    return examples


def choose_kinds(options: Options, base: Base, family: Family, found: Collection[str]) -> list[str]:
    """The kinds of the trained model, if its texts have spans of the kinds `found`."""
    if options.as_opf:
        kinds = list(options.declared or base.kinds)
        if unknown := sorted(set(found) - set(kinds)):
            raise DatasetError(
                f"the model would have no class for {unknown[0]}; list it in --label-space-json"
            )
    elif unseen := [kind for kind in options.declared if kind not in {*found, *base.kinds, *KINDS}]:
        raise DatasetError(f"no text has a span of {unseen[0]}; add some, or take it out of the label space")
    else:
        kinds = [*base.kinds]
    replayed = KINDS if options.replay and family.uses_generated_labels else ()
    kinds = list(dict.fromkeys([*kinds, *replayed, *sorted(found)]))
    if not kinds:
        raise DatasetError("no text has a span, and the base knows no kind; add labelled texts")
    if len(kinds) > labels.MOST_KINDS:
        raise DatasetError(f"a model can have {labels.MOST_KINDS} kinds, not {len(kinds)}; merge some labels")
    return kinds


def windows_of(
    examples: Iterable[Example], base: Base, size: int, unlabelled: Collection[str]
) -> list[Window]:
    """`examples` in windows of this `size` for `base`. They say nothing about the kinds `unlabelled`."""
    tags = tags_of(base.model)
    everything = frozenset(kinds_of(tags))

    def narrowed(example: Example) -> Example:
        kinds = (everything if example.kinds is None else example.kinds).difference(unlabelled)
        return replace(
            example, spans=tuple(s for s in example.spans if s.label not in unlabelled), kinds=kinds
        )

    return list(cut_windows(map(narrowed, examples), base.tokenizer, tags, size))


def plan_epochs(
    options: Options,
    base: Base,
    family: Family,
    examples: Sequence[Example],
    size: int,
    unlabelled: Collection[str],
) -> list[list[Window]]:
    """Each epoch's windows: `examples` as `windows_of` cuts them, and what keeps `base` from forgetting."""

    def prepared(some: Iterable[Example]) -> list[Window]:
        windows = windows_of(some, base, size, unlabelled)
        return anchored(base.model, windows) if base.kinds and not options.as_opf else windows

    total = len(windows_of(examples, base, size, unlabelled))
    if not total:
        raise DatasetError("there is no text to train on; check the data sets")
    count = options.epochs or family.default_epochs(total)
    replay = family.default_replay(total, base.kinds) if options.replay is None else options.replay
    new_kinds = set(options.declared) - {*KINDS, *base.kinds}
    extra = family.generated(count * replay, options.seed, new_kinds)
    # Generated texts mention organisations and places without marking them.
    unmarked = set(EXTRA_KINDS).intersection(base.kinds)
    is_blurred = bool(new_kinds) and total <= _MOST_WINDOWS_BLURRED and not options.as_opf
    words, rng = words_in([*examples, *extra]) if is_blurred else [], Random(options.seed)
    own: list[Window] = []
    epochs = []
    # The base reads every text here, which takes minutes if it is large.
    for epoch in tqdm(range(count), unit="epoch", desc="preparing", leave=False, disable=None):
        if is_blurred:
            own = prepared(blurred(example, new_kinds, words, rng) for example in examples)
        elif not own:
            own = prepared(examples)
        generated = windows_of(extra[epoch::count], base, size, EXTRA_KINDS)
        is_open = unmarked or not family.uses_generated_labels
        epochs.append([*own, *(anchored(base.model, generated) if is_open else generated)])
    return epochs
