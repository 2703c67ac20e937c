"""Models that do not fit their tokenizer or the pooling, and models that the hub will not hand over."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers as hf
from safetensors.torch import load_file, save_file

from harness import UserError
from harness_plugins.encoders.checkpoint import MODEL_FILES
from plain_encoding import encoder_of
from support import ROOT, bench, bench_json, refusal, serving, shell

SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}


def saved(config, tokenizer):
    hf.AutoModel.from_config(config).save_pretrained("model")
    tokenizer.save_pretrained("model")
    return "model"


@pytest.mark.parametrize("scheme", ["", "st:"])
def test_a_token_without_an_embedding_is_refused_when_it_turns_up(models, files, scheme):
    tokenizer = hf.AutoTokenizer.from_pretrained(shutil.copytree(models("bert"), "model"))
    command, size = ("run", *files, "--outcome", "score", "--encoder", f"{scheme}model"), len(tokenizer)
    tokenizer.add_tokens(["sleepless"])
    tokenizer.save_pretrained("model")
    bench(*command)
    bench("cache", "purge")
    Path("messages.csv").write_text(Path("messages.csv").read_text().replace("sad", "sleepless"))
    for more in ([], ["--dry-run"]):
        assert f"has {size + 1} tokens, and its model has embeddings for {size}" in refusal(*command, *more)


def test_states_that_the_model_pads_are_cut_to_the_text(models):
    tokenizer = hf.AutoTokenizer.from_pretrained(models("bert"))
    config = hf.BigBirdConfig(**SMALL, vocab_size=len(tokenizer), sep_token_id=3, block_size=4, num_random_blocks=1)
    text, folder = "tired glad " * 20 + "sad", saved(config, tokenizer)
    model = hf.AutoModel.from_pretrained(folder).eval()
    with torch.no_grad():
        states = model(**tokenizer(text, return_tensors="pt"), output_hidden_states=True).hidden_states
    assert states[0].shape[1] > 43
    np.testing.assert_allclose(
        encoder_of(folder).encode([[text]])[0], [layer[0, 1:42].mean(0) for layer in states], atol=1e-5
    )


def test_layers_of_another_length_are_refused():
    config = hf.CanineConfig(**SMALL, num_hash_buckets=512, max_position_embeddings=512)
    with pytest.raises(UserError, match="cannot be pooled"):
        encoder_of(saved(config, hf.CanineTokenizer())).encode([["so very tired"]])


def test_a_decoder_with_missing_weights_is_refused(models):
    path = Path(shutil.copytree(models("opt"), "partial"), "model.safetensors")
    assert np.isfinite(encoder_of("partial").encode([["sad"]])).all()
    save_file({name: weight for name, weight in load_file(path).items() if ".3." not in name}, path, {"format": "pt"})
    with pytest.raises(UserError, match=r"lacks 16 weights, such as decoder\.layers\.3"):
        encoder_of("partial").encode([["sad"]])


def test_a_model_that_needs_remote_code_says_so(tiny):
    path = Path(shutil.copytree(tiny, "custom"), "config.json")
    changes = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}}
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    with pytest.raises(UserError, match="needs remote code"):
        encoder_of("custom").shape()


def test_a_refusal_by_the_hub_names_the_model_and_passes_on_the_reason(files):
    # For each model: the stand-in hub's status and error code, and what the user must be told.
    cases = {
        "lab/gated": (401, "GatedRepo", "Cannot access gated repo"),
        "lab/revised": (404, "RevisionNotFound", "Revision Not Found"),
        "lab/empty": (404, "EntryNotFound", "has no config.json on the hub"),
        "lab/private": (401, "RepoNotFound", "Repository Not Found"),
        # Without an error code, the library blames the connection. The status and the revision must still show.
        "lab/absent": (404, "", "404 .*/lab/absent/resolve/v9/"),
        "lab/forbidden": (403, "", "403 .*/lab/forbidden/resolve/v9/"),
    }

    def answer(request):
        status, code, _ = cases.get(request.path.partition("/resolve/")[0].lstrip("/"), (404, "", ""))
        return status, {"X-Error-Code": code}, {}

    command = ["run", *files, "--outcome", "score", "--device", "cpu", "--set", "encoder.revision=v9"]
    # The library reads the hub's address when it is imported, so the commands need a new process.
    script = f"""
import json
from support import bench
print(json.dumps([bench(*{command!r}, "--encoder", model, status=2).stderr for model in {list(cases)!r}]))"""
    with serving(answer) as hub:
        settings = {"HF_ENDPOINT": hub, "HF_HOME": "hub", "HF_HUB_CACHE": "hub", "HF_HUB_OFFLINE": "0"}
        done = shell(sys.executable, "-c", script, env={**os.environ, **settings, "PYTHONPATH": str(ROOT / "tests")})
    assert done.stderr == ""
    for (model, (_, _, reason)), message in zip(cases.items(), json.loads(done.stdout), strict=True):
        assert re.match(f"error: .* model '{model}'.*{reason}", message), message
        assert len(message.splitlines()) <= 2


def test_the_fingerprint_covers_every_file_that_a_tokenizer_reads_and_no_other(tiny):
    before = encoder_of(shutil.copytree(tiny, "copy")).fingerprint()
    Path("copy/README.md").write_text("Notes")
    assert encoder_of("copy").fingerprint() == before
    Path("copy/bpe.codes").write_text("t i 1")
    assert encoder_of("copy").fingerprint() != before
    sources = "".join(path.read_text() for path in Path(hf.__file__).parent.glob("models/*/tokenization_*.py"))
    names = re.findall(r':\s*"([^"]+)"', "".join(re.findall(r"VOCAB_FILES_NAMES = \{(.*?)\}", sources, re.S)))
    assert "bpe.codes" in names
    assert [name for name in names if not MODEL_FILES.fullmatch(name)] == []


@pytest.mark.parametrize("method", [[], ["--head", "finetune", "--set", "finetune.epochs=1", "--split-column", "part"]])
def test_unknown_tokens_are_counted_and_many_are_a_warning(models, files, tables, method):
    command = ("run", *files, "--outcome", "risk" if method else "score", "--encoder", models("bert"), *method)
    assert bench_json(*command, "--dry-run")["unknown_share"] == 0
    texts = tables[0]["message"] + " \U0001f614" * 3
    tables[0].assign(message=texts).to_csv("messages.csv")
    share = 3 * len(texts) / texts.str.split().str.len().sum()
    dry = bench(*command, "--dry-run")
    assert f"{share:.1%} unknown" in dry.stdout
    assert f"{share:.0%} of the tokens are unknown" in dry.stderr
    for _ in range(2):
        record = bench_json(*command)
        assert record["encoder_facts"]["unknown_share"] == pytest.approx(share)
        assert any("tokens are unknown" in warning for warning in record["warnings"])
