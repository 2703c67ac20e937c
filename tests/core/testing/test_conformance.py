import re
import sys
from contextlib import nullcontext
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import harness
from core.testing import broken
from harness.planning.registry import Registry
from harness.testing import check_encoder, check_plugin
from harness.testing.conformance import CHECKS_BY_KIND
from support import ARCHITECTURES, bench, needs_corpus, saving_check

BUILT_IN = Registry()
BUILT_IN_METHODS = [entry.name for entry in BUILT_IN.entries if entry.kind not in ("encoder", "task", "suite")]
# Only a real new process shows these plugins' faults.
HASHING = ("hashing", "head-hashing")


def encoder_with(fault):
    class Faulty(harness.Encoder):
        def encode(self, units):
            features = np.array([[[len(" ".join(unit)), len(unit)]] for unit in units], float)
            return fault(features, [text for unit in units for text in unit])

    return harness.Plugin("faulty", "", Faulty)


FAULTS = {
    "shape and finite values": lambda features, texts: features[:, 0],
    "determinism": lambda features, texts: features + np.random.default_rng().normal(size=features.shape),
    "batching": lambda features, texts: features - features.mean(axis=0),
    "order": lambda features, texts: np.sort(features, axis=0),
    "reads the text": lambda features, texts: features * 0,
    "empty text": lambda features, texts: features / min(map(len, texts)),
    "long text": lambda features, texts: features + range(512)[max(map(len, texts))] * 0,
    "non-English text": lambda features, texts: features + len("".join(texts).encode("ascii")) * 0,
}


def test_a_sound_encoder_passes_and_one_that_no_new_process_can_import_is_a_warning(real_processes):
    with pytest.warns(UserWarning, match="a new process cannot import the plugin"):
        check_encoder(encoder_with(lambda features, texts: features))


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::UserWarning")
@pytest.mark.parametrize("check", FAULTS)
def test_each_fault_is_caught_by_the_check_that_is_made_for_it(check):
    with pytest.raises(AssertionError, match=f"\n{check}: "):
        check_encoder(encoder_with(FAULTS[check]))


def assert_conforms(name, *flags):
    verdicts = bench("plugin", "check", name, *flags).stdout.splitlines()
    assert {line.split()[0] for line in verdicts} == {"ok"}
    return [line.removeprefix("ok").strip() for line in verdicts]


def flags_for(name, encoder):
    """Give a built-in method the options that it needs, and make it quick."""
    finetuning = ["--encoder", encoder, "--set", "finetune.epochs=1"]
    flags = {
        "list": ["--set", "list.layers=1,2"],
        "finetune": finetuning,
        "annotation": finetuning,
        "screening": ["--set", "screening.cutoff=0.5"],
        "logistic": ["--set", "logistic.alphas=1,100"],
    }
    return [*flags.get(name, []), "--set", "corpus.inner_folds=3"]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_transformer_encoder_conforms(models, architecture):
    assert len(assert_conforms(models(architecture))) == 10


@pytest.mark.slow
def test_the_transformer_encoder_conforms_in_a_new_process(tiny):
    assert "a new process" in assert_conforms(tiny)


@pytest.mark.parametrize("name", BUILT_IN_METHODS)
def test_the_built_in_methods_conform(name, tiny, monkeypatch):
    # A study may share its name with a task, whose check would download a corpus.
    monkeypatch.setitem(CHECKS_BY_KIND, "task", lambda *arguments: {})
    # The slow test below checks the topic model too.
    assert_conforms(
        name, *flags_for(name, tiny), *(["--set", "open-ridge.topics=0"] if name in ("open-ridge", "layers") else [])
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", BUILT_IN.names("head"))
def test_the_built_in_heads_conform_in_a_new_process(name, tiny):
    assert {"a new process", "saving"} <= set(assert_conforms(name, *flags_for(name, tiny)))


@pytest.mark.slow
@needs_corpus("manifestos")
def test_a_task_and_a_study_of_one_name_are_both_checked(tiny):
    assert {"the corpus manifestos", "findings"} <= set(assert_conforms("annotation", *flags_for("annotation", tiny)))


def test_a_suite_is_checked_with_any_head_that_needs_no_encoder(monkeypatch):
    Path("mine.toml").write_text('tasks = [{ task = "ddep", data = "sample" }]\nhead = "ridge"\n')
    Path("mine.py").write_text("import harness\n@harness.hookimpl\ndef register_suites():\n    yield 'mine.toml'\n")
    monkeypatch.setenv("BENCH_DISABLE_PLUGINS", "mean")
    assert assert_conforms("mine", "--plugin", "mine.py") == ["the card", "its tasks"]
    monkeypatch.setenv("BENCH_DISABLE_PLUGINS", "mean,open-ridge")
    assert "warn  its tasks: every installed head" in bench("plugin", "check", "mine", "--plugin", "mine.py").stdout


@cache
def verdicts_on_broken(name):
    flags = ("--plugin", broken.__file__, "--set", "corpus.inner_folds=2")
    return bench("plugin", "check", name, *flags, status=1).stdout


def assert_caught(name):
    shown = verdicts_on_broken(name)
    assert len(re.findall(f"^FAIL  {broken.PLUGINS[name][2]}", shown, re.M)) == 1, shown


@pytest.mark.parametrize("name", [name for name in broken.PLUGINS if name not in HASHING])
def test_a_plugin_that_is_broken_in_one_way_is_caught(name):
    assert_caught(name)


@pytest.mark.parametrize("name", ["hashing", pytest.param("head-hashing", marks=pytest.mark.slow)])
def test_a_plugin_that_relies_on_hash_is_caught(name, real_processes):
    assert_caught(name)


@pytest.mark.parametrize("name", ["encoder-raises", "encoder-raises-on-two", "head-raises", "analysis-raises"])
def test_an_exception_is_shown_once_with_its_file_and_line(name):
    shown = verdicts_on_broken(name)
    (line,) = re.findall(r"ZeroDivisionError: division by zero \(.*broken.py:(\d+)\)", shown)
    assert "1 / 0" in Path(broken.__file__).read_text().splitlines()[int(line) - 1]


@pytest.mark.parametrize(("name", "said"), [(name, said) for name, (_, _, said) in broken.UNUSUAL.items()])
def test_an_unusual_plugin_whose_results_are_right_passes(name, said):
    assert re.search(f"^{said}", bench("plugin", "check", name, "--plugin", broken.__file__).stdout, re.M)


def test_check_plugin_raises_with_every_failure():
    with pytest.raises(AssertionError, match=r"row-number does not conform\.\nbatching: "):
        check_plugin("row-number", plugins=[broken.__file__])


@pytest.mark.parametrize(
    ("loader", "said"),
    [
        ("None", "returned NoneType, not a Corpus"),
        pytest.param(
            "harness.Corpus(units.assign(outcome=[hash(name) % 99 for name in units['id']]), texts)",
            "in each process",
            marks=pytest.mark.slow,
        ),
        ("harness.Corpus(units.assign(outcome=np.random.rand(40)), texts)", "a second load"),
        ("harness.Corpus(units, texts)", "without the column 'outcome'"),
    ],
)
def test_a_broken_task_is_caught(loader, said, tmp_path, monkeypatch):
    Path("mine.toml").write_text('[corpora.toy]\nloader = "my_task:load"\naccess = "synthetic"\n')
    Path("my_task.py").write_text(f"""
import harness, numpy as np, pandas as pd
units = pd.DataFrame({{"id": list(map(str, range(40)))}})
texts = lambda: ((name, "hello " + name) for name in units["id"])
def load(card):
    return {loader}
@harness.hookimpl
def register_tasks():
    yield "mine.toml"
""")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "my_task", raising=False)
    assert said in bench("plugin", "check", "mine", "--plugin", "my_task.py", status=1).stdout


@pytest.mark.parametrize(
    ("flag", "name", "status", "said"),
    [
        ("--encoder", "encoder-raises", 1, "The encoder encoder-raises failed: ZeroDivisionError"),
        ("--encoder", "encoder-overflows", 2, "too large for float32"),
        ("--head", "head-raises", 1, "The head head-raises failed: ZeroDivisionError"),
        ("--head", "head-nan", 2, "gave NaN"),
    ],
)
def test_a_run_names_a_broken_plugin_in_one_line(files, flag, name, status, said):
    done = bench("run", *files, "--outcome", "score", "--plugin", broken.__file__, flag, name, status=status)
    (line,) = done.stderr.splitlines()
    assert said in line


SAVED_HEAD = """
import harness, numpy as np
class Level(harness.Model):
    def __init__(self, level, training=None):
        self.level, self.training = level, training
    def predict(self, units):
        return np.full(len(units), self.level)
    def save(self):
        return {{"level": self.level, "more": {more}}}
class Head(harness.Head):
    def fit(self, training):
        return Level(training.y.mean(), training)
    def restore(self, saved):
        return Level(saved["level"] + {shift})
@harness.hookimpl
def register_heads():
    yield harness.Plugin("level", "", Head, needs=["regression"], provides=["saving"])
"""


@pytest.mark.parametrize(
    ("more", "shift", "said"),
    [
        ("np.ones(3)", 0, None),
        ("None", 1, "predicts otherwise"),
        ("self.training.y", 0, "for each training unit"),
        ("self.training.units.ids[0]", 0, "id is in the saved model"),
        ("self.training.units.ids", 0, "neither an array of numbers nor JSON"),
        ("self", 0, "neither an array of numbers nor JSON"),
    ],
)
def test_a_head_that_provides_saving(more, shift, said):
    Path("level.py").write_text(SAVED_HEAD.format(more=more, shift=shift))
    check = saving_check("level")
    with pytest.raises(harness.UserError, match=said) if said else nullcontext():
        check()
