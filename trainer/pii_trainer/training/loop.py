"""The optimiser's loop: seeded, and resumable at any saved step with the same result."""

import functools
import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm
from transformers import PreTrainedModel

from pii_manifests import PiiError
from pii_trainer.training.progress import Epoch, Loss, Progress, best_of, copy, restore, save
from pii_trainer.training.windows import Window, batches, shuffled_batches

SAVE_EVERY_SECONDS = 30
_QUICKLY_SAVED_WEIGHTS = 5_000_000
_MOST_WARM_UP_STEPS = 60
_READING_BATCH_TOKENS = 2048


@dataclass(frozen=True)
class Schedule:
    """The rate rises to `learning_rate`, then falls in a line to `final_share` of it."""

    learning_rate: float
    batch_tokens: int = 512
    seed: int = 0
    final_share: float = 0.0
    head_factor: float = 1.0
    """How much faster the classifier learns. New rows in it have far to go."""
    batch_size: int | None = None
    """The windows in a batch, in place of `batch_tokens`."""
    batches_per_step: int = 1
    weight_decay: float = 0.01
    max_grad_norm: float = 1.0
    """Gradients are not clipped if this is 0 or less."""
    is_constant: bool = False
    """Whether the rate is `learning_rate` throughout."""
    keeps_best: bool = False
    """Whether the weights of the best epoch are kept, not those of the last."""
    in_bfloat16: bool = False
    """Whether products are taken in bfloat16, which is far faster where the processor has it."""


def fit(
    model: PreTrainedModel,
    epochs: Sequence[Sequence[Window]],
    schedule: Schedule,
    checkpoint: Path | None = None,
    after_epoch: Callable[[int], None] | None = None,
    validate: Callable[[], Loss] | None = None,
) -> list[Epoch]:
    """Train `model` in place. Progress is saved to `checkpoint`, and taken up from it if it exists."""
    steps = _plan(epochs, schedule)
    # Frozen, the embeddings of words that the data lacks stay comparable with those of words that it has.
    model.get_input_embeddings().requires_grad_(False)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    head = set(model.get_submodule("classifier").parameters())
    groups = [
        {"params": [weight for weight in weights if weight not in head], "factor": 1.0},
        {"params": [weight for weight in weights if weight in head], "factor": schedule.head_factor},
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=schedule.weight_decay, fused=True)
    progress = restore(checkpoint, weights, optimizer) if checkpoint and checkpoint.exists() else Progress()
    history = progress.history

    def finish_epoch() -> bool:
        """If the last step ended one. A saved state never holds this, so a resumed run does it first."""
        if not history or (progress.step < len(steps) and steps[progress.step][0] == history[-1].number):
            return False
        history[-1].validation = validate() if validate else None
        if schedule.keeps_best and best_of(history) is history[-1]:
            progress.best_weights = [weight.detach().clone() for weight in weights]
        return True

    # Dropout stays off: on a CPU it costs more time than it repays.
    model.eval()
    if schedule.in_bfloat16:
        # On a CPU the fused attention is the slower in this type.
        model.set_attn_implementation("eager")
    finish_epoch()
    # A large model's checkpoint takes seconds to write.
    interval = SAVE_EVERY_SECONDS * max(1, sum(weight.numel() for weight in weights) / _QUICKLY_SAVED_WEIGHTS)
    saved_at = time.monotonic()
    with tqdm(total=len(steps), initial=progress.step, unit="step", desc="training", disable=None) as bar:
        for number, parts in steps[progress.step :]:
            if not history or history[-1].number != number:
                history.append(Epoch(number))
            epoch, began = history[-1], time.monotonic()
            loss = _backward(model, parts, schedule)
            if schedule.max_grad_norm > 0:
                torch.nn.utils.clip_grad_norm_(weights, schedule.max_grad_norm)
            for group in optimizer.param_groups:
                group["lr"] = group["factor"] * _rate(schedule, progress.step, len(steps))
            optimizer.step()
            optimizer.zero_grad()
            progress.step += 1
            epoch.steps += 1
            epoch.seconds += time.monotonic() - began
            epoch.training = epoch.training.plus(loss)
            bar.set_postfix(loss=f"{loss.mean:.4f}", refresh=False)
            bar.update()
            if checkpoint and (progress.step == len(steps) or time.monotonic() - saved_at >= interval):
                save(checkpoint, weights, optimizer, progress)
                saved_at = time.monotonic()
            if finish_epoch() and after_epoch:
                after_epoch(number)
    if progress.best_weights:
        copy(progress.best_weights, weights)
    return history


def _plan(epochs: Sequence[Sequence[Window]], schedule: Schedule) -> list[tuple[int, list[list[Window]]]]:
    """Each step's epoch and batches."""
    rng, size, group = random.Random(schedule.seed), schedule.batch_size, schedule.batches_per_step
    steps: list[tuple[int, list[list[Window]]]] = []
    for number, windows in enumerate(epochs, 1):
        order = (
            shuffled_batches(len(windows), size, rng)
            if size
            else batches(windows, schedule.batch_tokens, rng)
        )
        parts = [[windows[index] for index in batch] for batch in order]
        steps += ((number, parts[start : start + group]) for start in range(0, len(parts), group))
    return steps


def _backward(model: PreTrainedModel, parts: Sequence[Sequence[Window]], schedule: Schedule) -> Loss:
    """Add up the gradients of one step, whose batches are `parts`."""
    tokens = sum(len(window.ids) for batch in parts for window in batch)
    result = Loss()
    for batch in parts:
        with torch.autocast(model.device.type, torch.bfloat16, enabled=schedule.in_bfloat16):
            rows = _log_probabilities(model, batch)
        total, loss = _loss(rows, batch)
        if not total.isfinite():
            raise PiiError("training diverged; start again with a lower --learning-rate")
        (total / (tokens if schedule.batch_size else schedule.batch_tokens * len(parts))).backward()
        result = result.plus(loss)
    return result


def predict(model: PreTrainedModel, windows: Sequence[Window]) -> Iterator[tuple[int, Tensor]]:
    """Each window's index and log-probabilities, in no particular order."""
    model.eval()
    for indexes in batches(windows, _READING_BATCH_TOKENS, random.Random(0)):
        with torch.no_grad():
            rows = _log_probabilities(model, [windows[index] for index in indexes]).cpu()
        yield from zip(indexes, rows.split([len(windows[index].ids) for index in indexes]), strict=True)


def mean_loss(model: PreTrainedModel, windows: Sequence[Window]) -> Loss:
    """`model`'s loss on `windows`."""
    losses = (_loss(rows, [windows[index]])[1] for index, rows in predict(model, windows))
    read_in = batches(windows, _READING_BATCH_TOKENS, random.Random(0))
    return functools.reduce(Loss.plus, losses)._replace(batches=len(read_in))


def _log_probabilities(model: PreTrainedModel, batch: Sequence[Window]) -> Tensor:
    """One row for each token of `batch`, without padding."""
    lengths = np.array([len(window.ids) for window in batch])
    present = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(present.shape, model.config.pad_token_id or 0)
    ids[present] = np.concatenate([window.ids for window in batch])
    mask = torch.from_numpy(present).to(model.device)
    logits: Tensor = model(
        input_ids=torch.from_numpy(ids).to(model.device), attention_mask=mask.long()
    ).logits
    return logits[mask].float().log_softmax(-1)


def _loss(rows: Tensor, batch: Sequence[Window]) -> tuple[Tensor, Loss]:
    """Minus the log of the probability left to allowed tags, plus the divergence from any teacher."""
    allowed = torch.from_numpy(np.concatenate([window.allowed for window in batch])).to(rows.device)
    loss = -rows.masked_fill(~allowed, -torch.inf).logsumexp(-1).sum()
    for window, own in zip(batch, rows.split([len(window.ids) for window in batch]), strict=True):
        if window.teacher is not None:
            teacher = torch.from_numpy(window.teacher).to(rows)
            loss = loss + (torch.xlogy(teacher, teacher) - teacher * own).sum()
    right = allowed.gather(1, rows.argmax(-1, keepdim=True)).sum()
    return loss, Loss(loss.item(), int(right), len(rows), 1)


def _rate(schedule: Schedule, step: int, steps: int) -> float:
    if schedule.is_constant:
        return schedule.learning_rate
    rise = (step + 1) / min(_MOST_WARM_UP_STEPS, steps // 10 + 1)
    fall = 1 - (1 - schedule.final_share) * step / steps
    return schedule.learning_rate * min(rise, fall)
