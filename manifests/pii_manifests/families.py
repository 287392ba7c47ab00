"""The families of models. A family is a way of decoding logits, which manifests call an adapter.

To add one, add a row to `FAMILIES`, and the module that the row names to `pii_worker.model.adapters`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from pii_manifests.errors import ModelError

TagScheme = Literal["bio", "bioes"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Family:
    """What the manifests, the installer and the worker need to know about one family."""

    adapter: str
    """Its name in manifests."""
    module: str | None
    """Its module in `pii_worker.model.adapters`, or None if it is known only so that it can be refused."""
    catalog_name: str
    """The catalog's model to suggest for it."""
    model_types: tuple[str, ...] = ()
    """The values of `model_type` in a config that mean this family."""
    tag_scheme: TagScheme | None = None
    """The scheme that its models must use, if it allows only one."""
    window: int = 4096
    """The window of a model whose publisher names none."""
    window_by_quantization: Mapping[str, int] = field(default_factory=dict)
    """Exceptions to `window`."""
    max_window: int | None = None
    has_calibration: bool = False
    """Whether its models have a file of transition biases."""
    reports_every_label: bool = False
    """Whether all its labels mean private values, so that an unknown one becomes a kind of its own."""
    takes_token_types: bool = True
    takes_guard_settings: bool = False
    """Whether AstrLink Guard's contracts, and graphs of a fixed length, are allowed."""

    def default_window(self, quantization: str) -> int:
        """The window for a graph of this `quantization`, as AstrLink chooses it."""
        return self.window_by_quantization.get(quantization, self.window)

    def require_supported(self) -> None:
        """Raise `ModelError` if this family's models cannot be run."""
        if self.module is None:
            raise ModelError(
                "unsupported_model",
                f"the {self.adapter} adapter is not supported; run `pii-install {self.catalog_name}`",
            )


PII_TRACER = Family(
    adapter="pplx_bioes_viterbi",
    module="pplx",
    catalog_name="pii-tracer",
    model_types=("pii_masking",),
    tag_scheme="bioes",
    window_by_quantization={"int4": 1024},
    max_window=4096,
    takes_token_types=False,
)
PRIVACY_FILTER = Family(
    adapter="openai_bioes_viterbi",
    module="openai",
    catalog_name="privacy-filter",
    # As Transformers names it, and as OpenAI's `opf` does.
    model_types=("openai_privacy_filter", "privacy_filter"),
    tag_scheme="bioes",
    has_calibration=True,
    reports_every_label=True,
)
TOKEN_CLASSIFIER = Family(
    adapter="hf_token_classification",
    module="hf",
    catalog_name="astrlink-guard",
    window=512,
    takes_guard_settings=True,
)
SENSITIVE_GUARD = Family(adapter="astrlink_sensitive_guard", module=None, catalog_name="astrlink-guard")

FAMILIES = (PII_TRACER, PRIVACY_FILTER, TOKEN_CLASSIFIER, SENSITIVE_GUARD)

if TYPE_CHECKING:
    AdapterName = str
else:
    # msgspec checks documents against this type, and a type checker cannot compute it.
    AdapterName = Literal[tuple(family.adapter for family in FAMILIES)]


def named(adapter: AdapterName) -> Family:
    """The family that manifests call `adapter`."""
    return next(family for family in FAMILIES if family.adapter == adapter)


def of_model_type(model_type: object) -> Family | None:
    """The family that a config's `model_type` means, or None if no family claims it."""
    return next((family for family in FAMILIES if model_type in family.model_types), None)
