"""The jobs of `slow_paths`, as a script for either release. It is also the plugin of their encoder."""

import json
import sys
import time
from pathlib import Path

import numpy as np

import harness

PEOPLE = {"messages": "people.csv", "encoder": "seeded", "plugins": [__file__]}
POSTS = {"messages": "posts.csv", "outcomes": "scores.csv", "outcome": "score"}


class Seeded(harness.Encoder):
    def encode(self, units):
        return np.array([np.random.default_rng(int(unit[0], 36)).normal(size=(1, 768)) for unit in units])


class Counted(Exception):
    pass


@harness.hookimpl
def register_encoders():
    yield harness.Plugin("seeded", "Noise", Seeded)


def timed(work):
    started = time.perf_counter()
    values = work()
    return {"seconds": round(time.perf_counter() - started, 1), "values": np.asarray(values, float).tolist()}


def open_ridge(task):
    return timed(lambda: harness.run(task, head="open-ridge").predictions["predicted"])


def search():
    from harness_plugins.heads.options import RidgeOptions
    from harness_plugins.heads.ridge.head import Ridge
    from harness_plugins.layers import GreedyOptions
    from harness_plugins.layers.greedy import Greedy

    stored, context = dict(np.load("features.npz")), harness.Context("cpu")

    class Units:
        def features(self, layers):
            return stored["features"][list(layers)].swapaxes(0, 1)

    folds = np.arange(len(stored["y"])) % 10
    losses = Ridge(RidgeOptions(), context).scorer(harness.Training(units=Units(), y=stored["y"], folds=folds))
    greedy = Greedy(GreedyOptions(steps=6), context)
    return timed(lambda: [trial.loss for trial in greedy.choose(24, harness.Scorer(losses=losses, folds=folds)).trace])


def influence():
    return timed(lambda: harness.run(**PEOPLE, outcome="a", analyses=["influence"], out="run").predictions["predicted"])


def outcomes():
    harness.run(**PEOPLE, outcome="a")
    apart = timed(lambda: [harness.run(**PEOPLE, outcome=name, out=name).record.encoded for name in "abcde"])
    together = timed(lambda: len(harness.run(**PEOPLE, outcome=list("abcde"), out="all")))
    return {"seconds": together["seconds"], "seconds, one by one": apart["seconds"]}


def vocabulary():
    """Until the first fold's n-grams are chosen and counted, with all but 10 of the people in training."""
    from harness_plugins.heads.open_ridge import features, head

    def stop(*_, **__):
        raise Counted

    def count():
        features.LatentDirichletAllocation = head.content_words = stop
        try:
            harness.run(**POSTS, head="open-ridge", options={"corpus.test_size": 10})
        except Counted:
            return 0

    return timed(count)


def words():
    started = time.perf_counter()
    table = harness.word_correlations(**POSTS, out="words").frames["words"]
    return {
        "seconds": round(time.perf_counter() - started),
        "terms": len(table),
        "found": int((table["q"] < 0.05).sum()),
    }


if __name__ == "__main__":
    job, answer = sys.argv[1:]
    task = {"empathy": "distress", "worry": "sadness"}.get(job)
    Path(answer).write_text(json.dumps(open_ridge(task) if task else globals()[job]()))
