"""Fine-tuning and all-pairs influence at the second paper's size, beside the ordinary ways of doing them.

Ours runs in full. The slow sides are timed on a part, and extrapolated. Posts of about 200 words are made by
joining `manifestos` sentences, with synthetic labels. Needs
`pip install --no-deps kronfluence accelerate einconv einops opt_einsum`.
"""

import tempfile

import numpy as np
import pandas as pd
import torch
from kronfluence import Analyzer, Task, prepare_model
from torch.nn.functional import cross_entropy
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from benchmarks.timing import hardware, peak_gigabytes, timed
from harness import Context
from harness_plugins.analyses.influence.analysis import Influence
from harness_plugins.analyses.options import InfluenceOptions
from harness_tasks.corpora.manifestos import coded_sentences
from support import live_run

MODEL = "FacebookAI/roberta-base"
TRAIN, VALIDATION, TEST, EPOCHS, BATCH, LISSA_DEPTH = 970, 250, 260, 30, 32, 1000


def make_posts():
    random = np.random.default_rng(0)
    words = " ".join(coded_sentences()["sentence_text"]).split()
    count = TRAIN + VALIDATION + TEST
    spans = zip(random.integers(len(words) - 250, size=count), random.integers(170, 231, count), strict=True)
    return pd.DataFrame(
        {
            "user_id": range(count),
            "message": [" ".join(words[start : start + length]) for start, length in spans],
            "label": random.integers(4, size=count),
            "part": ["train"] * TRAIN + ["validation"] * VALIDATION + ["test"] * TEST,
        }
    )


class Ordinary:
    """The library's classifier, with the same parameters trained."""

    def __init__(self, posts, device, attention):
        self.posts, self.device, self.tokenizer = posts, device, AutoTokenizer.from_pretrained(MODEL)
        self.model = AutoModelForSequenceClassification.from_pretrained(
            MODEL, num_labels=4, attn_implementation=attention
        )
        self.model.to(device).roberta.requires_grad_(False).encoder.layer[-1].requires_grad_(True)
        self.trained = [weight for weight in self.model.parameters() if weight.requires_grad]

    def batch(self, start, size):
        posts = self.posts[start : start + size]
        inputs = self.tokenizer(list(posts["message"]), padding=True, truncation=True, return_tensors="pt")
        return {**inputs.to(self.device), "labels": torch.tensor(posts["label"].to_numpy(), device=self.device)}

    def fine_tuning_seconds(self):
        optimiser = torch.optim.Adam(self.trained, 5e-5, weight_decay=1e-5)

        def step(start):
            self.model.train()(**self.batch(start, BATCH)).loss.backward()
            optimiser.step()
            optimiser.zero_grad()

        training = min(timed(lambda start=start: step(start))[0] for start in (0, BATCH))
        with torch.no_grad():
            predicting, _ = timed(lambda: self.model.eval()(**self.batch(TRAIN, BATCH)))
        return (EPOCHS * (TRAIN * training + VALIDATION * predicting) + TEST * predicting) / BATCH

    def lissa_seconds(self):
        """Its recursions alone, at one example a step."""
        vector = torch.autograd.grad(self.model.eval()(**self.batch(TRAIN, 1)).loss, self.trained)

        def step(row):
            gradient = torch.autograd.grad(self.model(**self.batch(row, 1)).loss, self.trained, create_graph=True)
            torch.autograd.grad(gradient, self.trained, vector, allow_unused=True)

        return TEST * LISSA_DEPTH * np.median([timed(lambda row=row: step(row))[0] for row in range(10)])

    def kronfluence_seconds(self, train=24, test=8):
        names = [
            name
            for name, module in self.model.named_modules()
            if isinstance(module, torch.nn.Linear) and module.weight.requires_grad
        ]

        class Classify(Task):
            def compute_train_loss(self, batch, model, sample=False):
                logits = model(batch["input_ids"], batch["attention_mask"]).logits
                labels = logits.detach().softmax(-1).multinomial(1)[:, 0] if sample else batch["labels"]
                return cross_entropy(logits, labels, reduction="sum")

            def compute_measurement(self, batch, model):
                return self.compute_train_loss(batch, model)

            def get_influence_tracked_modules(self):
                return names

        def rows(start, size):
            batch = self.batch(start, size)
            return [{name: values[row].cpu() for name, values in batch.items()} for row in range(size)]

        task, examples, queries = Classify(), rows(0, train), rows(TRAIN, test)
        with tempfile.TemporaryDirectory() as folder:
            model = prepare_model(self.model.eval(), task)
            analyzer = Analyzer("peer", model, task, cpu=self.device == "cpu", disable_tqdm=True, output_dir=folder)
            covariances, _ = timed(lambda: analyzer.fit_covariance_matrices("ekfac", examples, 8))
            eigen, _ = timed(lambda: analyzer.perform_eigendecomposition("ekfac"))
            lambdas, _ = timed(lambda: analyzer.fit_lambda_matrices("ekfac", examples, 8))
            scores, _ = timed(lambda: analyzer.compute_pairwise_scores("all", "ekfac", queries, examples, test, 8))
        return (covariances + lambdas) * TRAIN / train + eigen + scores * (TRAIN + TEST) / (train + test)


def main():
    posts, context = make_posts(), Context()
    print(hardware(context.device))
    arguments = {"outcome": "label", "split_column": "part", "head": "finetune", "device": context.device}
    training, run = timed(lambda: live_run(messages=posts, encoder=MODEL, **arguments))
    influence, _ = timed(lambda: Influence(InfluenceOptions(), context).scores(run, run.fits[0]))
    print(f"personbench: {EPOCHS} epochs with encoding {training:.0f} s; all-pairs influence {influence:.1f} s")
    print(f"peak memory of both: {peak_gigabytes():.1f} GB", flush=True)
    for name, attention, seconds, ours in (
        ("ordinary fine-tuning, from the quicker of 2 steps", "sdpa", Ordinary.fine_tuning_seconds, training),
        ("LiSSA on the ordinary model, from 10 steps", "eager", Ordinary.lissa_seconds, influence),
        ("kronfluence, from 24 x 8 examples", "sdpa", Ordinary.kronfluence_seconds, influence),
    ):
        theirs = seconds(Ordinary(posts, context.device, attention))
        print(f"{name}: {theirs / 3600:.2f} h; ours is {theirs / ours:,.0f}x", flush=True)


if __name__ == "__main__":
    main()
