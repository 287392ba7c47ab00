"""What a user asked of pii-train."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Variant = Literal["full", "message"]
ParamDtype = Literal["inherit", "bf16", "fp32"]


@dataclass(frozen=True, kw_only=True)
class Options:
    """The command's arguments, by their names. Those with a default are the flags of `opf train`.

    Attributes:
        declared: The kinds in its label space.
        as_opf: Whether the base was named as a checkpoint, and so is trained by `opf`'s method.
        keeps_best: Whether the best epoch is kept, not the last.
    """

    datasets: list[str]
    output_dir: Path
    base: str
    label_space_json: Path | None
    declared: list[str]
    kinds: list[str] | None
    dataset_variant: Variant
    validation_dataset: list[str]
    validation_split: float
    epochs: int | None
    learning_rate: float
    batch_tokens: int
    replay: int | None
    seed: int
    device: str
    resume: bool
    as_opf: bool
    keeps_best: bool

    n_ctx: int | None = None
    overwrite_output: bool = False
    validation_dataset_variant: Variant | None = None
    max_train_examples: int | None = None
    max_validation_examples: int | None = None
    batch_size: int | None = None
    grad_accum_steps: int = 1
    weight_decay: float = 0.01
    max_grad_norm: float = 1.0
    output_param_dtype: ParamDtype | None = None
    summary_name: str = "finetune_summary.json"
