"""Which module exports a checkpoint. To add an architecture, write such a module and list it here."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from pii_installer.export import classifier, pii_tracer, privacy_filter
from pii_installer.sources.source import Source


class Exporter(Protocol):
    """What a module that exports checkpoints provides."""

    VARIANT_ID: str
    GRAPH: str
    """The name of the graph that it writes."""
    WINDOW_AND_OVERLAP: tuple[int, int] | None
    """In tokens, or None for the family's usual ones."""

    def fits(self, config: Mapping[str, Any]) -> bool:
        """Whether it exports the model that has this `config`."""

    def check_available(self) -> None:
        """Raise unless the libraries that it needs are installed."""

    def input_files(self, source: Source) -> tuple[str, ...]:
        """The files that it reads to export `source`, or none if that has no checkpoint."""

    def standard_config(self, config: dict[str, Any]) -> dict[str, Any]:
        """The config that the exported model will have, given the checkpoint's `config`."""

    def export_int8(self, source_folder: Path, out_folder: Path) -> None:
        """Write the model in `source_folder` to `out_folder` as a graph, with its config and tokenizer."""


_EXPORTERS: tuple[Exporter, ...] = (privacy_filter, pii_tracer, classifier)


def exporter_for(config: Mapping[str, Any]) -> Exporter:
    """The exporter for a checkpoint with this `config`. The last in the list takes any."""
    return next(exporter for exporter in _EXPORTERS if exporter.fits(config))
