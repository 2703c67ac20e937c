"""Transformer encoders. `TransformerEncoder` and `TransformerOptions` are public."""

from collections.abc import Iterator
from dataclasses import replace

from harness import Plugin, hookimpl

from ..citations import OF_MODELS, SENTENCE_BERT
from .options import SentenceOptions, TransformerOptions, describe_pooling
from .sentence import SentenceEncoder
from .transformer import TransformerEncoder

__all__ = ["TransformerEncoder", "TransformerOptions"]

# Pinned, so that a name gives the same numbers for good. XLNet's published weights are untried, so it has no pin.
MODELS = {
    "bert-base-uncased": ("google-bert/bert-base-uncased", "86b5e0934494bd15c9632b12f734a8a67f723594"),
    "roberta-base": ("FacebookAI/roberta-base", "e2da8e2f811d1448a5b465c236feacd80ffbac7b"),
    "roberta-large": ("FacebookAI/roberta-large", "722cf37b1afa9454edce342e7895e588b6ff1d59"),
    "distilroberta-base": ("distilbert/distilroberta-base", "fb53ab8802853c8e4fbdbcd0529f21fc6f459b2b"),
    "albert-base-v2": ("albert/albert-base-v2", "8e2f239c5f8a2c0f253781ca60135db913e5c80c"),
    "xlnet-base-cased": ("xlnet/xlnet-base-cased", None),
}
PARAMETERS = {
    "bert-base-uncased": 109_482_240,
    "roberta-base": 124_645_632,
    "roberta-large": 355_359_744,
    "distilroberta-base": 82_118_400,
    "albert-base-v2": 11_683_584,
}


@hookimpl
def register_encoders() -> Iterator[Plugin]:
    for name, (model, revision) in MODELS.items():
        card = TransformerEncoder.card(name, model, revision=revision)
        yield replace(card, citations=[OF_MODELS[name]], parameters=PARAMETERS.get(name))
    yield Plugin(
        "transformer",
        "Any other hub id or local folder that is given to --encoder",
        TransformerEncoder,
        options=TransformerOptions,
        provides=["token-states"],
        claims=("(?!st:).+", "model"),
        methods=describe_pooling,
        glossary={"encoder.prefix": "Words put before each text, as that encoder's makers ask."},
    )
    yield Plugin(
        "sentence-transformer",
        "st:ID, for a hub id or a folder: the vectors that its makers publish",
        SentenceEncoder,
        options=SentenceOptions,
        claims=("st:.*", "model"),
        citations=[SENTENCE_BERT],
        methods="The model's vector for each message was averaged over each {unit}'s messages.",
        glossary={
            "st:": "A sentence-transformers model, which gives its makers' own vector for a text and has no layers to "
            "choose."
        },
    )
