"""Each encoder's cost agrees with torch's count of the operations that one more token takes."""

import pytest
import torch
import transformers as hf
from torch.utils.flop_counter import FlopCounterMode

from harness import Context
from harness_plugins.encoders.cost import operations_per_token
from harness_plugins.encoders.options import SentenceOptions
from harness_plugins.encoders.sentence import SentenceEncoder

SIZE = {"hidden_size": 128, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 256}
T5 = {"d_model": 128, "d_kv": 64, "num_heads": 2, "d_ff": 256, "num_layers": 2, "num_decoder_layers": 3}
BART = {"d_model": 128, "encoder_layers": 2, "decoder_layers": 3, "encoder_ffn_dim": 256, "decoder_ffn_dim": 256}
ANSWER = {"decoder_input_ids": torch.zeros(1, 1, dtype=torch.long)}


def counted(model, arguments):
    """The operations that grow in proportion to the length. Those of attention grow with its square."""

    def at(length):
        with torch.no_grad(), FlopCounterMode(display=False) as counter:
            model.eval()(input_ids=torch.full((1, length), 5), **arguments)
        return counter.get_total_flops()

    one, two, three = map(at, (1, 2, 3))
    return two - one - 1.5 * (three - 2 * two + one)


@pytest.mark.parametrize(
    ("auto", "kind", "size", "arguments"),
    [
        ("AutoModel", "bert", SIZE, {}),
        ("AutoModel", "albert", SIZE | {"embedding_size": 32, "num_hidden_layers": 6, "num_hidden_groups": 2}, {}),
        ("AutoModelForCausalLM", "llama", SIZE | {"tie_word_embeddings": False}, {"logits_to_keep": 1}),
        ("AutoModel", "mixtral", SIZE | {"num_key_value_heads": 1, "experts_implementation": "eager"}, {}),
        ("AutoModelForSeq2SeqLM", "t5", T5, ANSWER),
        ("AutoModelForSeq2SeqLM", "bart", BART, ANSWER | {"use_cache": False}),
    ],
)
def test_the_cost_is_what_torch_counts(auto, kind, size, arguments):
    model = getattr(hf, auto).from_config(hf.AutoConfig.for_model(kind, vocab_size=2000, **size))
    # torch leaves out the biases and the norms.
    assert operations_per_token(model) == pytest.approx(counted(model, arguments), rel=0.02)


def test_a_sentence_model_costs_what_its_transformer_does(sentence_model, models):
    encoder = SentenceEncoder(SentenceOptions(model=f"st:{sentence_model}"), Context("cpu"))
    blocks = hf.AutoModel.from_pretrained(models("bert")).encoder
    first_norm = 2 * 16
    expected = 2 * (sum(weight.numel() for weight in blocks.parameters()) + first_norm)
    assert encoder.describe()["operations_per_token"] == expected
