"""One run of pii-train, from data sets to an installable folder."""

import gc
import hashlib
import sys
import time
from collections.abc import Sequence

import torch
from tqdm import tqdm

from pii_manifests import EXTRA_KINDS, PiiError
from pii_trainer.datasets import Example
from pii_trainer.training import data, labels, output
from pii_trainer.training.base import Base, set_kinds
from pii_trainer.training.families import open_base
from pii_trainer.training.loop import Schedule, fit, mean_loss
from pii_trainer.training.options import Options
from pii_trainer.training.package import Saving
from pii_trainer.training.progress import Loss
from pii_trainer.training.report import validation_lines
from pii_trainer.training.summary import write_summary
from pii_trainer.training.windows import Window


def train(options: Options) -> None:
    """Train as `options` ask, write the model to their output folder, and print its validation scores."""
    validation = _fit_and_write(options)
    gc.collect()  # Scoring installs the model, which needs as much memory again as its weights.
    for line in validation_lines(options.output_dir, validation):
        _say(line)


def _fit_and_write(options: Options) -> list[Example]:
    """Returns the examples that were held out."""
    began, device = time.monotonic(), usable_device(options.device)
    torch.manual_seed(options.seed)
    base, family = open_base(options.base)
    size = _window(options, base)
    training, validation = data.split(options, base, _say)
    found = {span.label for example in (*training, *validation) for span in example.spans}
    kinds = data.choose_kinds(options, base, family, found)
    # To the base, a new kind most often looks like some identifier. `opf` starts it from a secret.
    exact, similar = set_kinds(base, kinds, like="common_secret" if options.as_opf else "account")
    base.model.to(device)
    # These stay as the base has them, off unless a policy asks for them.
    inherited = set(EXTRA_KINDS).intersection(base.kinds) - found - set(base.own_kinds)
    held_out = data.windows_of(validation, base, size, inherited)
    epochs = data.plan_epochs(options, base, family, training, size, inherited)
    schedule = Schedule(
        options.learning_rate,
        options.batch_tokens,
        options.seed,
        head_factor=family.head_factor,
        batch_size=options.batch_size,
        batches_per_step=options.grad_accum_steps,
        weight_decay=options.weight_decay,
        max_grad_norm=options.max_grad_norm,
        is_constant=options.as_opf,
        keeps_best=options.keeps_best,
    )
    checkpoint = output.begin(options.output_dir, _fingerprint(base, epochs, schedule), resume=options.resume)
    losses: list[Loss] = []

    def validate() -> Loss:
        losses.append(mean_loss(base.model, held_out))
        return losses[-1]

    def after_epoch(number: int) -> None:
        if held_out:
            _say(f"epoch {number} of {len(epochs)}: validation loss {losses[-1].mean:.4f}")

    sizes = f"{len(training):,} texts for {len(epochs)} epochs, with {len(validation):,} held out"
    _say(f"training {options.base} on {sizes}")
    history = fit(base.model, epochs, schedule, checkpoint, after_epoch, validate if held_out else None)

    has_new_head = kinds != list(base.kinds)
    version = "custom" if has_new_head else base.category_version
    if options.label_space_json:
        version = labels.read_version(options.label_space_json)
    staged = output.staging(options.output_dir)
    family.write(base, staged, Saving(version, options.output_param_dtype, frozenset(kinds) - inherited))
    facts = {
        "encoding": family.encoding,
        "resolved_n_ctx": size,
        "elapsed_s": time.monotonic() - began,
        "checkpoint_category_version": base.category_version,
        "output_head_reinitialized": has_new_head,
        "output_head_rows_copied": (exact + similar) * has_new_head,
        "output_head_rows_copied_exact": exact * has_new_head,
        "output_head_rows_copied_fallback": similar,
        "num_train_examples": len(training),
        "num_validation_examples": len(validation),
        "num_train_windows": len(epochs[0]),
        "num_validation_windows": len(held_out),
    }
    write_summary(staged, options, schedule, history, facts)
    output.finish(options.output_dir, staged)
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


def _window(options: Options, base: Base) -> int:
    """The most tokens in a window."""
    special = base.tokenizer.num_special_tokens_to_add(False)
    if options.n_ctx is not None and not special < options.n_ctx <= base.longest_window:
        raise PiiError(
            f"--n-ctx cannot apply: this base reads from {special + 1} to {base.longest_window} tokens"
        )
    return options.n_ctx or base.window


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
