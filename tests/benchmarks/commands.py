"""The time and the peak memory of whole commands, start-up included. Name the parts to run, or none for both.

everyday   Common commands on the open corpora. The texts are encoded beforehand, which is not timed.
influence  The analysis `influence` of synthetic people, with and without saving its pairs. It needs 10 GB of disk.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import harness
from benchmarks.timing import hardware, timed_command
from support import ROOT

ROUNDS = 3
EVERYDAY = [
    "--help",
    "list",
    "run --task ddep --encoder roberta-large",
    "run --task ddep --encoder roberta-large --layers greedy",
    "words --task sadness",
    "leaderboard check",
]
FEATURES = 64


def everyday(folder):
    harness.run("ddep", encoder="roberta-large")
    (folder / "leaderboards").symlink_to(ROOT / "leaderboards")
    for command in EVERYDAY:
        seconds, peak = np.median([timed_command(*command.split(), folder=folder) for _ in range(ROUNDS)], axis=0)
        print(f"bench {command}: {seconds:.2f} s, peak {peak:.2f} GB, the median of {ROUNDS}", flush=True)


def influence(folder):
    for people, pairs in ((2000, "auto"), (20_000, "auto"), (20_000, "true")):
        random, run = np.random.default_rng(0), folder / f"{people}-{pairs}"
        features = pd.DataFrame(random.normal(size=(people, FEATURES))).add_prefix("x").rename_axis("user_id")
        scores = features.sum(axis=1) + random.normal(0, 8, people)
        features.to_csv(folder / "features.csv")
        scores.rename("score").to_csv(folder / "scores.csv")
        harness.run(outcomes=folder / "scores.csv", outcome="score", features=folder / "features.csv", out=run)
        seconds, peak = timed_command("analyse", run, "--analysis", "influence", "--set", f"influence.pairs={pairs}")
        megabytes = sum(path.stat().st_size for path in run.rglob("*")) / 1e6
        print(f"{people:,} people, pairs={pairs}: {seconds:.0f} s, peak {peak:.2f} GB, {megabytes:,.1f} MB", flush=True)


def main():
    parts = {part.__name__: part for part in (everyday, influence)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    names = parser.parse_args().parts
    print(hardware("cpu"), flush=True)
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
