"""The greedy search at the first paper's size, on synthetic features, beside scikit-learn and himalaya.

Ours runs in full. The peers are timed on a sample of their fits, and extrapolated. Needs `pip install himalaya`.
"""

import argparse
import multiprocessing
import tempfile
from pathlib import Path

import numpy as np
from himalaya.ridge import RidgeCV
from sklearn.preprocessing import StandardScaler

from benchmarks.timing import hardware, peak_gigabytes, timed
from harness import Context, Scorer, Training
from harness_plugins.heads.options import RidgeOptions
from harness_plugins.heads.penalty import best_penalty
from harness_plugins.heads.ridge.search import SKETCHED_UP_TO, cross_validation
from harness_plugins.layers import GreedyOptions
from harness_plugins.layers.greedy import Greedy
from support import Arrays, layered_features, sklearn_errors

LAYERS, WIDTH, STEPS, FOLDS = 24, 1024, 6, 10
ALPHAS = RidgeOptions().alphas


class OnDisk:
    """As in the feature store, a layer is read when it is asked for."""

    def __init__(self, folder, people):
        self.folder, self.people = folder, people

    def __getitem__(self, layer):
        return np.array(np.load(self.folder / f"{layer}.npy", mmap_mode="r")[: self.people])


def search(features, y, folds, context):
    """The layers chosen, and every candidate's errors `[alpha, person]`."""
    errors = cross_validation(
        Training(units=Arrays(features), y=y, folds=folds), RidgeOptions(), context.device, best_only=True
    )
    seen = {}

    def losses(sets):
        found = errors(sets)
        seen.update(zip(map(tuple, sets), found, strict=True))
        return np.stack([best_penalty(ALPHAS, of_set, None).losses for of_set in found])

    return Greedy(GreedyOptions(steps=STEPS), context).choose(LAYERS, Scorer(losses=losses, folds=folds)).layers, seen


def measured(*problem):
    """Each size has a process of its own, so that its peak memory is its own."""
    return *timed(lambda: search(*problem, Context())), peak_gigabytes()


def peers(features, y, folds, chosen, seen, ours):
    candidates = LAYERS - np.arange(STEPS)
    sklearn_seconds, himalaya_seconds, worst = [], [], 0
    for step in range(1, STEPS + 1):
        x = np.hstack([features[layer] for layer in chosen[:step]])
        held = folds == step
        sklearn_seconds.append(timed(lambda x=x, step=step: sklearn_errors(x, y, folds, 1e3, only=step))[0])
        for alpha in (
            {ALPHAS[0], ALPHAS[STEPS - step]}
            if len(y) > SKETCHED_UP_TO
            else [ALPHAS[seen[chosen[:step]].mean(axis=1).argmin()]]
        ):
            exact = sklearn_errors(x.astype(float), y, folds, alpha, only=step)[held].mean()
            worst = max(worst, abs(seen[chosen[:step]][ALPHAS.index(alpha), held].mean() / exact - 1))
        if step <= 2:
            # Its cross-validation shares one SVD among the alphas. The final refit is a second such SVD.
            model = RidgeCV(ALPHAS, cv=[(np.flatnonzero(~held), np.flatnonzero(held))])
            data = StandardScaler().fit_transform(x), (y - y.mean()).astype(np.float32)
            himalaya_seconds.append(timed(lambda model=model, data=data: model.fit(*data))[0] / 2)
    theirs = FOLDS * len(ALPHAS) * candidates @ sklearn_seconds
    print(f"scikit-learn in float32, from one fit of each width: {theirs / 3600:.2f} h; ours is {theirs / ours:.0f}x")
    power = np.log2(himalaya_seconds[1] / himalaya_seconds[0])
    theirs = FOLDS * candidates @ (himalaya_seconds[0] * np.arange(1, STEPS + 1) ** power)
    print(
        f"himalaya, from one fold at 2 widths (power {power:.2f}): {theirs / 3600:.2f} h; ours is {theirs / ours:.0f}x"
    )
    print(f"largest relative difference from scikit-learn's float64 error, in the sampled fits: {worst:.1e}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("people", type=int, nargs="*", default=[1760, 5560, 17599], help="peers run at the last")
    sizes = parser.parse_args().people
    print(hardware(Context().device))
    with tempfile.TemporaryDirectory() as folder:
        generated, outcome = layered_features(max(sizes), LAYERS + 1, WIDTH)
        for layer in reversed(range(LAYERS + 1)):
            np.save(Path(folder, f"{layer}.npy"), generated.pop())
        for people in sizes:
            problem = OnDisk(Path(folder), people), outcome[:people], np.arange(people) % FOLDS
            with multiprocessing.get_context("spawn").Pool(1) as fresh:
                seconds, (chosen, seen), peak = fresh.apply(measured, problem)
            print(f"{people:,} people: {seconds:.0f} s, peak {peak:.1f} GB, chose {chosen}", flush=True)
        spectrum = np.linalg.eigvalsh(np.corrcoef(np.hstack([problem[0][layer] for layer in (1, 2)]).T))
        print(f"condition number of two neighbouring layers' correlations: {spectrum[-1] / spectrum[0]:.1e}")
        peers(*problem, chosen, seen, seconds)


if __name__ == "__main__":
    main()
