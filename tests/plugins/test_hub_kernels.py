"""No model asks the hub for kernels, which transformers does by default on CUDA. The GPU and the hub are simulated."""

import pytest
import torch
import transformers

import harness
from plain_encoding import sentence_encoder_of
from support import QUICK_TRAINING, ROOT, make_tables, tiny_sentence_model

pytest.importorskip("transformers", minversion="5.27", reason="the simulation needs transformers 5.27 or later")


class KernelRequested(BaseException):
    """This is no `Exception`, so that no library can take it for a reason to fall back on its own code."""


@pytest.fixture(scope="module")
def modernbert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modernbert")
    tokenizer = transformers.AutoTokenizer.from_pretrained(ROOT / "tests/fixtures/tokenizers/roberta")
    config = transformers.ModernBertConfig(
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=64,
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def sentence_modernbert(tmp_path_factory, modernbert):
    return tiny_sentence_model(tmp_path_factory.mktemp("sentence"), modernbert)


@pytest.fixture(autouse=True)
def simulated_cuda(monkeypatch):
    def download(repository):
        raise KernelRequested(repository)

    monkeypatch.delenv("USE_HUB_KERNELS", raising=False)
    monkeypatch.setattr("transformers.integrations.hub_kernels.get_device_type", lambda device: "cuda")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device=None: (9, 0))
    monkeypatch.setattr("kernels.LayerRepository.load", download)


def test_the_simulation_catches_a_model_that_uses_kernels(modernbert):
    with pytest.raises(KernelRequested):
        transformers.AutoModel.from_pretrained(modernbert, use_kernels=True).train()


@pytest.mark.parametrize(("architecture", "blocks"), [("modernbert", 1), ("roberta", 2)])
def test_fine_tuning_asks_for_no_kernel(modernbert, models, architecture, blocks):
    messages, outcomes = make_tables(32)
    result = harness.run(
        messages=messages.drop_duplicates("user_id"),
        outcomes=outcomes,
        outcome="risk",
        split_column="part",
        encoder=modernbert if architecture == "modernbert" else models(architecture),
        head="finetune",
        device="cpu",
        options=QUICK_TRAINING | {"finetune.epochs": 1, "finetune.blocks": blocks},
    )
    assert len(result.predictions) == 8


def test_a_sentence_model_asks_for_no_kernel(sentence_modernbert):
    assert sentence_encoder_of(sentence_modernbert).encode([["sad"]]).shape == (1, 1, 12)
