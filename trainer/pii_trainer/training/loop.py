"""The optimiser's loop: seeded, and resumable at any saved step with the same result."""

import io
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
from pii_manifests.files import write_atomically
from pii_trainer.training.windows import Window, batches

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


def fit(
    model: PreTrainedModel,
    epochs: Sequence[Sequence[Window]],
    schedule: Schedule,
    checkpoint: Path | None = None,
    after_epoch: Callable[[int], None] | None = None,
) -> None:
    """Train `model` in place. Progress is saved to `checkpoint`, and taken up from it if it exists."""
    rng = random.Random(schedule.seed)
    steps: list[list[Window]] = []
    epoch_ending_at = {}
    for number, windows in enumerate(epochs, 1):
        steps += ([windows[i] for i in batch] for batch in batches(windows, schedule.batch_tokens, rng))
        epoch_ending_at[len(steps) - 1] = number
    # Frozen, the embeddings of words that the data lacks stay comparable with those of words that it has.
    model.get_input_embeddings().requires_grad_(False)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    head = set(model.get_submodule("classifier").parameters())
    groups = [
        {"params": [weight for weight in weights if weight not in head], "factor": 1.0},
        {"params": [weight for weight in weights if weight in head], "factor": schedule.head_factor},
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    first = _restore(checkpoint, weights, optimizer) if checkpoint and checkpoint.exists() else 0
    # Dropout stays off: on a CPU it costs more time than it repays.
    model.eval()
    # A large model's checkpoint takes seconds to write.
    interval = SAVE_EVERY_SECONDS * max(1, sum(weight.numel() for weight in weights) / _QUICKLY_SAVED_WEIGHTS)
    saved_at = time.monotonic()
    with tqdm(total=len(steps), initial=first, unit="step", desc="training", disable=None) as bar:
        for step in range(first, len(steps)):
            batch = steps[step]
            loss = _loss(_log_probabilities(model, batch), batch) / schedule.batch_tokens
            if not loss.isfinite():
                raise PiiError("training diverged; start again with a lower --learning-rate")
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            for group in optimizer.param_groups:
                group["lr"] = group["factor"] * _rate(schedule, step, len(steps))
            optimizer.step()
            optimizer.zero_grad()
            bar.set_postfix(loss=f"{loss.item():.4f}", refresh=False)
            bar.update()
            if checkpoint and (step + 1 == len(steps) or time.monotonic() - saved_at >= interval):
                _save(checkpoint, weights, optimizer, step + 1)
                saved_at = time.monotonic()
            if after_epoch and step in epoch_ending_at:
                after_epoch(epoch_ending_at[step])


def predict(model: PreTrainedModel, windows: Sequence[Window]) -> Iterator[tuple[int, Tensor]]:
    """Each window's index and log-probabilities, in no particular order."""
    model.eval()
    for indexes in batches(windows, _READING_BATCH_TOKENS, random.Random(0)):
        with torch.no_grad():
            rows = _log_probabilities(model, [windows[index] for index in indexes]).cpu()
        yield from zip(indexes, rows.split([len(windows[index].ids) for index in indexes]), strict=True)


def mean_loss(model: PreTrainedModel, windows: Sequence[Window]) -> float:
    """`model`'s loss for each token of `windows`, on average."""
    total = sum(_loss(rows, [windows[index]]).item() for index, rows in predict(model, windows))
    return total / sum(len(window.ids) for window in windows)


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
    return logits[mask].log_softmax(-1)


def _loss(rows: Tensor, batch: Sequence[Window]) -> Tensor:
    """Minus the log of the probability left to allowed tags, plus the divergence from any teacher."""
    allowed = torch.from_numpy(np.concatenate([window.allowed for window in batch])).to(rows.device)
    loss = -rows.masked_fill(~allowed, -torch.inf).logsumexp(-1).sum()
    for window, own in zip(batch, rows.split([len(window.ids) for window in batch]), strict=True):
        if window.teacher is not None:
            teacher = torch.from_numpy(window.teacher).to(rows)
            loss = loss + (torch.xlogy(teacher, teacher) - teacher * own).sum()
    return loss


def _rate(schedule: Schedule, step: int, steps: int) -> float:
    rise = (step + 1) / min(_MOST_WARM_UP_STEPS, steps // 10 + 1)
    fall = 1 - (1 - schedule.final_share) * step / steps
    return schedule.learning_rate * min(rise, fall)


def _save(path: Path, weights: Sequence[Tensor], optimizer: torch.optim.Optimizer, step: int) -> None:
    buffer = io.BytesIO()
    torch.save(
        {"weights": [w.detach() for w in weights], "optimizer": optimizer.state_dict(), "step": step}, buffer
    )
    write_atomically(path, buffer.getvalue())


def _restore(path: Path, weights: Sequence[Tensor], optimizer: torch.optim.Optimizer) -> int:
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        for weight, saved in zip(weights, state["weights"], strict=True):
            weight.detach().copy_(saved)
        optimizer.load_state_dict(state["optimizer"])
        return int(state["step"])
    except Exception:
        raise PiiError(f"{path} is damaged; delete it to train from the start") from None
