"""Fine-tuning: the divided model equals the whole one, it learns, and what cannot work is refused."""

import copy

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from transformers import AutoModel, AutoTokenizer

import harness
from harness import Context
from harness_plugins.encoders import TransformerEncoder, TransformerOptions
from harness_plugins.encoders.first_token import FirstTokenBlock, first_token_form
from harness_plugins.encoders.split import SplitTransformer, block_list
from plain_encoding import encoder_of
from support import ARCHITECTURES, GLAD, QUICK_TRAINING, SAD, refusal

TEXTS = ["i felt so tired today", "sad", "the bus was late and the tea was flat"]


def split_of(folder, blocks=1, **options):
    return encoder_of(folder, **options)._split(blocks)


def padded_states(split):
    """Return the frozen layers' output for `TEXTS` as one padded batch, and the texts' lengths."""
    by_index = {index: torch.tensor(states) for index, states, _ in split.states(TEXTS)}
    in_order = [by_index[index] for index in range(len(TEXTS))]
    return torch.nn.utils.rnn.pad_sequence(in_order, batch_first=True), torch.tensor(list(map(len, in_order)))


@pytest.mark.parametrize("blocks", [1, 2])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_frozen_layers_and_top_blocks_give_the_whole_models_output(models, architecture, blocks, two_streams):
    folder = models(architecture)
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)
    token = -1 if architecture == "xlnet" else 0
    expected = [model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0, token] for text in TEXTS]
    split = split_of(folder, blocks)
    top = split.top()
    assert isinstance(top, FirstTokenBlock) == (blocks == 1 and architecture != "xlnet")
    torch.testing.assert_close(top(*padded_states(split)), torch.stack(expected), atol=1e-5, rtol=0)
    trained = sum(weight.numel() for weight in top.parameters() if weight.requires_grad)
    one_block = sum(weight.numel() for weight in block_list(model)[-1].parameters())
    # The fast block has no bias for the key, which has no effect.
    assert trained == blocks * one_block - 16 * isinstance(top, FirstTokenBlock)


@pytest.mark.parametrize("dropout", [False, True])
@pytest.mark.parametrize("architecture", ["bert", "roberta", "albert"])
def test_the_fast_block_equals_the_librarys_in_outputs_and_gradients(models, architecture, dropout, monkeypatch):
    folder = models(architecture)
    model = AutoModel.from_pretrained(
        folder, attn_implementation="eager", attention_probs_dropout_prob=0.3, hidden_dropout_prob=0.2
    )
    library = block_list(model)[-1].double().train(dropout)
    ours = first_token_form(copy.deepcopy(library), model.config).train(dropout)

    def same_mask(tensor, p, training=True, inplace=False):
        # It depends on the last axis alone, so both forms drop the same things.
        return tensor * (torch.arange(tensor.shape[-1]) % 3 > 0) / (1 - p) if training and p else tensor

    monkeypatch.setattr("torch.nn.functional.dropout", same_mask)
    monkeypatch.setattr("harness_plugins.encoders.first_token.dropout", same_mask)
    states, lengths = padded_states(split_of(folder))
    mask = torch.where(torch.arange(states.shape[1]) < lengths[:, None, None, None], 0, -torch.inf)
    # transformers 4 takes a mask for each head too, and gives a tuple.
    if transformers.__version__.startswith("4."):
        whole = library(states.double(), mask, head_mask=[None] if architecture == "albert" else None)[0]
    else:
        whole = library(states.double(), mask)
    outputs = whole[:, 0], ours(states.double(), lengths)
    torch.testing.assert_close(*outputs)
    for output in outputs:
        (output * torch.linspace(-1, 2, output.numel()).view_as(output)).sum().backward()

    # Pair each matrix with the library's by its values, since the two are laid out differently.
    theirs = [weight for name, weight in library.named_parameters() if not name.endswith("key.bias")]
    pairs = [
        (weight.mT, weight.grad.mT) if name == "key.weight" else (weight, weight.grad)
        for name, weight in ours.named_parameters()
    ]
    assert len(pairs) == len(theirs)
    for weight in theirs:
        twins = [gradient for values, gradient in pairs if torch.equal(values.flatten(), weight.flatten())]
        assert any(torch.allclose(gradient.flatten(), weight.grad.flatten(), atol=1e-9) for gradient in twins)


@pytest.fixture
def run(tiny):
    def run(options=(), **arguments):
        given = {"data": "sample", "encoder": tiny, "options": QUICK_TRAINING | dict(options)}
        return harness.run("suicide-risk", **given | arguments)

    return run


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_architecture_learns_and_keeps_its_best_epoch(run, models, architecture):
    result = run({"corpus.crowd_errors": 0}, encoder=models(architecture))
    fit = result.record.fits[0]
    assert fit.epoch == 1 + np.argmax(fit.validation_macro_f1)
    assert result.metrics["macro_f1"].low > 1 / 4
    assert result.metrics["author_macro_f1"].low > 1 / 4


def test_the_seed_decides_and_spilling_to_disk_does_not(run):
    short = {"finetune.epochs": 2}
    first = run(short).predictions
    assert first.equals(run(short | {"finetune.memory_mb": 0}).predictions)
    assert not first.equals(run(short, seed=1).predictions)


def test_frozen_layers_run_once_for_all_folds_and_cut_texts_are_counted(tiny, tables, monkeypatch):
    seen, states = [], SplitTransformer.states
    monkeypatch.setattr(SplitTransformer, "states", lambda self, texts: seen.extend(texts) or states(self, texts))
    options = {"finetune.epochs": 1, "encoder.window": 38}
    result = harness.run(
        messages=tables[0], outcomes=tables[1], outcome="risk", encoder=tiny, head="finetune", options=options
    )
    assert len(seen) == 60
    lengths = map(len, AutoTokenizer.from_pretrained(tiny)(seen)["input_ids"])
    assert 0 < result.record.fits[0].cut_texts == sum(length > 38 for length in lengths) < 60


def test_what_cannot_work_is_refused_before_training(tiny, tables, files):
    command = ("run", *files, "--encoder", tiny, "--outcome", "risk")
    assert "needs classes" in refusal(
        "run", "--task", "ddep", "--data", "sample", "--encoder", tiny, "--head", "finetune"
    )
    assert "needs a numeric outcome" in refusal(
        "run", "--task", "suicide-risk", "--data", "sample", "--encoder", tiny, "--head", "ridge"
    )
    assert "is not a number" in refusal(*command, "--head", "ridge")
    assert "Leave --layers out" in refusal(*command, "--head", "finetune", "--layers", "last")
    assert "has 4" in refusal(*command, "--head", "finetune", "--set", "finetune.blocks=5")
    outcomes = tables[1].assign(by="crowd")
    outcomes.to_csv("outcomes.csv", index=False)
    assert "two or more sources" in refusal("study", "annotation", *command[1:], "--source-column", "by")
    outcomes.loc[outcomes["risk"] == "high", "part"] = "train"
    outcomes.to_csv("outcomes.csv", index=False)
    assert "'high' is missing from the test set" in refusal(*command, "--head", "finetune", "--split-column", "part")


def test_the_prefix_reaches_the_frozen_layers(tiny):
    _, prefixed, _ = next(split_of(tiny, prefix="today ").states(["sad"]))
    _, expected, _ = next(split_of(tiny).states(["today sad"]))
    np.testing.assert_array_equal(prefixed, expected)


def test_a_subclasss_own_encode_is_not_bypassed(tiny):
    class Lowered(TransformerEncoder):
        def encode(self, units):
            return super().encode([[text.lower() for text in unit] for unit in units])

    with pytest.raises(harness.UserError, match="would bypass Lowered's own encode"):
        Lowered(TransformerOptions(model=tiny), Context("cpu"))._split(1)


@pytest.mark.parametrize("architecture", ["llama", "mistral", "opt"])
def test_a_decoder_classifies_from_its_last_real_token(models, architecture):
    tokenizer = AutoTokenizer.from_pretrained(models(architecture))
    model = AutoModel.from_pretrained(models(architecture))
    expected = [model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0, -1] for text in TEXTS]
    split = split_of(models(architecture))
    torch.testing.assert_close(split.top()(*padded_states(split)), torch.stack(expected), atol=1e-5, rtol=0)


def test_a_decoder_learns_separable_classes_and_has_influence(models):
    random, sad = np.random.default_rng(0), np.arange(300) % 2 == 0
    texts = [" ".join(random.choice(SAD if is_sad else GLAD, random.integers(2, 7))) for is_sad in sad]
    posts = pd.DataFrame({"user_id": range(300), "message": texts, "mood": np.where(sad, "sad", "glad")})
    given = {"encoder": models("llama"), "head": "finetune", "analyses": ["influence"]}
    result = harness.run(messages=posts, outcome="mood", options=QUICK_TRAINING | {"corpus.test_size": 60}, **given)
    assert result.metrics["macro_f1"].value > 0.9
    assert (result.per_unit["influence"]["self_influence"] < 0).all()
