"""Reads a file of synthetic ratings and computes their agreement, or simulates how often alpha's interval holds.

python -m benchmarks.ratings speed --units 100000 --ratings 10
python -m benchmarks.ratings coverage
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import timed_command
from harness_plugins.analyses.agreement.alpha import Alpha, alphas_with_intervals

LEVELS = ("nominal", "ordinal", "interval")
WORDS = np.array([f"word{number}" for number in range(5000)])
RATERS = 500
# The head learns nothing, so that the time is that of the reading and of the agreement.
COMMAND = "run --id-column item --rater-column rater --source-column group --head mean --analysis agreement"


def simulate(units, ratings, random):
    """Each unit's ratings as scores with many decimals, and as five classes."""
    unit = np.repeat(np.arange(units), ratings)
    scores = random.normal(size=units)[unit] + random.normal(0, 0.7, len(unit))
    classes = np.digitize(scores, [-1.2, -0.4, 0.4, 1.2])
    return pd.DataFrame({"unit": unit, "author": unit, "interval": scores, "ordinal": classes, "nominal": classes})


def write_ratings(path, units, ratings):
    """Write a row for each rating, with its text of 20 words."""
    random = np.random.default_rng(0)
    frame = simulate(units, ratings, random)
    texts = np.array([" ".join(words) for words in random.choice(WORDS, (units, 20))], object)
    rater = (random.integers(RATERS, size=units)[frame["unit"]] + frame.index % ratings) % RATERS
    frame = frame.assign(item=frame["unit"], text=texts[frame["unit"]], rater=rater)
    frame["group"] = np.where(rater % 4, "crowd", "expert")
    frame["nominal"] = np.array(list("abcde"))[frame["nominal"]]
    frame[["item", "text", "rater", "group", *LEVELS]].to_csv(path, index=False)


def speed(units, ratings, levels):
    print("| level | ratings | seconds | peak GB |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ratings.csv")
        write_ratings(path, units, ratings)
        for level in levels:
            kind = ["--set", "corpus.kind=classification"] if level == "ordinal" else []
            flags = ["--messages", path, "--outcome", level, "--out", level, *kind]
            seconds, gigabytes = timed_command(*COMMAND.split(), *flags, folder=folder)
            print(f"| {level} | {units * ratings:,} | {seconds:.0f} | {gigabytes:.2f} |", flush=True)


def coverage(levels, samples=400):
    print("| level | 30 units | 200 units |")
    for level in levels:
        random = np.random.default_rng(0)
        many = simulate(500_000, 3, random).rename(columns={level: "value"}).assign(author=0)
        (truth,) = Alpha(many, level, 1).weighted(np.ones((1, 1)))
        shares = []
        for units in (30, 200):
            frames = [simulate(units, 3, random).rename(columns={level: "value"}) for _ in range(samples)]
            _, low, high = alphas_with_intervals(frames, level, units).T
            shares.append(np.mean((low <= truth) & (truth <= high)))
        print(f"| {level} |", " | ".join(f"{share:.1%}" for share in shares), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("what", choices=["speed", "coverage"])
    parser.add_argument("--units", type=int, default=100_000)
    parser.add_argument("--ratings", type=int, default=10)
    parser.add_argument("--levels", nargs="+", choices=LEVELS, default=LEVELS)
    arguments = parser.parse_args()
    if arguments.what == "speed":
        speed(arguments.units, arguments.ratings, arguments.levels)
    else:
        coverage(arguments.levels)
