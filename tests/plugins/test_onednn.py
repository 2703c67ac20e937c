"""oneDNN is used only on the CPUs that gain by it, and does not change the features."""

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer

from harness_plugins.encoders import onednn
from plain_encoding import PEOPLE, encoder_of, mean_of_words, plain_states, sentence_encoder_of
from support import ARCHITECTURES

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")


@pytest.fixture
def products(monkeypatch):
    """Pretend that the CPU and the model suit oneDNN, and collect the shape of the weight in each of its products."""
    shapes, product = [], onednn._onednn_linear
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": "AMD EPYC", "avx512_f": True}, False)
    monkeypatch.setattr(onednn, "MIN_WIDTH", 0)
    monkeypatch.setattr(
        onednn,
        "_onednn_linear",
        lambda states, weight, bias: shapes.append(weight.shape) or product(states, weight, bias),
    )
    return shapes


@pytest.mark.parametrize("architecture", [*ARCHITECTURES, "llama", "opt"])
def test_it_gives_plain_transformers_vectors(models, architecture, products, two_streams):
    vectors = encoder_of(models(architecture), batch_tokens=120).encode(PEOPLE)
    np.testing.assert_allclose(vectors, mean_of_words(plain_states(models(architecture)), PEOPLE), atol=1e-5)
    assert len(products) > 1


def test_it_gives_sentence_transformers_vectors(sentence_model, products):
    library = SentenceTransformer(sentence_model, device="cpu")
    expected = [[library.encode(messages).mean(axis=0)] for messages in PEOPLE]
    np.testing.assert_allclose(sentence_encoder_of(sentence_model).encode(PEOPLE), expected, atol=1e-6)
    assert len(products) > 1


@pytest.mark.parametrize("cpu", [{"cpu_name": "Intel Xeon", "avx512_f": True}, {"cpu_name": "AMD EPYC"}, {}])
def test_other_cpus_keep_torchs_default(tiny, products, monkeypatch, cpu):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: cpu)
    encoder_of(tiny).encode(PEOPLE)
    assert not products


@pytest.mark.parametrize(
    "changed", [lambda states, weight, bias: states @ weight.T, lambda *_, **__: torch.ops.no.such]
)
def test_an_operator_that_has_changed_or_gone_is_not_used(tiny, products, monkeypatch, changed):
    monkeypatch.setattr(onednn, "_onednn_linear", changed)
    np.testing.assert_allclose(encoder_of(tiny).encode(PEOPLE), mean_of_words(plain_states(tiny), PEOPLE), atol=1e-5)
