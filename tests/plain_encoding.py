"""People to encode, personbench's encoders, and a plain use of transformers that the encoders must agree with."""

from functools import cache

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from harness import Context
from harness_plugins.encoders import TransformerEncoder, TransformerOptions
from harness_plugins.encoders.options import SentenceOptions
from harness_plugins.encoders.sentence import SentenceEncoder
from support import make_tables

PEOPLE = [
    ["i felt so tired today", "sad"],
    ["the bus was late and the tea was flat"],
    ["glad", "calm and fine", "rain"],
]
PEOPLE += [list(messages) for _, messages in make_tables(12)[0].groupby("user_id")["message"]]


def encoder_of(model, device="cpu", **options):
    return TransformerEncoder(TransformerOptions(model=model, **options), Context(device))


def sentence_encoder_of(model, **options):
    return SentenceEncoder(SentenceOptions(model=f"st:{model}", **options), Context("cpu"))


@cache
def plain_states(folder):
    """Return a function from a text to its states `[layer, token, width]`, without the special tokens.

    It uses transformers alone. Its results are cached, so the model in `folder` must never change.
    """
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder).eval()

    @cache
    def states(text):
        inputs = tokenizer(text, return_tensors="pt", return_special_tokens_mask=True)
        is_text = inputs.pop("special_tokens_mask")[0] == 0
        with torch.no_grad():
            return torch.cat(model(**inputs, output_hidden_states=True).hidden_states)[:, is_text].numpy()

    return states


def mean_of_words(states, people):
    """Average each person's states over all their tokens."""
    return [np.concatenate([states(text) for text in messages], axis=1).mean(axis=1) for messages in people]


def mean_of_messages(states, people):
    """Average each person's states over each message's tokens, and then over the messages."""
    return [np.mean([states(text).mean(axis=1) for text in messages], axis=0) for messages in people]
