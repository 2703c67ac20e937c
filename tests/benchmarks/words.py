"""How often `bench words` finds anything in `worry` once the outcome is shuffled, beside OLS's own p-values."""

import argparse

import numpy as np
from scipy.stats import false_discovery_control, rankdata, t

from harness import Context
from harness_plugins.analyses.words.correlations import Correlations, shuffles_for
from harness_plugins.analyses.words.terms import terms_of
from support import dataset_of

PLAIN_SHUFFLES = 50_000


def false_alarms(uses, y, controls, runs):
    """The share of runs with any q under .05."""
    correlations, random, found = Correlations(uses, controls), np.random.default_rng(0), {"ours": 0, "OLS": 0}
    for seed in range(runs):
        residuals = correlations.residuals(random.permutation(y))
        r, freedom = correlations.r(residuals), correlations.freedom - 1
        p_values = {
            "ours": correlations.p(residuals, shuffles_for(len(r)), seed + 1, Context()),
            "OLS": 2 * t.sf(abs(r) * np.sqrt(freedom / (1 - r**2)), freedom),
        }
        for name, p in p_values.items():
            found[name] += false_discovery_control(p[~np.isnan(p)]).min() < 0.05
    return {name: count / runs for name, count in found.items()}


def plain_false_alarms(uses, y):
    """The share of shuffled outcomes with any q under .05, when each shuffle is tested against all the others."""
    shuffled = np.random.default_rng(1).permuted(np.tile(np.float32(y - y.mean()), (PLAIN_SHUFFLES, 1)), axis=1)
    p = rankdata(-abs(shuffled @ np.float32(uses.toarray().T)), method="max", axis=0) / PLAIN_SHUFFLES
    return np.mean(false_discovery_control(p, axis=1).min(axis=1) < 0.05)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs, dataset = parser.parse_args().runs, dataset_of("sadness", outcome="worry")
    people = len(dataset.y)
    outcomes = {"the `worry` rating": dataset.y, "a class of 5%": (np.arange(people) < people // 20).astype(float)}
    uses = terms_of(dataset.units(), np.arange(people), [], -(-people // 20), Context()).uses
    print(f"{uses.shape[0]:,} terms\n| outcome | ours | OLS | plain permutation test |\n|---|--:|--:|--:|")
    for name, y in outcomes.items():
        rates = false_alarms(uses, y, np.zeros((people, 0)), runs)
        print(f"| {name} | {rates['ours']:.1%} | {rates['OLS']:.1%} | {plain_false_alarms(uses, y):.1%} |", flush=True)


if __name__ == "__main__":
    main()
