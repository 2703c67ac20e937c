"""The transformer encoder gives the same features as a plain use of transformers, with every speed-up."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoTokenizer

from harness import UserError
from harness_plugins.encoders import accelerator, batches, network, pooling, register_encoders
from plain_encoding import PEOPLE, encoder_of, mean_of_messages, mean_of_words, plain_states
from support import ARCHITECTURES


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_vectors_equal_plain_transformers_whatever_the_batch(models, architecture, two_streams):
    expected = mean_of_words(plain_states(models(architecture)), PEOPLE)
    # Batches of one message are slow, so a few people have to do for those.
    for batch_tokens, people in ((1, PEOPLE[:3]), (50, PEOPLE), (None, PEOPLE)):
        features = encoder_of(models(architecture), batch_tokens=batch_tokens).encode(people)
        np.testing.assert_allclose(features, expected[: len(people)], atol=1e-5)


def test_chunks_change_nothing(tiny, monkeypatch):
    encoder = encoder_of(tiny)
    whole, tally = encoder.encode(PEOPLE), encoder.tally(PEOPLE)
    monkeypatch.setattr(pooling, "CHUNK_CHARACTERS", 100)
    np.testing.assert_allclose(encoder.encode(PEOPLE), whole, atol=1e-5)
    np.testing.assert_equal(encoder.tally(PEOPLE), tally)


def test_message_pooling_is_the_mean_of_message_means(tiny):
    expected = mean_of_messages(plain_states(tiny), PEOPLE)
    np.testing.assert_allclose(encoder_of(tiny, pooling="messages").encode(PEOPLE), expected, atol=1e-5)


@pytest.mark.parametrize("architecture", ["bert", "albert", "xlnet"])
@pytest.mark.parametrize("pooled", ["words", "messages"])
def test_a_long_message_is_windowed_and_loses_no_token(models, architecture, pooled):
    words = np.random.default_rng(0).choice(["tired", "glad", "bus", "tea"], 25)
    windows = [" ".join(words[start : start + 10]) for start in (0, 10, 20)]
    features = encoder_of(models(architecture), window=12, pooling=pooled).encode([[" ".join(words)]])
    np.testing.assert_allclose(features, mean_of_words(plain_states(models(architecture)), [windows]), atol=1e-5)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_prefix_goes_before_each_window(models, architecture):
    states = plain_states(models(architecture))
    encoder = encoder_of(models(architecture), prefix="today so ", window=16)
    room = 14 - states("today so").shape[1]
    words = np.random.default_rng(0).choice(["sad", "glad", "bus", "tea"], 2 * room + 3)
    windows = ["today so " + " ".join(words[start : start + room]) for start in (0, room, 2 * room)]
    units = [[" ".join(words)], ["sad", " "]]
    np.testing.assert_allclose(encoder.encode(units), mean_of_words(states, [windows, ["today so sad"]]), atol=1e-5)
    # The list that was just encoded has its counts remembered. A copy of it is counted anew.
    for counted in (units, list(units)):
        assert encoder.tally(counted)["cut_messages"].tolist() == [1, 0]
    assert encoder.fingerprint() != encoder_of(models(architecture), window=16).fingerprint()
    with pytest.raises(UserError, match="over half of the window"):
        encoder_of(models(architecture), prefix="so " * 9, window=16).encode(units)


@pytest.mark.parametrize(("architecture", "window"), [("bert", 64), ("roberta", 62), ("albert", 64), ("xlnet", 512)])
def test_the_window_is_the_models_real_one(models, architecture, window):
    encoder = encoder_of(models(architecture))
    assert encoder.describe()["window"] == window
    assert np.isfinite(encoder.encode([["tired " * 600]])).all()


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_users_special_tokens_stay_text(models, architecture):
    tokenizer = AutoTokenizer.from_pretrained(models(architecture))
    windows = encoder_of(models(architecture))._network.windower.cut([" so ".join(tokenizer.all_special_tokens)])
    assert not set(windows.tokens) & set(tokenizer.all_special_ids)


def test_blank_and_broken_text(tiny):
    encoder = encoder_of(tiny)
    features = encoder.encode([["sad", "", "  "], ["sad"], [""], ["half an emoji \ud83d"]])
    np.testing.assert_allclose(features[0], features[1], atol=1e-6)
    assert not features[2].any()
    assert any("features are zeros" in warning for warning in encoder.context.warnings)
    assert np.isfinite(features).all()


def test_the_fingerprint_follows_what_decides_the_numbers(tiny):
    copy = shutil.copytree(tiny, "copy")
    plain = encoder_of(tiny).fingerprint()
    assert encoder_of(copy, batch_tokens=7).fingerprint() == plain
    assert encoder_of(tiny, pooling="messages").fingerprint() != plain
    assert encoder_of(tiny, window=16).fingerprint() != plain
    weights = load_file("copy/model.safetensors")
    save_file({name: weight + 1 for name, weight in weights.items()}, "copy/model.safetensors")
    assert encoder_of(copy).fingerprint() != plain


def test_half_precision_weights_run_in_float32(tiny):
    AutoModel.from_pretrained(tiny).half().save_pretrained(shutil.copytree(tiny, "half"))
    assert encoder_of("half")._network.model.dtype == torch.float32


def test_a_folder_without_a_tokenizer_is_refused(tiny):
    shutil.copytree(tiny, "bare", ignore=shutil.ignore_patterns("*token*", "vocab*", "merges*"))
    with pytest.raises(UserError, match="tokenizer"):
        encoder_of("bare").encode([["sad"]])


def test_missing_weights_are_refused_rather_than_random(tiny):
    path = Path(shutil.copytree(tiny, "partial"), "model.safetensors")
    save_file({name: weight for name, weight in load_file(path).items() if ".layer.3." not in name}, path)
    with pytest.raises(UserError, match="lacks 16 weights"):
        encoder_of("partial").encode([["sad"]])


def test_every_card_describes_its_encoder():
    for card in register_encoders():
        assert card.label
        assert "{unit}" in (card.methods(card.options(model="any")) if callable(card.methods) else card.methods)


def test_running_out_of_memory_halves_the_batch(tiny):
    encoder = encoder_of(tiny)
    expected = encoder.encode(PEOPLE)
    room = [40]

    def small_device(module, args, kwargs):
        if kwargs["input_ids"].numel() > room[0]:
            raise torch.OutOfMemoryError

    encoder._network.model.register_forward_pre_hook(small_device, with_kwargs=True)
    np.testing.assert_allclose(encoder.encode(PEOPLE), expected, atol=1e-5)
    assert encoder._network.runner.budget < 100
    room[0] = 1
    with pytest.raises(UserError, match="too little memory"):
        encoder.encode(PEOPLE)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_bfloat16_vectors_are_close_to_float32_ones(models, architecture, device):
    encoders = encoder_of(models(architecture)), encoder_of(models(architecture), device)
    if device == "cpu":
        encoders[1]._dtype = "bfloat16"
    exact, quick = (torch.from_numpy(encoder.encode(PEOPLE)) for encoder in encoders)
    assert encoders[1].describe()["dtype"] == "bfloat16"
    assert torch.cosine_similarity(exact, quick, dim=2).min() > 0.999


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    """Take the code paths for a GPU, on the CPU."""
    for module in (accelerator, batches, network, pooling):
        monkeypatch.setattr(module, "is_accelerator", lambda device: True)
    monkeypatch.setattr(batches, "in_streams", lambda work, items, device: map(work, items))
    monkeypatch.setattr(pooling, "CHUNK_CHARACTERS", 300)


def watched(encoder):
    """Return a list that will collect the arguments of each call of the encoder's model."""
    calls = []
    encoder._network.model.register_forward_pre_hook(lambda _, args, kwargs: calls.append(kwargs), with_kwargs=True)
    return calls


@pytest.mark.parametrize("architecture", [*ARCHITECTURES, "llama", "opt"])
def test_a_gpus_shortcuts_give_plain_transformers_vectors(models, architecture, as_on_a_gpu):
    expected = mean_of_words(plain_states(models(architecture)), PEOPLE)
    encoder = encoder_of(models(architecture), batch_tokens=120)
    calls = watched(encoder)
    np.testing.assert_allclose(encoder.encode(PEOPLE), expected, atol=1e-5)
    assert any("attention_mask" not in call for call in calls)
    assert any("forward" in vars(module) for module in encoder._network.model.modules()) == (architecture != "xlnet")
    in_bfloat16 = encoder_of(models(architecture), batch_tokens=120)
    in_bfloat16._dtype = "bfloat16"
    rounded = torch.from_numpy(in_bfloat16.encode(PEOPLE))
    assert torch.cosine_similarity(torch.tensor(np.array(expected)), rounded, dim=2).min() > 0.999


def test_a_shortcut_that_differs_from_the_library_is_not_taken(tiny, as_on_a_gpu, monkeypatch):
    output_of = accelerator._FusedProjections.output_of
    monkeypatch.setattr(accelerator._FusedProjections, "output_of", lambda *arguments: 1.1 * output_of(*arguments))
    monkeypatch.setattr(
        network, "_without_mask", lambda inputs: inputs | {"attention_mask": inputs["attention_mask"].tril()}
    )
    np.testing.assert_allclose(encoder_of(tiny).encode(PEOPLE), mean_of_words(plain_states(tiny), PEOPLE), atol=1e-5)


@pytest.mark.parametrize(("pooled", "mean"), [("words", mean_of_words), ("messages", mean_of_messages)])
def test_identical_messages_are_encoded_once_and_count_every_time(tiny, pooled, mean):
    people = [["sad", "glad and calm", "sad"], ["sad"], *[["tea", "sad"]] * 9]
    states, encoder = plain_states(tiny), encoder_of(tiny, pooling=pooled)
    calls = watched(encoder)
    np.testing.assert_allclose(encoder.encode(people), mean(states, people), atol=1e-5)
    assert sum(len(call["input_ids"]) for call in calls) == 3
    tokens = [sum(states(text).shape[1] for text in messages) for messages in people]
    assert encoder.tally(people)["tokens"].tolist() == tokens
