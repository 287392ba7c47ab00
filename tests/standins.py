"""Small models in the real layouts, for each adapter.

Each graph looks a token's logits up in a table, so its answers are known: a word in `words` is an entity
wherever it stands. The tokenizers are of the real families: byte-level BPE, WordPiece and Unigram.
"""

import json
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from pii_manifests import KINDS, documents
from pii_manifests.descriptor import Descriptor, Variant
from pii_manifests.files import file_entry
from pii_manifests.labels import suggest_kind
from pii_manifests.manifest import InstalledManifest, identity, installation_id
from pii_manifests.values import InputNames
from pii_worker.model.adapters import openai, pplx
from pii_worker.model.tags import BIAS_NAMES, bioes_labels

FAMILIES = ("pplx", "openai", "hf", "hf_bioes", "guard")
WORDS = {
    "Alice": "person",
    "Zed": "person",
    "Quorra": "person",
    "Wu": "person",
    "王": "person",
    "芳": "person",
    "hunter": "secret",
    "Berlin": "other",
}
"""Word to role. `Quorra` is two tokens, of which the model knows only the first."""

_ENTITIES = {
    "pplx": {"person": "private_person", "secret": "secret", "other": "other_pii"},
    "openai": {"person": "private_person", "secret": "secret", "other": "private_address"},
    "hf": {"person": "PER", "secret": "PASSWORD", "other": "LOC"},
    "hf_bioes": {"person": "PER", "secret": "PASSWORD", "other": "LOC"},
    "guard": {"person": "private_person", "secret": "common_secret", "other": "private_address"},
}
_ADAPTERS = {"pplx": "pplx_bioes_viterbi", "openai": "openai_bioes_viterbi"}
_PIECES = ["Alice", "Zed", "Quo", "rra", "Wu", "hunter", "Berlin", "word", "and"]
_WIDTH = 64


def labels_of(family):
    if family in ("pplx", "openai"):
        return bioes_labels((pplx if family == "pplx" else openai).ENTITIES)
    entities = KINDS if family == "guard" else list(_ENTITIES[family].values())
    if family == "hf_bioes":
        return bioes_labels(entities)
    return ["O", *(f"{letter}-{entity}" for entity in entities for letter in "BI")]


def byte_level_tokenizer():
    vocabulary = {letter: index for index, letter in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
    merges = []
    for piece in _PIECES:
        for end in range(2, len(piece) + 1):
            if piece[:end] not in vocabulary:
                vocabulary[piece[:end]] = len(vocabulary)
                merges.append((piece[: end - 1], piece[end - 1]))
    for piece in _PIECES:
        vocabulary["Ġ" + piece] = len(vocabulary)
        merges.append(("Ġ", piece))
    tokenizer = Tokenizer(models.BPE(vocabulary, merges))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<|endoftext|>"])
    return tokenizer


def _word_piece():
    letters = [chr(code) for code in range(33, 127)]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "王", "芳", *letters, *_PIECES]
    pieces += ["##" + piece for piece in (*letters, "rra")]
    tokenizer = Tokenizer(models.WordPiece({piece: i for i, piece in enumerate(pieces)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=False)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_special_tokens(pieces[:4])
    return tokenizer


def _unigram():
    specials = ["<s>", "<pad>", "</s>", "<unk>"]
    pieces = ["▁", "王", "芳", *map(chr, range(33, 127)), *_PIECES, *("▁" + piece for piece in _PIECES)]
    tokenizer = Tokenizer(models.Unigram([(s, 0.0) for s in specials] + [(p, -5.0) for p in pieces], 3))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    tokenizer.add_special_tokens(specials)
    return tokenizer


def _table(family, tokenizer, words):
    """Whole numbers from -7 to 7, which four bits hold exactly. Neighbouring entity tokens join up."""
    labels = labels_of(family)
    table = np.full((tokenizer.get_vocab_size(), _WIDTH), -4, np.float32)
    table[:, 0] = 7
    for word, role in words.items():
        entity = _ENTITIES[family].get(role, role)
        for spelling in (word, " " + word):
            encoding = tokenizer.encode(spelling, add_special_tokens=False)
            numbers = [
                number
                for number, token in zip(encoding.ids, encoding.tokens, strict=True)
                if token not in ("Ġ", "▁") and not token.endswith("rra")
            ]
            for number in numbers:
                table[number, 0] = -4
                for letter, logit in (("B", 6), ("I", 7), ("E", 6), ("S", 5)):
                    if f"{letter}-{entity}" in labels:
                        table[number, labels.index(f"{letter}-{entity}")] = logit
    if "S-" in "".join(labels):
        # Otherwise one entity would reach across a clean token, or not, by a hair.
        table[table[:, 0] == 7, 1:] = -7
    return table


def _nibbles(values):
    return (values[..., 0::2] | values[..., 1::2] << 4).astype(np.uint8)


def _lookup(family, table, labels):
    head = np.eye(_WIDTH, labels, dtype=np.float32)
    if family != "pplx":
        nodes = [
            helper.make_node("Gather", ["table", "input_ids"], ["hidden"]),
            helper.make_node("MatMul", ["hidden", "head"], ["scores"]),
        ]
        return nodes, [numpy_helper.from_array(table, "table"), numpy_helper.from_array(head, "head")]
    blocks = _WIDTH // 32
    packed = _nibbles(table.astype(np.int8).astype(np.uint8) & 15)
    weights = [
        helper.make_tensor("table", TensorProto.INT4, table.shape, packed.tobytes(), raw=True),
        numpy_helper.from_array(np.ones((len(table), blocks), np.float32), "table_scales"),
        numpy_helper.from_array(_nibbles(head.T.astype(np.uint8) + 8).reshape(labels, blocks, 16), "head"),
        numpy_helper.from_array(np.ones(labels * blocks, np.float32), "head_scales"),
    ]
    microsoft = {"domain": "com.microsoft", "block_size": 32}
    nodes = [
        helper.make_node(
            "GatherBlockQuantized",
            ["table", "input_ids", "table_scales"],
            ["hidden"],
            gather_axis=0,
            quantize_axis=1,
            **microsoft,
        ),
        helper.make_node(
            "MatMulNBits",
            ["hidden", "head", "head_scales"],
            ["scores"],
            K=_WIDTH,
            N=labels,
            bits=4,
            **microsoft,
        ),
    ]
    return nodes, weights


def _graph(family, table, inputs):
    labels = len(labels_of(family))
    nodes, weights = _lookup(family, table, labels)
    weights.append(numpy_helper.from_array(np.array([2]), "last_axis"))
    nodes += [
        helper.make_node("Cast", ["attention_mask"], ["mask"], to=TensorProto.FLOAT),
        helper.make_node("Unsqueeze", ["mask", "last_axis"], ["column"]),
        helper.make_node("Mul", ["scores", "column"], ["logits"]),
    ]
    outputs = [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", "tokens", labels])]
    if family == "pplx":
        # High where any token is not O.
        weights.append(numpy_helper.from_array(np.array([0]), "outside"))
        weights.append(numpy_helper.from_array(np.array([1]), "token_axis"))
        nodes += [
            helper.make_node("Gather", ["scores", "outside"], ["clean"], axis=2),
            helper.make_node("Neg", ["clean"], ["marked"]),
            helper.make_node("ReduceMax", ["marked", "token_axis"], ["sensitivity_logits"], keepdims=0),
        ]
        outputs.append(helper.make_tensor_value_info("sensitivity_logits", TensorProto.FLOAT, ["batch", 1]))
    tensors = [helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", "tokens"]) for name in inputs]
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(nodes, family, tensors, outputs, weights)
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def _config(family):
    if family == "pplx":
        return {
            "model_type": "pii_masking",
            "architectures": ["PiiMaskingModel"],
            "num_token_labels": 37,
            "max_seq_len": 4096,
            "viterbi_b_bias": 0.0,
            "viterbi_e_bias": 0.0,
            "backbone": {"use_bidirectional_attention": True},
        }
    config = {"id2label": {str(index): label for index, label in enumerate(labels_of(family))}}
    if family == "openai":
        architecture = "OpenAIPrivacyFilterForTokenClassification"
        return {**config, "model_type": "openai_privacy_filter", "architectures": [architecture]}
    config |= {"model_type": "bert", "architectures": ["BertForTokenClassification"], "type_vocab_size": 2}
    if family == "guard":
        config["astrlink_guard_decoder_contract"] = "bio-offset-consistency-v1"
        config["astrlink_guard_span_contract"] = "existing-ip-and-dynamic-url-v1"
        config["astrlink_guard_input_contract"] = "tool-field-path-v1"
    return config


def build(
    folder, family="hf", *, form="installed", window=32, stride=8, words=WORDS, config=None, cap=131072
):
    """Write a model to `folder` and return the folder.

    `form` is that of its astrlink-model.json: "installed" (which `Detector(folder)` runs),
    "descriptor" or None. `config` adds to its config.json.
    """
    folder = Path(folder)
    model_path, data_suffix = {
        "pplx": ("model_int4.onnx", ".data"),
        "openai": ("onnx/model_quantized.onnx", "_data"),
    }.get(family, ("model_int8.onnx", "_data"))
    (folder / model_path).parent.mkdir(parents=True, exist_ok=True)
    tokenizer = {"pplx": byte_level_tokenizer, "openai": byte_level_tokenizer, "guard": _unigram}.get(
        family, _word_piece
    )()
    tokenizer.save(str(folder / "tokenizer.json"))
    names = InputNames(token_type_ids=None if family in _ADAPTERS else "token_type_ids")
    inputs = [name for name in (names.input_ids, names.attention_mask, names.token_type_ids) if name]
    onnx.save(
        _graph(family, _table(family, tokenizer, words), inputs),
        folder / model_path,
        save_as_external_data=True,
        location=Path(model_path).name + data_suffix,
        size_threshold=256,
    )
    (folder / "config.json").write_text(json.dumps(_config(family) | (config or {})))
    (folder / "LICENSE").write_text("A stand-in's licence.\n")
    if family == "openai":
        biases = {f"transition_bias_{name}": 0.0 for name in BIAS_NAMES}
        calibration = {"operating_points": {"default": {"biases": biases}}}
        (folder / "viterbi_calibration.json").write_text(json.dumps(calibration, indent=2) + "\n")
    fields = {
        "model_path": model_path,
        "external_data_paths": (model_path + data_suffix,),
        "tokenizer_path": "tokenizer.json",
        "config_path": "config.json",
        "calibration_path": "viterbi_calibration.json" if family == "openai" else None,
        "tag_scheme": "bio" if family in ("hf", "guard") else "bioes",
        "window": window,
        "stride": stride,
        "max_request_tokens": cap,
        "input_names": names,
        "output_name": "logits",
    }
    if form is not None:
        document = (_descriptor if form == "descriptor" else _installed)(folder, family, fields)
        (folder / "astrlink-model.json").write_bytes(documents.encode(document))
    return folder


def _descriptor(folder, family, fields):
    quantization = "int4" if family == "pplx" else "int8"
    variant = Variant(
        id=f"cpu_{quantization}", name="CPU", quantization=quantization, recommended=True, **fields
    )
    adapter = _ADAPTERS.get(family, "hf_token_classification")
    return Descriptor(
        version=1, name=f"Stand-in {family}", license="MIT", adapter=adapter, variants=(variant,)
    )


def _installed(folder, family, fields):
    name = (f"standin/{family}", "0" * 40, "cpu_int8")
    paths = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return InstalledManifest(
        version=1,
        installation_id=installation_id(*name),
        identity=identity(*name),
        repo_id=name[0],
        revision=name[1],
        variant_id=name[2],
        adapter=_ADAPTERS.get(family, "hf_token_classification"),
        label_mapping={label[2:]: suggest_kind(label[2:]) for label in labels_of(family)[1:]},
        files=tuple(file_entry(folder, path) for path in paths if path != "astrlink-model.json"),
        **fields,
    )
