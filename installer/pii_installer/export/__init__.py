"""From a checkpoint's weights to an INT8 graph, with one module for each architecture."""

from pii_installer.export.classifier import export_int8, write_model
from pii_installer.export.files import CONFIG, GRAPH, TOKENIZER
from pii_installer.export.pretrained import input_names, load_classifier, load_tokenizer, require_extra

__all__ = [
    "CONFIG",
    "GRAPH",
    "TOKENIZER",
    "export_int8",
    "input_names",
    "load_classifier",
    "load_tokenizer",
    "require_extra",
    "write_model",
]
