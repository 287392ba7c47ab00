"""The recipe's last stage: training the screen, and adding it to the installed model."""

import json
from pathlib import Path

import torch
from msgspec.structs import replace

from pii_installer import export
from pii_manifests import documents
from pii_manifests.files import file_entry, write_atomically
from pii_trainer.recipe import stored
from pii_trainer.recipe.screen import fitting, texts
from pii_trainer.recipe.screen.network import Network, piece_features
from pii_trainer.training.report import installed
from pii_worker.model.screen import SCREEN_FILE

_EPOCHS, _RATE = 2, 4e-3
# A last, short pass is over the code that the screen most mistakes, with every fourth of the other lessons.
_HARD_SHARE, _REPLAY_STEP, _LAST_RATE = 0.4, 4, 1.5e-3


def train(data: Path, work: Path) -> Path:
    """Train the screen, going on from where an earlier call stopped, and return its graph.

    Args:
        data: The folder of public sets.
        work: The recipe's work folder, with the teacher's labels and the finished student.
    """
    folder, start = work / "screen", work / "start"
    graph = folder / SCREEN_FILE
    if graph.exists():
        return graph
    with installed(work / "package") as manifest:
        texts.label_with_model(data / "unlabelled", manifest, folder / "labelled")
    tokenizer = export.load_tokenizer(start)
    embeddings = export.load_classifier(start)[0].get_input_embeddings().get_parameter("weight").detach()
    torch.manual_seed(0)
    network = Network(piece_features(json.loads(tokenizer.to_str())["model"]["vocab"], embeddings))
    encoded = fitting.encode(texts.lessons(data, folder / "labelled"), tokenizer)
    for path in sorted((work / "labelled").glob("*.npz")):
        encoded += map(fitting.from_teacher, stored.read(path))
    fitting.fit(network, encoded, _EPOCHS, _RATE, folder / "first.checkpoint")
    hard = fitting.loudest(network, fitting.encode(texts.more_code(), tokenizer), _HARD_SHARE)
    fitting.fit(network, [*hard, *encoded[::_REPLAY_STEP]], 1, _LAST_RATE, folder / "last.checkpoint")
    write_atomically(graph, network.to_graph().SerializeToString())
    return graph


def add_to(manifest: Path, graph: Path) -> None:
    """Copy the screen's `graph` beside the runtime `manifest`, and list it there, which turns it on."""
    write_atomically(manifest.with_name(SCREEN_FILE), graph.read_bytes())
    located = documents.load_runtime(manifest)
    others = [entry for entry in located.files if entry.path != SCREEN_FILE]
    files = (*others, file_entry(manifest.parent, SCREEN_FILE))
    write_atomically(manifest, documents.encode(replace(located, model_dir=".", files=files)))
