"""Write graphs/: tiny models as real exporters write them, so that the tests need no PyTorch.

Run `python -m tests.tuning.make_graphs` with the train extra and onnxscript.
"""

from pathlib import Path

import torch
import transformers

from benchmarks.tuning.exporting import Tagger, export_int4, export_int8

SIZES = {
    "vocab_size": 256,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "initializer_range": 0.15,
}


def with_trained_norms(model):
    """Norms of all ones would hide a fusion that dropped their weights."""
    for name, weight in model.named_parameters():
        if "norm" in name.lower() or name.endswith("bias"):
            weight.data += torch.randn_like(weight) * 0.2
    return model


def decoder(config, dynamo):
    backbone = with_trained_norms(transformers.AutoModel.from_config(config))
    return export_int4(Tagger(backbone, torch.nn.Linear(32, 5)), list(range(64)), dynamo=dynamo, rank=4)


def main():
    torch.manual_seed(0)
    qwen = transformers.Qwen3Config(**SIZES, num_key_value_heads=2, head_dim=16, is_causal=False)
    llama = transformers.LlamaConfig(**SIZES, num_key_value_heads=1, attn_implementation="eager")
    bert = transformers.BertConfig(**SIZES, num_labels=5)
    graphs = {
        "bidirectional_qwen3_int4": decoder(qwen, dynamo=True),
        "causal_llama_int4": decoder(llama, dynamo=False),
        "bert_int8": export_int8(with_trained_norms(transformers.BertForTokenClassification(bert))),
    }
    for name, model in graphs.items():
        graph = model.graph
        # These hold stack traces, with the paths of the machine that ran this.
        for part in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output, *graph.initializer):
            part.ClearField("metadata_props")
            part.ClearField("doc_string")
        (Path(__file__).parent / "graphs" / f"{name}.onnx").write_bytes(model.SerializeToString())


if __name__ == "__main__":
    main()
