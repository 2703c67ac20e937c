import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.registry import Registry
from harness.testing import check_encoder, check_plugin
from support import ARCHITECTURES, BENCH, bench, refusal, shell


def encoder_with(fault):
    class Faulty(harness.Encoder):
        def encode(self, units):
            features = np.array([[[len(" ".join(unit)), len(unit)]] for unit in units], float)
            return fault(features, [text for unit in units for text in unit])

    return harness.Plugin("faulty", "", Faulty)


FAULTS = {
    "shape": lambda features, texts: features[:, 0],
    "finite values": lambda features, texts: features * np.nan,
    "determinism": lambda features, texts: features + np.random.default_rng().normal(size=features.shape),
    "batching": lambda features, texts: features - features.mean(axis=0),
    "order": lambda features, texts: np.sort(features, axis=0),
    "empty text": lambda features, texts: features / min(map(len, texts)),
    "long text": lambda features, texts: features + range(512)[max(map(len, texts))] * 0,
    "non-English text": lambda features, texts: features + len("".join(texts).encode("ascii")) * 0,
}


def test_a_sound_encoder_passes():
    check_encoder(encoder_with(lambda features, texts: features))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("check", FAULTS)
def test_each_fault_is_caught_by_its_own_check(check):
    with pytest.raises(AssertionError, match=f"\n{check}: "):
        check_encoder(encoder_with(FAULTS[check]))


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_transformer_encoder_conforms(models, architecture):
    assert bench("plugin", "check", models(architecture)).stdout.count("ok  ") == len(FAULTS)


@pytest.mark.parametrize(
    "name", [entry.name for entry in Registry().entries if entry.kind in ("strategy", "head", "analysis")]
)
def test_the_built_in_methods_conform(name, tiny):
    options = {"list": {"list.layers": "1,2"}, "finetune": {"finetune.epochs": 1}}.get(name, {})
    check_plugin(name, options=options | {"corpus.inner_folds": 3}, encoder=tiny if name == "finetune" else None)


def test_a_head_that_peeks_at_the_other_test_people_is_caught():
    Path("mine.py").write_text("""
import harness
class Model(harness.Model):
    def predict(self, units):
        return units.words - units.words.mean()
class Head(harness.Head):
    def fit(self, training):
        return Model()
@harness.hookimpl
def register_heads():
    yield harness.Plugin("peeking", "", Head)
""")
    assert "FAIL  batching" in bench("plugin", "check", "peeking", "--plugin", "mine.py", status=1).stdout


def test_a_scaffolded_plugin_passes_its_test_installs_and_runs():
    bench("plugin", "new", "word-hash")
    assert "already exists" in refusal("plugin", "new", "word-hash")
    assert "cannot name" in refusal("plugin", "new", "9 lives")
    assert "1 passed" in shell(sys.executable, "-m", "pytest", cwd="word-hash").stdout
    shell(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "--target",
        "site",
        "./word-hash",
    )
    environment = {**os.environ, "PYTHONPATH": str(Path("site").resolve())}
    assert "personbench-word-hash 0.1.0" in shell(BENCH, "list", env=environment).stdout
    done = shell(
        BENCH, "run", "--task", "ddep", "--data", "sample", "--encoder", "word-hash", "--json", env=environment
    )
    assert json.loads(done.stdout)["metrics"]["r"]["value"] > 0.5
