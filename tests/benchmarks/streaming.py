"""From CSV to result on synthetic corpora of 300,000 and 3,000,000 messages, with a tiny encoder.

Each has 120 messages a person, one person with 50,000, and one message of 1 MB.
"""

import csv
import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import hardware, timed_command
from support import FILLER, GLAD, SAD, tiny_model

PER_PERSON, PROLIFIC = 120, 50_000


def write_corpus(folder, messages):
    random, people = np.random.default_rng(0), messages // PER_PERSON
    gloom = random.uniform(size=people)
    owners = random.permutation(np.concatenate([np.zeros(PROLIFIC, int), np.arange(messages - PROLIFIC - 1) % people]))
    with (folder / "messages.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerows([["user_id", "message"], [1, "tired today \U0001f614 " * 60_000]])
        for writers in np.array_split(owners, messages // 10_000):
            shape = (len(writers), 24)
            moods = np.where(
                random.random(shape) < gloom[writers, None], random.choice(SAD, shape), random.choice(GLAD, shape)
            )
            words = np.where(random.random(shape) < 0.2, moods, random.choice(FILLER, shape)).tolist()
            lengths = random.integers(8, 25, len(writers))
            writer.writerows(
                (owner, " ".join(row[:length])) for owner, row, length in zip(writers, words, lengths, strict=True)
            )
    (folder / "outcomes.csv").write_text("user_id,score\n" + "".join(f"{at},{y:.3f}\n" for at, y in enumerate(gloom)))


def measure(folder, model):
    command = "run --messages messages.csv --outcomes outcomes.csv --outcome score --out run --encoder"
    seconds, peak = timed_command(*command.split(), model, folder=folder, BENCH_CACHE_DIR="store")
    return seconds, peak, json.loads((folder / "run/record.json").read_text())


def main():
    print(hardware("cpu"))
    times = []
    for messages in (300_000, 3_000_000):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_corpus(folder, messages)
            seconds, peak, record = measure(folder, tiny_model(folder / "model", "bert", layers=2, positions=512))
            print(
                f"{messages:,} messages, {record['flow']['analysed']:,} people, "
                f"{(folder / 'messages.csv').stat().st_size / 1e6:.0f} MB: {seconds:.0f} s, peak {peak:.2f} GB, "
                f"r {record['metrics']['r']['value']:.3f}",
                flush=True,
            )
            times.append(seconds)
    print(f"time grew {times[1] / times[0]:.1f}x")


if __name__ == "__main__":
    main()
