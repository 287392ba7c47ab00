"""What differs between the two sorts of base: BERT-like encoders, and Privacy Filter."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from pii_installer.export import CONFIG, privacy_filter
from pii_manifests import KINDS
from pii_manifests.documents import MAX_CONFIG_BYTES, read_json
from pii_trainer.datasets import Example
from pii_trainer.training.base import Base, load_base, locate
from pii_trainer.training.package import Saving, write_package
from pii_trainer.training.privacy_filter import checkpoint
from pii_trainer.training.retention import replayed


@dataclass(frozen=True, kw_only=True)
class Family:
    """How one sort of base is trained and saved.

    Attributes:
        write: Saves the trained base in a folder that pii-install takes.
        encoding: `opf`'s name for its tokenizer.
        head_factor: How much faster than the other weights the classifier learns.
        windows_to_see: With no --epochs, training goes on until it has seen about this many windows,
        epochs: but for no fewer and no more epochs than these two.
        replay_share: With no --replay, each epoch gets this many generated texts for each of the user's,
        replay: but no fewer and no more than these two.
        uses_generated_labels: Whether the generated texts teach the ten kinds. Otherwise the base is only
            held to its own answers on them.
    """

    write: Callable[[Base, Path, Saving], None]
    encoding: str | None
    head_factor: float
    windows_to_see: int
    epochs: tuple[int, int]
    replay_share: float
    replay: tuple[int, int]
    uses_generated_labels: bool

    def default_epochs(self, windows: int) -> int:
        """How many passes to make over that many `windows`."""
        return _clamp(self.windows_to_see // windows, *self.epochs)

    def default_replay(self, windows: int, known: Collection[str]) -> int:
        """How many generated texts join that many `windows`, for a base that finds the kinds `known`."""
        if self.uses_generated_labels and not set(KINDS) <= set(known):
            return 0
        return _clamp(int(self.replay_share * windows), *self.replay)

    def generated(self, count: int, seed: int, new_kinds: Collection[str]) -> Sequence[Example]:
        """`count` texts to replay, fixed by `seed`. They hold no value of the user's `new_kinds`."""
        examples = replayed(count, seed)
        if self.uses_generated_labels:
            return examples
        return [replace(example, spans=(), kinds=frozenset(new_kinds)) for example in examples]


def open_base(name: str) -> tuple[Base, Family]:
    """The model that `--base name` means, and its family."""
    if name in checkpoint.PUBLISHED_NAMES and not (Path(name) / CONFIG).is_file():
        return checkpoint.load_published(), _PRIVACY_FILTER
    folder = locate(name)
    if privacy_filter.fits(read_json(folder / CONFIG, MAX_CONFIG_BYTES)):
        return checkpoint.load(folder), _PRIVACY_FILTER
    return load_base(str(folder)), _ENCODER


def _write_encoder(base: Base, folder: Path, saving: Saving) -> None:
    write_package(
        base.model,
        base.tokenizer,
        folder,
        name="pii-train model",
        window=base.window,
        min_score=base.min_score,
        notices=base.notices,
        saving=saving,
        dither=bool(base.kinds),  # Such a base goes back to a graph's rounded weights.
    )


def _clamp(value: int, least: int, most: int) -> int:
    return max(least, min(value, most))


_ENCODER = Family(
    write=_write_encoder,
    encoding=None,
    head_factor=10,
    windows_to_see=1_000,
    epochs=(3, 40),
    replay_share=2,
    replay=(16, 2_000),
    uses_generated_labels=True,
)
# It learns from fewer texts, and each costs far more. Its classes are not quite our ten kinds, so the
# generator's labels would change what it finds.
_PRIVACY_FILTER = Family(
    write=checkpoint.write,
    encoding=privacy_filter.ENCODING,
    head_factor=3,
    windows_to_see=600,
    epochs=(3, 20),
    replay_share=0.25,
    replay=(2, 500),
    uses_generated_labels=False,
)
