"""How far a run has come and how each epoch went, and the file that holds this with the weights."""

import io
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec
import torch
from torch import Tensor

from pii_manifests import PiiError
from pii_manifests.files import write_atomically


class Loss(NamedTuple):
    """The `total` loss over so many `tokens` and `batches`, and how many tokens' top tags were `right`."""

    total: float = 0.0
    right: int = 0
    tokens: int = 0
    batches: int = 0

    @property
    def mean(self) -> float:
        """For each token."""
        return self.total / self.tokens

    def plus(self, other: "Loss") -> "Loss":
        """This and `other` together."""
        return Loss(*map(operator.add, self, other))


@dataclass
class Epoch:
    """How one epoch has gone."""

    number: int
    steps: int = 0
    seconds: float = 0.0
    training: Loss = field(default_factory=Loss)
    validation: Loss | None = None

    @property
    def loss(self) -> float:
        """What epochs are compared by."""
        return (self.validation or self.training).mean


@dataclass
class Progress:
    """The next `step`, the epochs that have begun, and the weights after the best, if those are kept."""

    step: int = 0
    history: list[Epoch] = field(default_factory=list)
    best_weights: list[Tensor] | None = None


def best_of(history: Sequence[Epoch]) -> Epoch:
    """The epoch in `history` with the lowest loss."""
    return min(history, key=lambda epoch: epoch.loss)


def save(path: Path, weights: Sequence[Tensor], optimizer: torch.optim.Optimizer, progress: Progress) -> None:
    """Write the state of a run to `path`."""
    buffer = io.BytesIO()
    state = {
        "weights": [weight.detach() for weight in weights],
        "optimizer": optimizer.state_dict(),
        "step": progress.step,
        "history": msgspec.json.encode(progress.history).decode(),
        "best_weights": progress.best_weights,
    }
    torch.save(state, buffer)
    write_atomically(path, buffer.getvalue())


def restore(path: Path, weights: Sequence[Tensor], optimizer: torch.optim.Optimizer) -> Progress:
    """Give `weights` and `optimizer` the state that `save` wrote to `path`, and return its progress."""
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        copy(state["weights"], weights)
        optimizer.load_state_dict(state["optimizer"])
        history = msgspec.json.decode(state.get("history", "[]"), type=list[Epoch])
        return Progress(int(state["step"]), history, state.get("best_weights"))
    except Exception:
        raise PiiError(f"{path} is damaged; delete it to train from the start") from None


def copy(values: Sequence[Tensor], weights: Sequence[Tensor]) -> None:
    """Give `weights` these `values`."""
    for weight, value in zip(weights, values, strict=True):
        weight.detach().copy_(value)
