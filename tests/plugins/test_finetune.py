"""Fine-tuning: the divided model equals the whole one, it learns, and what cannot work is refused."""

import copy

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from torch.multiprocessing.reductions import StorageWeakRef
from transformers import AutoModel, AutoTokenizer

import harness
from harness import Context
from harness_plugins.classifier_input import Batch, Examples
from harness_plugins.encoders import TransformerEncoder, TransformerOptions
from harness_plugins.encoders.first_token import FirstTokenBlock, first_token_form
from harness_plugins.encoders.split import SplitTransformer, block_list
from harness_plugins.heads.finetune.head import Classifier
from plain_encoding import encoder_of
from support import ARCHITECTURES, FILLER, GLAD, QUICK_TRAINING, ROOT, SAD, refusal

TEXTS = ["i felt so tired today", "sad", "the bus was late and the tea was flat"]


def split_of(folder, blocks=1, **options):
    return encoder_of(folder, **options)._split(blocks)


def padded_states(split):
    """Return the frozen layers' output for `TEXTS` as one padded batch, and the texts' lengths."""
    by_index = {
        index: torch.tensor(states) for index, states, _ in split.states([[text] for text in TEXTS], every_window=True)
    }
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
    assert result.metrics["macro_f1"].value > 0.4
    assert result.metrics["author_macro_f1"].value > 0.4


def test_the_seed_decides_and_spilling_to_disk_does_not(run):
    short = {"finetune.epochs": 2}
    first = run(short).predictions
    assert first.equals(run(short | {"finetune.memory_mb": 0}).predictions)
    assert not first.equals(run(short, seed=1).predictions)


def test_frozen_layers_run_once_for_all_folds(tiny, tables, monkeypatch):
    seen, states = [], SplitTransformer.states
    monkeypatch.setattr(
        SplitTransformer, "states", lambda self, units, **how: seen.extend(units) or states(self, units, **how)
    )
    monkeypatch.setattr("harness_plugins.heads.finetune.states.CHARACTERS_AT_ONCE", 1000)
    options = {"finetune.epochs": 1, "encoder.window": 38}
    result = harness.run(
        messages=tables[0], outcomes=tables[1], outcome="risk", encoder=tiny, head="finetune", options=options
    )
    assert len(seen) == 60
    assert result.record.fits[0].cut_texts == 0


def late_moods(people=48):
    """Everyone writes more filler than a window of 16 tokens holds, and only then a message that shows their mood."""
    random, rows = np.random.default_rng(0), []
    for person in range(people):
        mood, words = ("sad", SAD) if person % 2 else ("glad", GLAD)
        texts = [" ".join(random.choice(FILLER, size)) for size in random.integers(8, 12, 2)]
        texts.append(" ".join(random.choice(words, 8)))
        rows += [(f"p{person:02}", text, mood, "test" if person < 12 else "train") for text in texts]
    return pd.DataFrame(rows, columns=["user_id", "message", "mood", "part"])


@pytest.fixture
def in_short_windows(models):
    options = QUICK_TRAINING | {"encoder.window": 16, "finetune.epochs": 10, "finetune.batch_size": 8}
    given = {"outcome": "mood", "split_column": "part", "head": "finetune", "options": options}
    return given | {"encoder": models("bert")}


def test_all_of_a_person_is_read_whatever_the_order_of_the_rows(in_short_windows):
    rows = late_moods()
    reversed_rows = rows[::-1].sort_values("user_id", kind="stable")
    result = harness.run(messages=rows, **in_short_windows, save_model="model")
    assert result.metrics["macro_f1"].value == 1
    assert result.predictions.equals(harness.run(messages=reversed_rows, **in_short_windows).predictions)

    def scores(messages):
        return harness.load_model("model", encoder=in_short_windows["encoder"], device="cpu").predict(messages)

    assert scores(rows).equals(scores(reversed_rows))
    assert scores(rows)["predicted"].tolist() == rows.groupby("user_id")["mood"].first().tolist()


def test_one_long_message_is_read_whole_as_a_person_and_is_cut_as_a_post(in_short_windows):
    rows = late_moods().groupby(["user_id", "mood", "part"], as_index=False)["message"].agg(" ".join)
    other_endings = rows.assign(message=rows["message"] + " the bus was late")
    as_people = harness.run(messages=rows, **in_short_windows)
    assert (as_people.metrics["macro_f1"].value, as_people.record.fits[0].cut_texts) == (1, 0)
    as_posts = harness.run(messages=rows, unit="post", **in_short_windows, save_model="model")
    assert as_posts.record.fits[0].cut_texts == 48
    model = harness.load_model("model", encoder=in_short_windows["encoder"], device="cpu")
    assert model.predict(rows).equals(model.predict(other_endings))


def test_a_model_that_an_earlier_release_saved_still_reads_only_the_first_window(caplog):
    fixtures = ROOT / "tests/fixtures"
    model = harness.load_model(fixtures / "release-0.2/models/finetune", encoder=fixtures / "release/model")
    people = pd.DataFrame({"user_id": ["a", "b"], "message": ["the bus " * 300 + end for end in ("sad", "glad")]})
    scores = model.predict(people).select_dtypes(float).to_numpy()
    np.testing.assert_allclose(scores[0], scores[1], atol=1e-6)
    assert "reads only their start" in caplog.text


@pytest.mark.parametrize("prefix", ["", "today so "])
def test_a_long_person_is_sorted_and_cut_evenly_and_a_short_one_is_left_as_written(models, prefix):
    tokenizer, model = AutoTokenizer.from_pretrained(models("bert")), AutoModel.from_pretrained(models("bert"))
    units = [["tea " * 9, "sad " * 9, "bus " * 11], ["tea", "sad"], [""]]
    words = ["bus"] * 11 + ["sad"] * 9 + ["tea"] * 9
    texts = [[prefix + " ".join(words[start : start + 10]) for start in (0, 10, 20)], [prefix + "tea sad"], [""]]
    windows = list(split_of(models("bert"), window=16, prefix=prefix).states(units, every_window=True))
    for unit, unit_texts in enumerate(texts):
        for states, text in zip([states for index, states, _ in windows if index == unit], unit_texts, strict=True):
            expected = model(**tokenizer(text, return_tensors="pt"), output_hidden_states=True).hidden_states[-2][0]
            np.testing.assert_allclose(states, expected.detach(), atol=1e-5)


def test_many_windows_give_the_gradient_of_their_mean_and_are_never_in_memory_together(tiny):
    torch.manual_seed(0)
    classifier = Classifier(split_of(tiny).top(), 16, 3).train()
    states, owners = torch.randn(24, 5, 16), np.repeat([0, 1, 2], [1, 20, 3])
    batches, in_memory = [], []

    def read(windows):
        batch = states[windows]
        batches.append(StorageWeakRef(batch.untyped_storage()))
        in_memory.append(sum(not storage.expired() for storage in batches))
        return Batch(batch, torch.full([len(windows)], 5))

    def gradients(logits):
        return torch.autograd.grad(logits.square().sum(), list(classifier.trained_weights().values()))

    torch.manual_seed(1)
    actual = gradients(Examples(owners, np.full(24, 5), read, 0).logits(classifier, np.arange(3), 4))
    assert max(in_memory) <= 2
    # The same seed and the same batches give the same dropout.
    torch.manual_seed(1)
    logits = torch.cat([classifier(*read(windows)) for windows in np.arange(24).reshape(6, 4)])
    assert in_memory[-1] == 6
    torch.testing.assert_close(actual, gradients(torch.stack([logits[owners == row].mean(0) for row in range(3)])))


def test_what_cannot_work_is_refused_before_training(tiny, tables, files):
    command = ("run", *files, "--encoder", tiny, "--outcome", "risk")
    assert "needs classes" in refusal(
        "run", "--task", "ddep", "--data", "sample", "--encoder", tiny, "--head", "finetune"
    )
    assert "needs a numeric outcome" in refusal(
        "run", "--task", "suicide-risk", "--data", "sample", "--encoder", tiny, "--head", "ridge"
    )
    assert "holds classes rather than numbers" in refusal(*command, "--head", "ridge")
    assert "Leave --layers out" in refusal(*command, "--head", "finetune", "--layers", "last")
    assert "has 4" in refusal(*command, "--head", "finetune", "--set", "finetune.blocks=5")
    outcomes = tables[1].assign(by="crowd")
    outcomes.to_csv("outcomes.csv", index=False)
    assert "two or more sources" in refusal("study", "annotation", *command[1:], "--source-column", "by")
    outcomes.loc[outcomes["risk"] == "high", "part"] = "train"
    outcomes.to_csv("outcomes.csv", index=False)
    assert "'high' is missing from the test set" in refusal(*command, "--head", "finetune", "--split-column", "part")


def test_a_full_device_is_refused_with_the_option_that_helps(run, monkeypatch):
    def fail(*_):
        raise RuntimeError("MPS backend out of memory")

    monkeypatch.setattr(Classifier, "forward", fail)
    with pytest.raises(harness.UserError, match=r"too little memory for fine-tuning\. Lower finetune\.batch_size"):
        run()


def test_the_prefix_reaches_the_frozen_layers(tiny):
    _, prefixed, _ = next(split_of(tiny, prefix="today ").states([["sad"]], every_window=False))
    _, expected, _ = next(split_of(tiny).states([["today sad"]], every_window=False))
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
