"""Runs hub models of other families, and compares their vectors with plain transformers on one text at a time."""

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from harness.testing import check_plugin
from support import live_run

MODELS = (
    "sentence-transformers/all-MiniLM-L6-v2",
    "FacebookAI/xlm-roberta-base",
    "distilbert/distilgpt2",
    "google-t5/t5-small",
)


def plain_vector(model, tokenizer, messages):
    states = []
    for message in messages:
        inputs = tokenizer(message, return_tensors="pt", return_special_tokens_mask=True)
        is_text = inputs.pop("special_tokens_mask")[0] == 0
        with torch.no_grad():
            states.append(torch.cat(model(**inputs, output_hidden_states=True).hidden_states)[:, is_text])
    return torch.cat(states, 1).mean(1).numpy()


def main():
    for name in MODELS:
        run = live_run(task="ddep", data="sample", encoder=name)
        model, tokenizer = AutoModel.from_pretrained(name), AutoTokenizer.from_pretrained(name)
        model = model.get_encoder() if model.config.is_encoder_decoder else model
        expected = plain_vector(model, tokenizer, next(run.units.texts()))
        found = run.units.features(range(len(expected)))[0]
        gap = (np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1)).max()
        check_plugin(name)
        r = np.corrcoef(run.predictions["observed"], run.predictions["predicted"])[0, 1]
        print(f"{name}: conforms; largest relative difference {gap:.1e}; r {r:.3f} on the synthetic sample", flush=True)


if __name__ == "__main__":
    main()
