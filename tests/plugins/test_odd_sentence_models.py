"""`st:` on models with routers, missing weights, their own ways of truncating and padding, and other tokenizers."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import (
    Dense,
    Pooling,
    Router,
    StaticEmbedding,
    Transformer,
    WordEmbeddings,
)
from sentence_transformers.sentence_transformer.modules.tokenizer import WhitespaceTokenizer
from tokenizers import Tokenizer
from transformers import AutoTokenizer, PreTrainedModel

from harness import UserError
from plain_encoding import encoder_of, sentence_encoder_of
from support import FILLER

TEXTS = ["sad", "the bus was late and the tea was flat"]
LONG_TEXT = " ".join(np.random.default_rng(0).choice(FILLER, 150))
TEMPLATE = "[CLS] today {% for message in messages %}{{ message['content'] }} {% endfor %}so [SEP]"


def saved(*modules):
    """Save these modules as the model in the folder "model", and return what the library loads from there."""
    SentenceTransformer(modules=list(modules), device="cpu").save("model", create_model_card=False)
    return SentenceTransformer("model", device="cpu", local_files_only=True)


def remove_weights(folder, part_of_name):
    path = Path(folder, "model.safetensors")
    weights = load_file(path)
    assert any(part_of_name in name for name in weights)
    # A model that is already loaded may have the old file mapped into memory, so that file must not be overwritten.
    path.unlink()
    save_file({name: weight for name, weight in weights.items() if part_of_name not in name}, path, {"format": "pt"})


def assert_reads_as(library, window, added_tokens=2):
    """Short texts get the library's vectors. A long one is cut into few pieces, of which the library loses nothing."""
    encoder = sentence_encoder_of("model")
    np.testing.assert_allclose(encoder.embed(TEXTS), library.encode(TEXTS), atol=1e-5)
    assert encoder.describe()["window"] == window
    (pieces,) = encoder._model.cutter.cut([LONG_TEXT])
    texts, tokens = [piece.text for piece in pieces], [piece.tokens for piece in pieces]
    assert " ".join(texts) == LONG_TEXT
    assert np.mean(tokens) > window / 3
    assert max(tokens) <= window - added_tokens
    expected = np.average(library.encode(texts), axis=0, weights=tokens)
    np.testing.assert_allclose(encoder.embed([LONG_TEXT])[0], expected, atol=1e-5)


@pytest.mark.parametrize("name", ["layer.0.output.dense.bias", "embeddings.LayerNorm.weight", "LayerNorm.bias"])
def test_a_missing_bias_or_layer_norm_is_refused(models, name):
    saved(Transformer(models("bert")), Pooling(16))
    remove_weights("model", name)
    from_pretrained = vars(PreTrainedModel)["from_pretrained"]
    with pytest.raises(UserError, match=f"lacks .* such as .*{name}"):
        sentence_encoder_of("model").embed(TEXTS)
    assert vars(PreTrainedModel)["from_pretrained"] is from_pretrained


def test_a_missing_pooler_is_refused_only_if_the_vector_comes_from_it(models):
    library = saved(Transformer(models("bert")), Pooling(16))
    remove_weights("model", "pooler")
    np.testing.assert_allclose(sentence_encoder_of("model").embed(TEXTS), library.encode(TEXTS), atol=1e-5)
    shutil.rmtree("model")
    from_pooler = {"text": {"method": "forward", "method_output_name": "pooler_output"}}
    saved(Transformer(models("bert"), modality_config=from_pooler, module_output_name="sentence_embedding"))
    remove_weights("model", "pooler")
    with pytest.raises(UserError, match="lacks 2 weights, such as pooler"):
        sentence_encoder_of("model").embed(TEXTS)


def test_a_router_is_judged_by_the_route_that_a_text_takes(models):
    queries = [Transformer(models("roberta"), max_seq_length=40), Pooling(16), Dense(16, 12)]
    documents = [Transformer(models("bert"), max_seq_length=16), Pooling(16), Dense(16, 12)]
    library = saved(Router.for_query_document(queries, documents))
    assert_reads_as(library, 16)
    remove_weights("model/query_0_Transformer", "layer.1")
    np.testing.assert_allclose(sentence_encoder_of("model").embed(TEXTS), library.encode(TEXTS), atol=1e-5)
    before = sentence_encoder_of("model").fingerprint()
    remove_weights("model/document_0_Transformer", "embeddings.LayerNorm")
    assert sentence_encoder_of("model").fingerprint() != before
    with pytest.raises(UserError, match="lacks 2 weights"):
        sentence_encoder_of("model").embed(TEXTS)


@pytest.mark.parametrize(
    ("settings", "window"),
    [
        ({"text": {"max_length": 16}}, 16),
        ({"common": {"max_length": 48}}, 48),
        ({"text": {"padding": "max_length"}}, 32),
        ({"text": {"padding": "max_length", "max_length": 20}}, 20),
        ({"text": {"truncation": False}}, 64),
    ],
)
def test_the_window_is_where_the_model_really_truncates(models, settings, window):
    library = saved(Transformer(models("bert"), max_seq_length=32, processing_kwargs=settings), Pooling(16))
    assert_reads_as(library, window)


def test_the_window_ends_at_the_last_position(models):
    library = saved(Transformer(models("roberta")), Pooling(16))
    assert library.max_seq_length == 64
    assert_reads_as(library, 62)


def test_static_embeddings_lose_nothing_to_a_tokenizer_that_truncates(models):
    tokenizer = Tokenizer.from_file(f"{models('bert')}/tokenizer.json")
    tokenizer.enable_truncation(20)
    library = saved(StaticEmbedding(tokenizer, embedding_dim=8))
    assert_reads_as(library, 20, added_tokens=0)
    library[0].tokenizer.no_truncation()
    np.testing.assert_allclose(sentence_encoder_of("model").embed([LONG_TEXT]), library.encode([LONG_TEXT]), atol=1e-5)


def test_a_chat_template_takes_room_in_the_window_and_is_in_the_fingerprint(models):
    tokenizer = AutoTokenizer.from_pretrained(shutil.copytree(models("bert"), "chat"))
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained("chat")
    library = saved(Transformer("chat", max_seq_length=16), Pooling(16))
    assert "message" in library.modalities
    assert_reads_as(library, 16, added_tokens=4)
    before = sentence_encoder_of("model").fingerprint(), encoder_of("model").fingerprint()
    Path("model/chat_template.jinja").write_text(TEMPLATE.replace("today", "sad"))
    assert sentence_encoder_of("model").fingerprint() != before[0]
    # Read by layers, the model has no use for its template.
    assert encoder_of("model").fingerprint() == before[1]


@pytest.mark.parametrize("prefix", ["", "bus "])
@pytest.mark.parametrize("kind", ["transformer", "static", "words"])
def test_a_message_that_the_tokenizer_drops_counts_as_no_text(models, kind, prefix):
    if kind == "transformer":
        library = saved(Transformer(models("bert")), Pooling(16))
    elif kind == "static":
        library = saved(StaticEmbedding(Tokenizer.from_file(f"{models('bert')}/tokenizer.json"), embedding_dim=8))
    else:
        words = WordEmbeddings(WhitespaceTokenizer(["PADDING", "sad", "bus", "tea"]), torch.randn(4, 8))
        library = saved(words, Pooling(8))
    encoder, dropped = sentence_encoder_of("model", prefix=prefix), "\u200b \x01"
    units = [TEXTS, [dropped, *TEXTS], [dropped, ""]]
    tokens = encoder.tally(units)["tokens"]
    assert tokens[0] == tokens[1] > tokens[2] == 0
    expected = library.encode(TEXTS, prompt=prefix).mean(axis=0)
    np.testing.assert_allclose(encoder.encode(units)[:, 0], [expected, expected, 0 * expected], atol=1e-5)
    assert not encoder.encode(units[2:]).any()
