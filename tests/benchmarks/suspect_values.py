"""How often ordinary samples are refused as having a missing code or a wild value, and how often planted ones are."""

import numpy as np
import pandas as pd

from harness import CorpusCard, UserError
from harness.corpus.tables.codes import refuse_suspect_values

SAMPLES, SIZES = 1000, (20, 100, 500)
random = np.random.default_rng(0)


def ratings(people, low, high):
    """A bell-shaped rating scale, whose mean lies anywhere on it."""
    return np.clip(np.round(random.normal(random.uniform(low, high), (high - low) / 4, people)), low, high)


def ages(people):
    return np.minimum(90, np.round(18 + random.gamma(2, 8, people)))


def totals(people):
    return np.minimum(27, random.negative_binomial(2, 0.22, people))


DRAWS = {
    "normal": lambda n: random.normal(size=n),
    "lognormal, sigma 1": lambda n: random.lognormal(0, 1, n),
    "t, 3 degrees of freedom": lambda n: random.standard_t(3, n),
    "counts, 76% zeros": lambda n: random.negative_binomial(1, 0.2, n) * (random.random(n) < 0.3),
    "lognormal, 80% zeros": lambda n: random.lognormal(3, 1, n) * (random.random(n) < 0.2),
    "ratings, -1 to 1": lambda n: ratings(n, -1, 1),
    "ratings, 1 to 5": lambda n: ratings(n, 1, 5),
    "ratings, 1 to 9": lambda n: ratings(n, 1, 9),
    "ratings, -3 to 3": lambda n: ratings(n, -3, 3),
    "ages with one 960": lambda n: np.append(ages(n - 1), 960),
    "0 to 27 with one -1": lambda n: np.append(totals(n - 1), -1),
    "0 to 27 with one 99": lambda n: np.append(totals(n - 1), 99),
    "1 to 5 with three 9s": lambda n: np.append(random.integers(1, 6, n - 3), [9] * 3),
}


def is_refused(values):
    try:
        refuse_suspect_values({"x": pd.Series(values)}, CorpusCard())
    except UserError:
        return True
    return False


if __name__ == "__main__":
    print("| values |", " | ".join(f"{size} people" for size in SIZES), "|")
    for name, draw in DRAWS.items():
        shares = [np.mean([is_refused(draw(size)) for _ in range(SAMPLES)]) for size in SIZES]
        print(f"| {name} |", " | ".join(f"{share:.1%}" for share in shares), "|")
