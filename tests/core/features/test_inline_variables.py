"""The variables that a notebook's encoder reads count by their values, and alike in every process."""

import json
import os
import sys
from pathlib import Path

import pandas as pd
import pytest

import harness
from harness.features.backends import LocalEncoding
from support import shell

IMPORTS = """
import collections, dataclasses, datetime, decimal, enum, functools, logging, math, operator, re, threading, types
import numpy as np, pandas as pd, regex
import harness
"""
ENCODER = """
class Mine(harness.MessageEncoder):
    def embed(self, texts):
        return [[len(text), bool(VALUE is None)] for text in texts]
"""
# Each of these makes a `VALUE` that depends on `word`.
VARIABLES = [
    "VALUE = re.compile(word)",
    "VALUE = re.compile('a', re.I if word == 'sad' else re.M)",
    "VALUE = {'a': [re.compile(word).findall]}",
    "VALUE = regex.compile(r'[\\p{L}\\d_]+|\\L<words>', words={word, 'a', 'b'})",
    "VALUE = types.SimpleNamespace(words={word, 'a', 'b', 'c'}, lock=threading.Lock(), log=logging.getLogger('a'))",
    "@dataclasses.dataclass\nclass Settings:\n    word: str\nVALUE = Settings(word)",
    "class Settings(harness.Options):\n    text: str = word\nVALUE = Settings",
    "class Slotted:\n    __slots__ = ['word']\nVALUE = Slotted()\nVALUE.word = word",
    "VALUE = enum.Enum('Mood', {'ONE': word}).ONE",
    "VALUE = collections.defaultdict(lambda: word, a=1)",
    "class Words(list):\n    pass\nVALUE = Words()\nVALUE.word = word",
    "VALUE = [collections.deque([word]), datetime.date(2020, 1, 1), decimal.Decimal(1), len, str.lower, np.log]",
    "VALUE = {'sad': math.sqrt, 'glad': math.log}[word]",
    "VALUE = operator.methodcaller('count', word)",
    "VALUE = functools.cache(lambda pattern=re.compile(word): pattern)",
    "def VALUE():\n    pass\nVALUE.word = word",
    "class Wrapper:\n    func = len\nVALUE = Wrapper()\nVALUE.word = word",
    "lists = {'sad': [1], 'glad': [2]}\nVALUE = [lists, lists['sad'], lists['glad'], lists[word]]",
    "VALUE = pd.DataFrame({'term': [word], 'weight': [1.0]}).set_index('term')",
    "VALUE = np.array([word, None])",
    "VALUE = np.random.default_rng(len(word))",
]
FROM_LIBRARIES = [
    "from sklearn.feature_extraction.text import TfidfVectorizer\nVALUE = TfidfVectorizer().fit([word, 'tea'])",
    "import torch\ntorch.manual_seed(len(word))\nVALUE = torch.nn.Linear(2, 2).to(torch.bfloat16)",
]


def cell(source, **names):
    names["__name__"] = "__main__"
    exec(compile(IMPORTS + source, "<cell>", "exec"), names)
    return names


def fingerprint(source, word):
    class Recipe:
        name = "mine"

        def build(self, context):
            return cell(source + ENCODER, word=word)["Mine"](harness.Options(), context)

    encoding = LocalEncoding(Recipe(), harness.Context("cpu"))
    stated = encoding.fingerprint()
    assert encoding.context.warnings == []
    return stated


def in_a_new_process(code):
    environment = os.environ | {"PYTHONHASHSEED": "1", "PYTHONPATH": str(Path(__file__).parents[2])}
    return json.loads(
        shell(
            sys.executable, "-c", f"from core.features.test_inline_variables import *\n{code}", env=environment
        ).stdout
    )


def run(table, names, **more):
    card = harness.Plugin("mine", "", names["Mine"])
    return harness.run(messages=table, outcome="score", encoder="mine", plugins=[card], device="cpu", **more).record


def load(names):
    return harness.load_model("model", plugins=[harness.Plugin("mine", "", names["Mine"])], device="cpu")


@pytest.mark.parametrize("source", VARIABLES + FROM_LIBRARIES)
def test_a_variable_counts_by_its_value(source):
    assert fingerprint(source, "sad") == fingerprint(source, "sad") != fingerprint(source, "glad")


@pytest.mark.slow
def test_a_librarys_object_has_the_same_hash_in_a_new_process():
    there = in_a_new_process("print(json.dumps([fingerprint(source, 'sad') for source in FROM_LIBRARIES]))")
    assert there == [fingerprint(source, "sad") for source in FROM_LIBRARIES]


COUNTS = """
SAD, SEEN = re.compile("sad|low"), {}
class Mine(harness.MessageEncoder):
    def embed(self, texts):
        return [[SEEN.setdefault(text, len(SAD.findall(text)))] for text in texts]
"""


def test_a_new_process_has_the_same_hashes_and_loads_the_model(tables):
    table, names = pd.merge(*tables), cell(COUNTS)
    table.to_csv("table.csv", index=False)
    # The encoder has filled its cache by the second run, which makes it no other encoder.
    assert [run(table, names).encoded, run(table, names, save_model="model").encoded] == [60, 0]
    fingerprints, scores = in_a_new_process(
        "scores = load(cell(COUNTS)).predict('table.csv')['predicted'].tolist()\n"
        "print(json.dumps([[fingerprint(source, 'sad') for source in VARIABLES], scores]))"
    )
    assert fingerprints == [fingerprint(source, "sad") for source in VARIABLES]
    assert scores == pytest.approx(load(names).predict(table)["predicted"].tolist())


@pytest.mark.parametrize(
    "source", ["import my_words as VALUE", "from my_words import words as VALUE", "def VALUE():\n    import my_words"]
)
def test_the_users_own_module_counts_by_its_file(source, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    fingerprints = []
    for word in ("sad", "sad", "glad"):
        Path("my_words.py").write_text(f"def words():\n    return {word!r}\n")
        fingerprints.append(fingerprint(source, ""))
        sys.modules.pop("my_words", None)
    assert fingerprints[0] == fingerprints[1] != fingerprints[2]


def test_an_object_that_is_changed_in_place_is_encoded_again(tables):
    table, names = pd.merge(*tables), cell("VALUE = types.SimpleNamespace(word='sad')" + ENCODER)
    run(table, names)
    names["VALUE"].word = "glad"
    assert run(table, names).encoded == 60


def test_an_object_that_cannot_be_inspected_is_named(tables):
    record = run(pd.merge(*tables), cell("VALUE = (word for word in 'ab')" + ENCODER))
    assert any("cannot be inspected (generator)" in warning for warning in record.warnings)
