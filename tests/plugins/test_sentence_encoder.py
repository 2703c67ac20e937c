"""`st:ID` gives the vectors that sentence-transformers gives, and loses no part of a long message."""

import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer

import harness
from harness import UserError
from plain_encoding import sentence_encoder_of
from support import FILLER, bench, bench_json, make_tables, refusal, shell

PEOPLE = [list(messages) for _, messages in make_tables(12)[0].groupby("user_id")["message"]]


@pytest.fixture(scope="module")
def library(sentence_model):
    return SentenceTransformer(sentence_model, device="cpu")


@pytest.mark.parametrize("prefix", [None, "so ", ""])
def test_a_person_is_the_mean_of_the_librarys_vectors(sentence_model, library, prefix, two_streams):
    expected = [[library.encode(messages, prompt=prefix).mean(axis=0)] for messages in PEOPLE]
    for batch_tokens in (40, None):
        features = sentence_encoder_of(sentence_model, prefix=prefix, batch_tokens=batch_tokens).encode(PEOPLE)
        np.testing.assert_allclose(features, expected, atol=1e-6)
    with_another_prefix = sentence_encoder_of(sentence_model, prefix="a").fingerprint()
    assert sentence_encoder_of(sentence_model, prefix=prefix).fingerprint() != with_another_prefix


@pytest.mark.parametrize("seed", range(5))
def test_a_long_message_is_cut_into_pieces_that_fit_and_lose_nothing(sentence_model, library, seed):
    random = np.random.default_rng(seed)
    # One of the texts has no spaces to cut at.
    separator = " " if seed else ""
    text = separator.join(random.choice([*FILLER, "unheard", "!?!"], random.integers(15, 200)))
    encoder = sentence_encoder_of(sentence_model)
    (pieces,) = encoder._model.cutter.cut([text])
    texts = [piece.text for piece in pieces]
    assert separator.join(texts) == text
    sizes = np.array([len(ids) for ids in library.tokenizer(["today " + piece for piece in texts])["input_ids"]])
    assert sizes.max() <= 16
    expected = np.average(library.encode(texts), axis=0, weights=sizes - 2)
    np.testing.assert_allclose(encoder.encode([[text]])[0, 0], expected, atol=1e-6)
    assert encoder.tally([[text, "sad"], ["glad"]])["cut_messages"] == [1, 0]


def test_a_run_speaks_of_no_layers_and_of_no_path_and_the_second_loads_no_model(sentence_model, files, tables):
    tables[0].assign(message=tables[0]["message"].mask(tables[0].index < 3, "sad " * 40)).to_csv("messages.csv")
    command = ("run", *files, "--outcome", "score", "--encoder", f"st:{sentence_model}")
    done = bench(*command)
    (folder,) = Path("runs").iterdir()
    bench("report", folder)
    assert re.search(r"\d tokens, .*3 cut messages", done.stdout)
    for shown in (done.stdout, folder.name, (folder / "report.html").read_text().partition("<body>")[2]):
        assert "layer" not in shown
        assert "second-to-last" not in shown
    record = (folder / "record.json").read_text()
    assert json.loads(record)["encoder"] == f"st:{Path(sentence_model).name}"
    assert str(Path(sentence_model).parent) not in record
    script = f"""
import sys
from harness.cli import main
main({[*command, "--json"]!r}, standalone_mode=False)
print(sorted({{"transformers", "sentence_transformers"}} & set(sys.modules)), file=sys.stderr)"""
    again = shell(sys.executable, "-c", script)
    assert again.stderr.splitlines()[-1] == "[]"
    assert json.loads(again.stdout)["encoder_facts"] == json.loads(record)["encoder_facts"]
    assert "single vector" in refusal(*command, "--layers", "top-4", "--dry-run")
    assert "single vector" in refusal(*command, "--layers", "3")


@pytest.mark.slow
def test_it_conforms(sentence_model):
    # One of the checks starts a worker process, which loads the model again.
    report = bench("plugin", "check", f"st:{sentence_model}", "--set", "encoder.prefix=so ").stdout
    assert "FAIL" not in report
    assert re.search(r"^ok ", report, re.MULTILINE)


@pytest.mark.slow
def test_a_worker_gives_the_same(sentence_model, files):
    command = ("run", *files, "--outcome", "score", "--encoder", f"st:{sentence_model}", "--device", "cpu")
    remote = bench_json(*command, "--workers", 1)
    bench("cache", "purge")
    local = bench_json(*command)
    assert remote["metrics"]["mse"]["value"] == pytest.approx(local["metrics"]["mse"]["value"], rel=1e-5)
    assert remote["encoder_facts"] == local["encoder_facts"]


def test_a_plain_name_keeps_its_meaning_and_gets_a_hint(sentence_model, models, tables):
    given = {"messages": tables[0], "outcomes": tables[1], "outcome": "score"}
    plain, bare = (harness.run(**given, encoder=model) for model in (sentence_model, models("bert")))
    assert sum("put st: before" in warning for warning in plain.record.warnings) == 1
    assert not any("st:" in warning for warning in bare.record.warnings)
    assert plain.record.layers == "second-to-last"


def test_the_fingerprint_covers_the_subfolders(sentence_model):
    (path,) = Path(shutil.copytree(sentence_model, "copy")).glob("*Dense/model.safetensors")
    assert sentence_encoder_of("copy").fingerprint() == sentence_encoder_of(sentence_model).fingerprint()
    save_file({name: weight + 1 for name, weight in load_file(path).items()}, path)
    assert sentence_encoder_of("copy").fingerprint() != sentence_encoder_of(sentence_model).fingerprint()


def test_missing_weights_and_a_folders_own_code_are_refused(sentence_model):
    path = Path(shutil.copytree(sentence_model, "copy"), "model.safetensors")
    save_file(
        {name: weight for name, weight in load_file(path).items() if ".layer.3." not in name}, path, {"format": "pt"}
    )
    with pytest.raises(UserError, match="lacks 16 weights"):
        sentence_encoder_of("copy").encode([["sad"]])
    Path("copy/modules.json").write_text('[{"idx": 0, "name": "0", "path": "", "type": "custom.Module"}]')
    Path("copy/custom.py").write_text("open('ran', 'w')")
    with pytest.raises(UserError, match="needs remote code"):
        sentence_encoder_of("copy").encode([["sad"]])
    assert not Path("ran").exists()
