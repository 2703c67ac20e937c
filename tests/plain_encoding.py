"""People to encode, our encoder, and the plain transformers that it must agree with."""

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from harness import Context
from harness_plugins.encoders import TransformerEncoder, TransformerOptions
from support import make_tables

PEOPLE = [
    ["i felt so tired today", "sad"],
    ["the bus was late and the tea was flat"],
    ["glad", "calm and fine", "rain"],
]
PEOPLE += [list(own) for _, own in make_tables(12)[0].groupby("user_id")["message"]]


def encoder_of(model, device="cpu", **options):
    return TransformerEncoder(TransformerOptions(model=model, **options), Context(device))


def plain_states(folder):
    """text -> `[layer, token, width]` without special tokens, from transformers alone."""
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder).eval()

    def states(text):
        inputs = tokenizer(text, return_tensors="pt", return_special_tokens_mask=True)
        own = inputs.pop("special_tokens_mask")[0] == 0
        with torch.no_grad():
            return torch.cat(model(**inputs, output_hidden_states=True).hidden_states)[:, own].numpy()

    return states


def mean_of_words(states, people):
    return [np.concatenate([states(text) for text in own], axis=1).mean(axis=1) for own in people]
