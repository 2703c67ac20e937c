"""How well a suite's overall score holds its level, and what it can find. See `simulated` for the data.

Each suite has its real corpora's numbers of people and of tasks. A corpus's second task has the same people and
features, and an outcome that correlates .8 with the first. All methods are equally good.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.coverage import one_thread
from benchmarks.simulated import AUTHORS_SHARE, LEVEL, SIGNALS, Cell, cross_validate
from harness.multirun.overall import OverallScores, TaskPredictions

METHODS, ALIKE = 12, 0.8
# Each corpus's people, its tasks, and whether its units are posts.
SUITES = {
    "english": [(500, 2, False), (372, 1, False), (2490, 2, False), (974, 2, False), (182, 2, True)],
    "multilingual": [(2170, 2, False), (519, 1, False)],
    "ddep alone": [(500, 1, False)],
}
cell_of = cache(Cell)


def trial(corpora, signal, seed, methods=METHODS):
    random, tasks, truths = np.random.default_rng([len(corpora), seed]), [], []
    for number, (people, count, posts) in enumerate(corpora):
        cell = cell_of(people, signal, posts, False)
        sample = cell.sample(random, people, methods + 1)
        sample, true = replace(sample, x=sample.x[:methods]), []
        for task, share in enumerate([1, ALIKE][:count]):
            authors_share = AUTHORS_SHARE if posts else 1
            noise = authors_share**0.5 * random.normal(size=people)[sample.authors]
            noise += (1 - authors_share) ** 0.5 * random.normal(size=len(noise))
            y = share * sample.y + (1 - share**2) ** 0.5 * noise
            folds, predicted, models = cross_validate(cell, replace(sample, y=y))
            units = pd.DataFrame({"author": sample.authors, "fold": folds, "observed": y})
            tasks.append(TaskPredictions(f"{number} {task}", str(number), units, predicted[..., 0]))
            true.append(share * cell.true_scores(*models)["r_between" if posts else "r"])
        truths.append(np.mean(true))
    overall = OverallScores(tasks)
    first, pairs = overall.metric(0), overall.differences([(at, at + 1) for at in range(0, methods - 1, 2)])
    return {
        "r": first.value,
        "covered": first.low <= np.mean(truths) <= first.high,
        "pairs": np.mean([pair.p < LEVEL for pair in pairs]),
        "tables": any(pair.holm_p < LEVEL for pair in overall.pairs.values()),
        # What each difference lacks to be significant: a true difference of that size would be found.
        "short": [-pair.low for pair in pairs],
    }


def rates(corpora, signal, data_sets, methods=METHODS):
    trials = pd.DataFrame([trial(corpora, signal, seed, methods) for seed in range(data_sets)])
    return {**trials.drop(columns="short").mean(), "detectable": np.quantile(trials["short"].tolist(), 0.8)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=500)
    count, started = parser.parse_args().data_sets, time.monotonic()
    print("| suite | signal | overall r | covered | pairs | tables | 80% power at |\n|---|---|--:|--:|--:|--:|--:|")
    with ProcessPoolExecutor(initializer=one_thread) as pool:
        cells = {
            (name, signal): pool.submit(rates, SUITES[name], signal, count) for name in SUITES for signal in SIGNALS
        }
        for (name, signal), future in cells.items():
            found = future.result()
            shares = " | ".join(f"{100 * found[figure]:.1f}" for figure in ("covered", "pairs", "tables"))
            print(f"| {name} | {signal} | {found['r']:.3f} | {shares} | {found['detectable']:.3f} |", flush=True)
    print(f"\n{count} data sets a row, in {time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    main()
