"""Threads that encode at the same time must not share a model, because a forward pass may change it.

transformers 4.56 swaps each layer's `forward` during a pass, and BigBird swaps its attention.
"""

import threading

import numpy as np
import pytest
import torch

from harness_plugins.encoders.split import SplitTransformer
from harness_plugins.streams import in_streams, stream_copy
from plain_encoding import encoder_of, mean_of_words, plain_states, sentence_encoder_of

pytestmark = pytest.mark.usefixtures("two_streams")
PEOPLE = [["i felt so tired today"], ["the bus was late"]]


@pytest.fixture
def overlapping():
    """Return a function that forces two passes over a model to overlap, and lists the module that each one used."""

    def watch(model):
        both, modules = threading.Barrier(2), []

        def meet(module, _):
            modules.append(module)
            both.wait(timeout=60)

        model.get_input_embeddings().register_forward_pre_hook(meet)
        return modules

    return watch


@pytest.mark.parametrize("architecture", ["bert", "llama"])
def test_passes_that_overlap_each_get_their_own_states(models, architecture, overlapping):
    encoder = encoder_of(models(architecture), batch_tokens=1)
    modules = overlapping(encoder._network.model)
    expected = mean_of_words(plain_states(models(architecture)), PEOPLE)
    np.testing.assert_allclose(encoder.encode(PEOPLE), expected, atol=1e-5)
    assert len(set(modules)) == 2


def test_frozen_layers_share_no_module(tiny, overlapping):
    network = encoder_of(tiny, batch_tokens=1)._network
    modules = overlapping(network.model)
    assert len(list(SplitTransformer(network, 1).states(PEOPLE, every_window=True))) == 2
    assert len(set(modules)) == 2


def test_sentence_models_share_no_module(sentence_model, overlapping):
    encoder = sentence_encoder_of(sentence_model, batch_tokens=1)
    modules = overlapping(encoder._model._model.transformers_model)
    encoder.encode(PEOPLE)
    assert len(set(modules)) == 2


def test_a_copy_takes_no_memory_for_weights_or_tokenizers():
    model = torch.nn.Sequential(torch.nn.BatchNorm1d(2))
    model[0].tokenizer = threading.Lock()
    for twin in in_streams(stream_copy, [model, model], torch.device("cpu")):
        assert twin[0] is not model[0]
        assert all(
            getattr(twin[0], name) is getattr(model[0], name) for name in ("weight", "running_mean", "tokenizer")
        )
    assert stream_copy(model) is model
