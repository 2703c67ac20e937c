"""Jobs that were slow, each beside release 0.1, which is taken from this clone's history.

Each runs in a process of its own, and is stopped at a limit of time or of memory. All corpora but `worry` and `empathy`
are synthetic.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks.timing import hardware
from support import ROOT, layered_features, shell

RELEASE = "063ffe2"
JOBS = Path(__file__).with_name("slow_jobs.py")
MOST_GIGABYTES = 8
LONGEST_SECONDS = {"influence": 125}


def write_features(folder):
    features, y = layered_features(1760, 25, 1024)
    np.savez(folder / "features.npz", features=features, y=y)


def write_people(folder, people=10_000):
    scores = {name: np.random.default_rng(at).normal(size=people) for at, name in enumerate("abcde")}
    pd.DataFrame({"user_id": range(people), "message": range(people), **scores}).to_csv(
        folder / "people.csv", index=False
    )


def write_posts(folder, people=25_000, posts=3_000_000):
    """Sixteen words each on average, from 500,000 under Zipf's law. Twenty of them go with the score."""
    random, ranks = np.random.default_rng(0), np.arange(1, 500_001)
    names, shares, scores = (
        np.array([f"w{rank:x}" for rank in ranks], object),
        np.cumsum(1 / ranks),
        random.normal(size=people),
    )
    with (folder / "posts.csv").open("w") as file:
        file.write("user_id,message\n")
        for _ in range(posts // 100_000):
            owners, drawn = (
                random.integers(people, size=100_000),
                np.searchsorted(shares, shares[-1] * random.random((100_000, 24))),
            )
            drawn[:, 0] = np.where(
                random.normal(size=100_000) < scores[owners] - 2, random.integers(50, 70, 100_000), drawn[:, 0]
            )
            rows = zip(owners, names[drawn].tolist(), random.integers(8, 25, 100_000), strict=True)
            file.writelines(f"{owner},{' '.join(words[:length])}\n" for owner, words, length in rows)
    pd.DataFrame({"user_id": range(people), "score": scores}).to_csv(folder / "scores.csv", index=False)


INPUTS = {
    "search": write_features,
    "influence": write_people,
    "outcomes": write_people,
    "vocabulary": write_posts,
    "words": write_posts,
}
NEW = ("outcomes", "words")


def measured(job, folder, path):
    environment = {**os.environ, "PYTHONPATH": str(path), "BENCH_CACHE_DIR": str(folder / "store")}
    environment |= {"BENCH_DATA_DIR": str(Path(os.environ.get("BENCH_DATA_DIR", folder)).resolve())}
    answer, started, peak = folder / "answer.json", time.monotonic(), 0
    answer.unlink(missing_ok=True)
    with psutil.Popen(
        [sys.executable, JOBS, job, answer], cwd=folder, env=environment, stderr=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            peak, seconds = max(peak, process.memory_info().rss / 1e9), time.monotonic() - started
            if peak > MOST_GIGABYTES or seconds > LONGEST_SECONDS.get(job, 1800):
                process.kill()
                return {"stopped after seconds": round(seconds), "gigabytes": round(peak, 2)}
            time.sleep(0.05)
    return json.loads(answer.read_text()) | {"gigabytes": round(peak, 2)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=["empathy", "worry", *INPUTS])
    print(hardware("cpu"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shell("git", "-C", ROOT, "archive", "--output", folder / "release.tar", RELEASE)
        shell(
            sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder / "release", folder / "release.tar"
        )
        for job in parser.parse_args().jobs:
            INPUTS.get(job, lambda folder: None)(folder)
            sides = {"now": os.environ.get("PYTHONPATH", "")} | ({} if job in NEW else {"release": folder / "release"})
            found = {side: measured(job, folder, path) for side, path in sides.items()}
            values = [np.array(own.pop("values")) for own in found.values() if "values" in own]
            if len(values) == 2:
                found["ratio"] = round(found["release"]["seconds"] / found["now"]["seconds"], 1)
                found["largest difference"] = float(f"{abs(values[0] - values[1]).max():.1e}")
            print(job, found, flush=True)


if __name__ == "__main__":
    main()
