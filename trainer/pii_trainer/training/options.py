"""What a user asked of pii-train."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Options:
    """The command's arguments, by their names. `declared` are the kinds in its label space."""

    datasets: list[str]
    output_dir: Path
    base: str
    declared: list[str]
    kinds: list[str] | None
    dataset_variant: Literal["full", "message"]
    validation_dataset: list[str]
    validation_split: float
    epochs: int | None
    learning_rate: float
    batch_tokens: int
    replay: int | None
    seed: int
    device: str
    resume: bool
