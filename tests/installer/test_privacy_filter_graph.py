"""The exported graph of a tiny Privacy Filter: against Transformers, and against itself."""

import numpy as np
import pytest

import tiny_privacy_filter as tiny
from pii_installer.export import privacy_filter
from pii_installer.export.privacy_filter.attention import BLOCK
from pii_installer.export.privacy_filter.layers import Attention, Experts, read_linear, rms_norm
from pii_worker.model.session import open_session

# On either side of each change in how a text is cut into blocks.
LENGTHS = [1, 2, 16, 17, 63, 64, 65, 128, 200]
IDS = np.random.RandomState(1).randint(0, tiny.VOCABULARY, 512)


def exported(source):
    (source / "out").mkdir()
    privacy_filter.export_int8(source, source / "out")
    return source / "out"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return tiny.build(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="module")
def graph(source):
    """With several groups of experts, some of which get no token."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pii_installer.export.privacy_filter.experts._GROUP", 3)
        session = open_session(exported(source) / privacy_filter.GRAPH, 1)

    def run(ids, mask=None):
        ids = np.atleast_2d(ids).astype(np.int64)
        mask = np.ones_like(ids) if mask is None else mask.astype(np.int64)
        return session.run(None, {"input_ids": ids, "attention_mask": mask})[0]

    return run


def unrounded(folder, ids):
    checkpoint = privacy_filter.Checkpoint(folder)
    sizes = checkpoint.architecture
    hidden = checkpoint.floats("model.embed_tokens.weight", tiny.VOCABULARY, tiny.WIDTH)[ids]
    for layer in range(tiny.LAYERS):
        attention, experts = Attention.read(checkpoint, layer), Experts.read(checkpoint, layer)
        hidden += attention.run(rms_norm(hidden, attention.norm, sizes))
        hidden += experts.run(rms_norm(hidden, experts.norm, sizes))
    head = read_linear(checkpoint, "score", len(sizes.id2label), tiny.WIDTH)
    return head(rms_norm(hidden, checkpoint.floats("model.norm.weight", tiny.WIDTH), sizes))


def assert_only_rounded(logits, exact):
    """A rounding error now and then sends a token to another expert, so a few may be further off."""
    errors = np.linalg.norm(logits - exact, axis=1) / np.linalg.norm(exact, axis=1)
    assert np.quantile(errors, 0.9, method="lower") < 0.025


@pytest.mark.extras
@pytest.mark.parametrize("truncate", [False, True])
def test_the_layers_compute_what_transformers_does(tmp_path, truncate):
    torch = pytest.importorskip("torch")
    pytest.importorskip("transformers.models.openai_privacy_filter")
    from pii_installer.export import load_classifier

    rotary = privacy_filter.Checkpoint(tiny.build(tmp_path)).config["rope_parameters"] | {
        "truncate": truncate
    }
    model, missing = load_classifier(tiny.build(tmp_path, config={"rope_parameters": rotary}))
    exact = model(input_ids=torch.tensor(IDS[None, :200])).logits[0].detach().numpy()
    assert not missing
    np.testing.assert_allclose(unrounded(tmp_path, IDS[:200]), exact, atol=1e-3)


@pytest.mark.parametrize("length", LENGTHS)
def test_the_graph_computes_what_the_layers_do(source, graph, length):
    assert_only_rounded(graph(IDS[:length])[0], unrounded(source, IDS[:length]))


@pytest.mark.parametrize("width", [30, 150])
def test_padding_and_other_rows_change_nothing(source, graph, width):
    lengths = [width, width // 2, 3]
    ids = IDS[: 3 * width].reshape(3, width)
    mask = np.arange(width) < np.array(lengths)[:, None]
    for row, logits in enumerate(graph(ids, mask)):
        np.testing.assert_allclose(logits, graph(ids[row], mask[row, None])[0], atol=1e-4)
        assert_only_rounded(logits[: lengths[row]], unrounded(source, ids[row, : lengths[row]]))


def test_a_window_with_enough_context_gives_the_logits_of_one_pass(graph):
    context = tiny.LAYERS * tiny.REACH
    start, end = 2 * BLOCK, 6 * BLOCK
    whole, window = graph(IDS)[0, start:end], graph(IDS[start:end])[0]
    np.testing.assert_allclose(window[context:-context], whole[context:-context], atol=1e-5)
    assert np.abs(window[:context] - whole[:context]).max() > 0.1


def test_the_real_windows_start_on_block_boundaries():
    window, overlap = privacy_filter.WINDOW_AND_OVERLAP
    assert (window - overlap) % BLOCK == 0


@pytest.mark.parametrize(
    "options",
    [
        {"dtype": "F32"},
        {"shards": 3},
        {"layout": "opf"},
        {"layout": "opf", "shards": 3, "dtype": "F32"},
        {"layout": "opf", "config": {"packed_geglu": True}},
    ],
    ids=str,
)
def test_every_layout_holds_the_same_model(source, tmp_path, options):
    other = unrounded(tiny.build(tmp_path, **options), IDS[:100])
    np.testing.assert_allclose(other, unrounded(source, IDS[:100]), atol=1e-4)
