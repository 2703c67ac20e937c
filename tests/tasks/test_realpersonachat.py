"""The loader of RealPersonaChat, on synthetic archives with that corpus's layout."""

import json
import subprocess
import tarfile
from pathlib import Path

import pytest

from harness import CorpusCard, UserError
from harness_tasks.corpora import realpersonachat

CARD = CorpusCard(outcome="age_band")


def dialogue(number, turns):
    utterances = [{"utterance_id": place, "interlocutor_id": speaker, "text": text} for place, speaker, text in turns]
    return {"dialogue_id": number, "utterances": utterances}


def pack(folder, compresslevel=9):
    path = Path("data/realpersonachat") / realpersonachat.ARCHIVE.rpartition("/")[2]
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz", compresslevel=compresslevel) as archive:
        archive.add(folder)
    return path


@pytest.fixture
def repository(monkeypatch):
    """A folder like the publisher's. The loader expects the hash that the program `sha256sum` gives for it."""
    monkeypatch.setenv("BENCH_DATA_DIR", str(Path("data").resolve()))
    monkeypatch.setattr(realpersonachat, "MESSAGES_PER_PERSON", 3)
    files = {
        "dialogues/00001.json": dialogue(1, [(1, "AA", "二"), (0, "AA", "一"), (2, "AB", "<AA>さん")]),
        "dialogues/00002.json": dialogue(2, [(0, "AA", "三"), (1, "AA", "四")]),
        "interlocutors.json": {
            speaker: {"demographic_information": {"age": band, "gender": "Other"}, "persona": ["synthetic"]}
            for speaker, band in [("AB", "60-69"), ("AA", "-19")]
        },
    }
    folder = Path("real-persona-chat-commit")
    (folder / "real_persona_chat/dialogues").mkdir(parents=True)
    for name, contents in files.items():
        (folder / "real_persona_chat" / name).write_text(json.dumps(contents))
    command = "sha256sum real_persona_chat/dialogues/* real_persona_chat/interlocutors.json | sha256sum"
    expected = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True, check=True).stdout[:64]
    monkeypatch.setattr(realpersonachat, "CONTENTS_SHA256", expected)
    return folder


@pytest.mark.parametrize("compresslevel", [1, 9])
def test_any_archive_of_the_right_files_gives_the_first_messages_and_the_age_band_alone(repository, compresslevel):
    (repository / "README.md").write_text("A file outside the corpus's folder does not count.")
    pack(repository, compresslevel)
    corpus = realpersonachat.load(CARD)
    assert list(corpus.messages()) == [("AA", "一"), ("AA", "二"), ("AA", "三"), ("AB", "さん")]
    assert corpus.units.to_dict("list") == {"id": ["AA", "AB"], "outcome": [1, 6]}
    assert corpus.covariates is None


def test_an_archive_with_other_contents_is_refused(repository):
    (repository / "real_persona_chat/dialogues/00002.json").unlink()
    pack(repository)
    with pytest.raises(UserError, match=r"the SHA-256 of its contents differs\. Replace it with https://github"):
        realpersonachat.load(CARD)


@pytest.mark.parametrize("damage", [lambda whole: whole[: len(whole) // 2], lambda whole: b"<html>Sign in</html>"])
def test_a_damaged_archive_is_refused(repository, damage):
    path = pack(repository)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(UserError, match="it cannot be unpacked"):
        realpersonachat.load(CARD)


def test_no_trait_is_offered():
    with pytest.raises(UserError, match="It has: age_band"):
        realpersonachat.load(CorpusCard(outcome="BigFive_Openness"))
