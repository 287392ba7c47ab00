"""Privacy Filter's network, arranged so that a CPU can train it in little memory.

The experts and the embeddings are 99% of the weights. They are frozen and stay as the checkpoint stores
them, which is BF16. An expert is widened to FP32 only for the moment in which it multiplies the tokens that
were routed to it, and once more in the backward pass, so no wide copy outlives its product. The routers are
frozen too, since the experts cannot adapt to other tokens. Attention, norms and classifier train in FP32.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from transformers import OpenAIPrivacyFilterConfig, OpenAIPrivacyFilterModel
from transformers import OpenAIPrivacyFilterPreTrainedModel as PreTrainedPrivacyFilter
from transformers.modeling_outputs import TokenClassifierOutput

from pii_manifests import ModelError

# The checkpoint calls the last layer `score`; the training loop looks for `classifier`.
_STORED_HEAD, _HEAD = "score.", "classifier."


class Network(PreTrainedPrivacyFilter):
    """The token classifier for `config`, with the weights that `read` gives for Transformers' names."""

    def __init__(self, config: OpenAIPrivacyFilterConfig, read: Callable[[str], Tensor]) -> None:
        super().__init__(config)
        with torch.device("meta"):  # Nothing is allocated for weights that are about to be replaced.
            self.model = OpenAIPrivacyFilterModel(config)
            self.classifier = nn.Linear(config.hidden_size, len(config.id2label or ()))
        self.model.rotary_emb = type(self.model.rotary_emb)(config)
        self._adopt(read)
        for layer in self.model.layers:
            layer.mlp.experts = _FrozenExperts(layer.mlp.experts)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> TokenClassifierOutput:
        """The logits for `input_ids`, a padded batch in which `attention_mask` marks the real tokens."""
        embedded = self.model.embed_tokens(input_ids).float()
        hidden = self.model(inputs_embeds=embedded, attention_mask=attention_mask).last_hidden_state
        return TokenClassifierOutput(logits=self.classifier(hidden))

    def tensors(self) -> dict[str, Tensor]:
        """The present weights, under the names that a checkpoint in Transformers' layout has."""
        return {_stored_name(name): tensor.cpu().contiguous() for name, tensor in self.state_dict().items()}

    def _adopt(self, read: Callable[[str], Tensor]) -> None:
        for name, expected in list(self.named_parameters()):
            stored = read(_stored_name(name))
            if stored.shape != expected.shape:
                raise ModelError(
                    "invalid_model",
                    f"{_stored_name(name)} in the base lacks the shape that its config gives; "
                    "use the config that was saved with these weights",
                )
            is_frozen = ".mlp." in name or ".embed_tokens." in name
            weight = stored if is_frozen else stored.to(torch.float32, copy=True)
            owner, _, attribute = name.rpartition(".")
            setattr(self.get_submodule(owner), attribute, nn.Parameter(weight, requires_grad=not is_frozen))


def _stored_name(name: str) -> str:
    return name.replace(_HEAD, _STORED_HEAD)


class _FrozenExperts(nn.Module):
    """Computes what Transformers' experts do. Those would keep an FP32 copy of each for the backward pass."""

    def __init__(self, experts: Any) -> None:
        super().__init__()
        self.gate_up_proj, self.gate_up_proj_bias = experts.gate_up_proj, experts.gate_up_proj_bias
        self.down_proj, self.down_proj_bias = experts.down_proj, experts.down_proj_bias
        self.alpha, self.limit = experts.alpha, experts.limit

    def forward(self, hidden: Tensor, chosen: Tensor, shares: Tensor) -> Tensor:
        """`chosen` and `shares` give each row of `hidden` its experts and their weights."""
        experts, order = chosen.flatten().sort(stable=True)
        tokens = order // chosen.shape[1]
        counts = experts.bincount(minlength=len(self.down_proj)).tolist()
        inner = _by_expert(hidden.index_select(0, tokens), self.gate_up_proj, counts)
        gate, up = (inner + self.gate_up_proj_bias[experts]).chunk(2, dim=-1)
        gate, up = gate.clamp(max=self.limit), up.clamp(-self.limit, self.limit)
        outer = _by_expert(gate * torch.sigmoid(self.alpha * gate) * (up + 1), self.down_proj, counts)
        weighted = (outer + self.down_proj_bias[experts]) * shares.flatten()[order, None]
        return torch.zeros_like(hidden).index_add(0, tokens, weighted)


class _ByExpert(torch.autograd.Function):
    """Rows that are sorted by expert, each times its expert's matrix. Only the rows get a gradient."""

    @staticmethod
    def forward(context: Any, rows: Tensor, matrices: Tensor, counts: Sequence[int]) -> Tensor:
        context.matrices, context.counts = matrices, counts
        return _products(rows, matrices, counts)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _products(gradient, context.matrices.mT, context.counts), None, None


_by_expert: Callable[[Tensor, Tensor, Sequence[int]], Tensor] = _ByExpert.apply


def _products(rows: Tensor, matrices: Tensor, counts: Sequence[int]) -> Tensor:
    wide = torch.empty_like(matrices[0], dtype=torch.float32)
    parts = rows.split(list(counts))
    return torch.cat([part @ wide.copy_(matrices[expert]) for expert, part in enumerate(parts) if len(part)])
