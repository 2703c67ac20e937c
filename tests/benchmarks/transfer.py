"""Saved models on new people: `phq9`'s anxiety against `worry`'s, and how often prediction intervals cover."""

import argparse
import logging
import tempfile

import numpy as np
import pandas as pd

import harness
from benchmarks.coverage import ENCODER
from support import dataset_of

FINE = {"ridge.alphas": "fine"}
TASKS = {"phq9": {"task": "anxiety", "outcome": "GAD7tot"}, "worry": {"task": "sadness", "outcome": "anxiety"}}


def shown(metric):
    return f"{metric.value:.3f} [{metric.low:.3f}, {metric.high:.3f}]"


def covered(training, new, folder, plugins=(), **method):
    harness.run(messages=training, outcome="y", save_model=folder, plugins=plugins, options=FINE, **method)
    scores = harness.load_model(folder, plugins=plugins).predict(new).set_index("id")
    return new.groupby("user_id")["y"].first().between(scores["low"].sort_index(), scores["high"].sort_index()).mean()


def synthetic(random, people):
    x = random.normal(size=(people, 24))
    texts, ids = [" ".join(map(repr, row.tolist())) for row in x], [f"{at:04}" for at in range(people)]
    return pd.DataFrame({"user_id": ids, "message": texts, "y": x.sum(axis=1) + 6 * random.exponential(size=people)})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default="st:sentence-transformers/all-MiniLM-L6-v2")
    encoder, random = parser.parse_args().encoder, np.random.default_rng(0)
    logging.getLogger("harness").setLevel(logging.ERROR)
    methods = {
        encoder: {"encoder": encoder, "options": FINE},
        "open-ridge": {"head": "open-ridge"},
    }
    with tempfile.TemporaryDirectory() as home:
        for name, method in methods.items():
            for source, target in (TASKS, reversed(TASKS)):
                harness.run(**TASKS[source], **method, save_model=f"{home}/model")
                model = harness.load_model(f"{home}/model")
                other = model.validate(**TASKS[target], other_scale=True)
                print(name, source, shown(model.metrics["r"]), target, shown(other.metrics["r"]), other.record.warnings)
        dataset = dataset_of("sadness", outcome="worry")
        units = dataset.units()
        table = pd.DataFrame({"user_id": units.ids, "y": dataset.y, "message": list(units.texts())}).explode("message")
        held = (table["user_id"].isin(units.ids[fold.test]) for fold in dataset.folds)
        print(
            "worry:",
            [
                round(covered(table[~held_out], table[held_out], f"{home}/model", encoder=encoder), 3)
                for held_out in held
            ],
        )
        new, written = synthetic(random, 2000), {"encoder": "written", "plugins": [ENCODER]}
        for people in (100, 500):
            shares = [covered(synthetic(random, people), new, f"{home}/model", **written) for _ in range(50)]
            print(f"{people} synthetic people: mean {np.mean(shares):.3f}, SD {np.std(shares, ddof=1):.3f}")


if __name__ == "__main__":
    main()
