"""What `ridge.alphas=fine` costs beside the paper's grid, and whether it finds the best of all its 28 alphas.

The times are of synthetic features. The choices are of real ones: every layer of each encoder, in each outer fold.
"""

import argparse
from functools import partial

import numpy as np

from benchmarks.timing import hardware, timed
from harness import Training
from harness_plugins.heads.options import FINE, RidgeOptions
from harness_plugins.heads.ridge.search import cross_validation
from support import Arrays, layered_features, live_run

PROBLEMS = [
    (400, 768, "one layer", [[0]]),
    (400, 768, "12 candidates", [[layer] for layer in range(12)]),
    (2000, 768, "one layer", [[0]]),
    (2000, 768, "top-4", [[0, 1, 2, 3]]),
    (17_599, 1024, "3 candidates for a second layer", [[0, 1], [0, 2], [0, 3]]),
]


def losses(training, alphas, sets):
    return cross_validation(training, RidgeOptions(alphas=alphas), "cpu")(sets).mean(axis=2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoders", nargs="*", default=["distilroberta-base", "albert-base-v2", "roberta-large"])
    print(hardware("cpu"))
    for people, width, name, sets in PROBLEMS:
        features, y = layered_features(people, np.max(sets) + 1, width)
        training = Training(units=Arrays(features), y=y, folds=np.arange(people) % 10)
        paper, fine = (
            min(timed(partial(losses, training, alphas, sets))[0] for _ in range(2))
            for alphas in (RidgeOptions().alphas, FINE)
        )
        print(f"{people:,} people, {width} wide, {name}: {paper:.2f} s, and {fine / paper:.1f}x for fine", flush=True)
    agreed = []
    for encoder in parser.parse_args().encoders:
        run = live_run(task="ddep", encoder=encoder)
        for fit in run.fits:
            for layer in range(fit.training.layers[0] + 2):
                # Reversed, it is a grid like any other, and every alpha is solved.
                ours, every = (losses(fit.training, alphas, [[layer]])[0] for alphas in (FINE, FINE[::-1]))
                agreed.append(ours.argmin() == every[::-1].argmin())
    print(f"the same alpha as solving all 28: {sum(agreed)} of {len(agreed)}")


if __name__ == "__main__":
    main()
