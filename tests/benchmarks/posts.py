"""Encoding many short synthetic posts with roberta-large's architecture, from a cold store to shards.

The model has random weights and a tokenizer of one token a word, so nothing is downloaded. Loading it is not timed.
The peers are a plain length-sorted loop, and the library's forward pass alone, on ready batches of equal length.
"""

import argparse
import tempfile
from functools import partial

import numpy as np
import pandas as pd
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoModel, PreTrainedTokenizerFast, RobertaConfig

from benchmarks.encoding import ours, plain_loop
from benchmarks.timing import hardware, timed
from harness import Context
from harness_plugins.encoders.accelerator import to_device, without_cudnn_attention

WORDS, BATCH_TOKENS = 50_000, 32_768


def save_model(folder, layers):
    specials = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    names = [*specials.values(), *(f"w{word:x}" for word in range(WORDS))]
    backend = Tokenizer(models.WordLevel({name: at for at, name in enumerate(names)}, "<unk>"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    backend.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)])
    inputs = ["input_ids", "attention_mask"]
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=backend, model_max_length=512, model_input_names=inputs, **specials
    )
    size = {"hidden_size": 1024, "intermediate_size": 4096, "num_attention_heads": 16, "num_hidden_layers": layers}
    model = AutoModel.from_config(RobertaConfig(vocab_size=len(names), max_position_embeddings=514, **size))
    for part in (tokenizer, model):
        part.save_pretrained(folder)
    return tokenizer, model.eval()


def corpus(people, posts):
    """About 20 tokens a post, in skewed numbers."""
    random = np.random.default_rng(0)
    lengths = np.clip(random.lognormal(2.8, 0.7, people * posts), 2, 300).astype(int)
    texts = [" ".join(map("w{:x}".format, random.integers(WORDS, size=length))) for length in lengths]
    owners = np.arange(len(texts)) // posts
    return pd.DataFrame({"user_id": owners, "message": texts, "score": random.normal(size=people)[owners]})


def forward_alone(model, tokenizer, texts):
    ids = pd.Series(tokenizer(texts)["input_ids"])
    alike = [np.array(group.tolist()) for _, group in ids.groupby(ids.map(len))]
    batches = [batch for group in alike for batch in np.array_split(group, -(-group.size // BATCH_TOKENS))]

    def run():
        with torch.no_grad(), without_cudnn_attention(model.device):
            for batch in batches:
                model(input_ids=to_device(batch, model.device), output_hidden_states=True)

    return timed(run)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("people", 1500), ("posts", 130), ("layers", 24)):
        parser.add_argument(f"--{name}", type=int, default=default)
    given, device = parser.parse_args(), Context().device
    table = corpus(given.people, given.posts)
    with tempfile.TemporaryDirectory() as folder:
        tokenizer, model = save_model(folder, given.layers)
        our_seconds, features, people = ours(folder, messages=table, outcome="score")
    model = model.to(device, torch.bfloat16 if device == "cuda" else torch.float32)
    plain_loop(model, tokenizer, people[:1], 512)
    plain, (expected, tokens) = timed(partial(plain_loop, model, tokenizer, people, 512))
    alone = forward_alone(model, tokenizer, table["message"].tolist())
    print(f"{tokens:,} tokens on {hardware(device)}")
    for name, seconds in (
        ("personbench", our_seconds),
        ("plain loop, batches of 512", plain),
        ("forward pass alone", alone),
    ):
        print(f"{name}: {tokens / seconds:,.0f} tokens/s; ours is {seconds / our_seconds:.2f}x")
    cosines = torch.cosine_similarity(torch.from_numpy(features), torch.from_numpy(expected), dim=2)
    print(f"lowest cosine to the plain loop's vectors: {cosines.min():.6f}")


if __name__ == "__main__":
    main()
