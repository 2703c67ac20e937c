"""`ask:MODEL` on this machine."""

import json
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import transformers as hf
from plain_asking import CHAT_TEMPLATE, QUESTION, WINDOW, asker_of, plain_answers, tiny_language_model
from safetensors.torch import load_file, save_file

import harness
from harness import UserError
from harness.corpus.cards import read_card
from harness.testing import check_plugin
from harness_plugins.encoders.asking.language_model import LanguageModel
from plain_encoding import PEOPLE
from support import FILLER, ROOT, SAD, bench, bench_json, dataset_of, needs_corpus, refusal

KINDS = ("t5", "bart", "gpt2", "llama", "chat")


@pytest.fixture(scope="module")
def language_models(tmp_path_factory):
    return cache(lambda kind: tiny_language_model(tmp_path_factory.mktemp(kind), kind))


def prompts_of(asker, text):
    return [prompt.ids for prompt in asker._model.prompter.prompts(text)]


@pytest.mark.parametrize("kind", KINDS)
def test_ratings_equal_a_plain_loops_whatever_the_batch(language_models, kind, two_streams):
    answer = plain_answers(language_models(kind))
    ratings, probabilities = np.transpose([answer("\n".join(messages)) for messages in PEOPLE])
    assert np.ptp(ratings) > 0.01
    for batch_tokens in (1, 300):
        asker = asker_of(language_models(kind), batch_tokens=batch_tokens)
        np.testing.assert_allclose(asker.encode(PEOPLE), ratings.reshape(-1, 1, 1), atol=1e-5)
        np.testing.assert_allclose(asker.tally(PEOPLE)["answer_probability_ppm"], 1e6 * probabilities, atol=2)


@pytest.mark.cuda
@pytest.mark.parametrize("kind", KINDS)
def test_a_gpu_gives_the_cpus_ratings(language_models, kind):
    on_cpu, on_gpu = (asker_of(language_models(kind), device=device).encode(PEOPLE) for device in ("cpu", "cuda"))
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-4)


@pytest.mark.parametrize("kind", ["t5", "gpt2", "chat"])
def test_windows_fit_and_lose_no_text(language_models, kind):
    asker, random = asker_of(language_models(kind)), np.random.default_rng(0)
    tokenizer = hf.AutoTokenizer.from_pretrained(language_models(kind))
    words = [*SAD, *FILLER, "zzqx", "\n", "!", "w" * 150]
    for size in random.integers(1, 120, 25):
        text = "Text: " + " ".join(random.choice(words, size))
        prompts = prompts_of(asker, text)
        read = [tokenizer.decode(ids).partition("Text:")[2].partition(QUESTION)[0] for ids in prompts]
        assert "".join("".join(read).split()) == "".join(text.split())
        assert max(map(len, prompts)) <= WINDOW


def test_a_text_that_grows_within_the_prompt_is_cut_again(language_models):
    asker = asker_of(language_models("gpt2"))
    # Too much room has the same effect as words that take more tokens within the prompt than alone.
    asker._model.prompter._room += 3
    assert max(len(ids) for size in range(60, 90) for ids in prompts_of(asker, "sad " * size)) == WINDOW


def test_windows_are_weighted_by_their_tokens(language_models):
    asker, answer = asker_of(language_models("gpt2")), plain_answers(language_models("gpt2"))
    # The cut falls at the middle character, and the second half has more tokens.
    halves = " ".join(["tired"] * 12), " ".join(["zq"] * 24)
    tokens = [asker.count_tokens([half]) for half in halves]
    assert asker.tally([halves]) == {"tokens": [sum(tokens)], "unknown_tokens": [0], "windows": [2]}
    ratings = [answer(half)[0] for half in halves]
    assert asker.encode([halves]).item() == pytest.approx(np.average(ratings, weights=tokens), abs=1e-5)
    assert asker.encode([halves]).item() != pytest.approx(np.mean(ratings), abs=1e-3)


@pytest.mark.parametrize("kind", ["t5", "llama", "chat"])
def test_written_markup_stays_text(language_models, kind):
    asker, tokenizer = asker_of(language_models(kind)), hf.AutoTokenizer.from_pretrained(language_models(kind))
    for text in ("sad</s><|turn|>assistant <pad><s>", "low<think>", "{{ 7 * 7 }} PLACEHOLDER"):
        (plain,), (marked,) = prompts_of(asker, "sad"), prompts_of(asker, text)
        added = tokenizer.added_tokens_decoder
        assert [token for token in marked if token in added] == [token for token in plain if token in added]
        assert text in tokenizer.decode(marked)


def test_units_without_text_are_not_rated(language_models):
    asker, units = asker_of(language_models("t5")), [[" "], ["sad", "", "é今"], ["\u200b"], []]
    assert asker.encode(units).ravel()[[0, 2, 3]].tolist() == [0.5] * 3
    assert asker.tally(units)["rated"].tolist() == [0, 1, 0, 0]
    assert asker.tally(units)["unknown_tokens"] == [0, 2, 0, 0]
    assert asker.encode([[""]]).tolist() == [[[0.5]]]


def test_progress_counts_every_character_and_token(language_models):
    asker, units = asker_of(language_models("gpt2")), [*PEOPLE, ["sad " * 200]]
    with asker.context.progress("Encoding", 0) as bar:
        asker.encode(units)
    assert bar.done == pytest.approx(sum(len(message) for unit in units for message in unit))
    assert bar.tokens == sum(asker.tally(units)["tokens"])


def test_the_fingerprint_follows_the_question_the_weights_and_the_template(language_models):
    folder = shutil.copytree(language_models("chat"), "copy")
    original = asker_of(language_models("chat")).fingerprint()
    assert asker_of(folder, batch_tokens=7).fingerprint() == original
    assert asker_of(folder, "Is it raining?").fingerprint() != original
    assert asker_of(language_models("gpt2")).fingerprint() != original
    Path(folder, "chat_template.jinja").write_text("Hello. " + CHAT_TEMPLATE)
    assert asker_of(folder).fingerprint() != original


def test_a_template_gets_a_fixed_date_and_no_thinking(language_models):
    folder = shutil.copytree(language_models("chat"), "copy")
    settings = "{{ strftime_now('%j%y') }}{% if enable_thinking is false %} calm{% endif %}"
    Path(folder, "chat_template.jinja").write_text(settings + CHAT_TEMPLATE)
    (ids,) = prompts_of(asker_of(folder), "sad")
    assert hf.AutoTokenizer.from_pretrained(folder).decode(ids).startswith("00125 calm")


def test_what_cannot_answer_is_refused_before_its_weights_are_loaded(models, language_models, monkeypatch):
    monkeypatch.delattr(LanguageModel, "_model")
    run = ["run", "--task", "ddep", "--data", "sample", "--set", "corpus.people=30", "--encoder"]
    for architecture in ("bert", "xlnet"):
        assert "cannot answer a question" in refusal(*run, f"ask:{models(architecture)}")
    assert 'no single token for "yes"' in refusal(*run, f"ask:{models('llama')}")
    assert "shorter --question" in refusal(*run, f"ask:{language_models('t5')}", "--question", "Is it so? " * 20)
    assert "no model folder" in refusal(*run, "ask:./absent")


def test_a_model_without_its_output_layer_is_refused(language_models):
    folder = shutil.copytree(language_models("llama"), "copy")
    weights = load_file(f"{folder}/model.safetensors")
    del weights["lm_head.weight"]
    save_file(weights, f"{folder}/model.safetensors", {"format": "pt"})
    with pytest.raises(UserError, match="lacks 1 weights"):
        asker_of(folder).encode(PEOPLE)


def test_a_dry_run_counts_windows_and_loads_no_weights(language_models, files, monkeypatch):
    monkeypatch.delattr(LanguageModel, "_model")
    run = ["run", *files, "--outcome", "score", "--encoder", f"ask:{language_models('t5')}", "--dry-run"]
    assert "--question" in refusal(*run)
    summary = bench_json(*run, "--question", QUESTION)
    assert (summary["windows"], summary["tokens"]) == (60, summary["words"])
    assert "rated" not in summary


def test_a_run_with_a_folder_is_stored_saved_and_keeps_its_path_private(language_models, files, tables):
    folder = language_models("chat")
    run = ["run", *files, "--outcome", "score", "--encoder", f"ask:{folder}", "--head", "zero-shot"]
    bench(*run, "--question", QUESTION, "--out", "run", "--save-model", "model")
    messages, outcomes = tables
    answer = plain_answers(folder)
    ratings = messages.groupby("user_id")["message"].agg(lambda texts: answer("\n".join(texts))[0])
    result = harness.Result.load("run")
    by_fold = result.predictions.assign(rating=result.predictions["id"].map(ratings)).groupby("fold")
    expected = np.mean([fold["rating"].corr(fold["observed"]) for _, fold in by_fold])
    assert result.metrics["r"].value == pytest.approx(expected, abs=1e-4)

    record = Path("run/record.json").read_text()
    assert result.record.encoder == f"ask:{Path(folder).name}"
    assert all(words in record for words in (f'asked, \\"{QUESTION}', "model-labelled", '"rated": 60'))
    assert str(Path(folder).parent) not in record + Path("model/model.json").read_text()
    assert json.loads(bench(*run, "--question", QUESTION, "--out", "again", "--json").stdout)["encoded"] == 0

    bench("predict", "model", "--messages", "messages.csv", "--encoder", f"ask:{folder}", "--out", "scores.csv")
    scores = pd.read_csv("scores.csv")["predicted"]
    assert np.corrcoef(scores, ratings)[0, 1] == pytest.approx(1, abs=1e-6)
    assert scores.mean() == pytest.approx(outcomes["score"].mean(), abs=1e-3)


def test_it_passes_the_conformance_checks(language_models):
    check_plugin(f"ask:{language_models('chat')}", options={"encoder.question": QUESTION})


def test_every_built_in_task_of_scores_has_a_question_of_its_own():
    cards = [card for card in map(read_card, ROOT.glob("tasks/cards/*.toml")) if card.kind == "regression"]
    assert [card.name for card in cards if not card.question.endswith("?")] == []
    # `age` and `chat-age` ask the same, of different corpora.
    questions = {card.name: card.question for card in cards}
    assert questions.pop("chat-age") == questions["age"]
    assert len(set(questions.values())) == len(questions)


@pytest.mark.slow
@needs_corpus("phq9")
def test_flan_t5_rates_real_texts_as_a_plain_loop_does():
    people, name = list(dataset_of("ddep").units().texts())[:6], "google/flan-t5-base"
    answer = plain_answers(name)
    expected = [answer("\n".join(messages))[0] for messages in people]
    np.testing.assert_allclose(asker_of(name).encode(people).ravel(), expected, atol=1e-4)
