import string

import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors


@pytest.fixture(scope="session")
def letters():
    """A tokenizer with one token for each character."""
    characters = string.ascii_letters + string.digits + string.punctuation
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *characters, *(f"##{c}" for c in characters)]
    tokenizer = Tokenizer(models.WordPiece({word: i for i, word in enumerate(words)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=False)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]", special_tokens=[("[CLS]", 2), ("[SEP]", 3)]
    )
    return tokenizer


@pytest.fixture(scope="session")
def checkpoint(letters, tmp_path_factory):
    """Makes a tiny safetensors checkpoint of an architecture, with random weights."""
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")

    def make(model_type="bert", *, head=True):
        sizes = {"hidden_dim": 64} if model_type == "distilbert" else {"intermediate_size": 64}
        config = transformers.AutoConfig.for_model(
            model_type,
            vocab_size=letters.get_vocab_size(),
            hidden_size=32,
            num_hidden_layers=2,
            num_attention_heads=2,
            max_position_embeddings=66,
            initializer_range=0.1,
            pad_token_id=0,
            id2label={0: "O", 1: "B-PER", 2: "I-PER"},
            **sizes,
        )
        torch.manual_seed(0)
        factory = transformers.AutoModelForTokenClassification if head else transformers.AutoModel
        model = factory.from_config(config)
        # Fresh biases are zero, which would hide a bias that is left out.
        for name, weight in model.named_parameters():
            if name.endswith("bias"):
                weight.data.normal_(std=0.1)
        folder = tmp_path_factory.mktemp(model_type)
        model.save_pretrained(folder)
        letters.save(str(folder / "tokenizer.json"))
        return folder

    return make
