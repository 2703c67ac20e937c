"""Loads RealPersonaChat, a corpus of casual chats in Japanese between 233 people.

Its makers ask users not to identify or imitate a speaker, and to mind the rights of speakers who do not want their
traits to be inferred. So this loader gives the age band alone, and gives no persona, trait or other detail.
"""

import hashlib
import json
import re
import tarfile
import zlib
from collections import defaultdict
from collections.abc import Mapping
from operator import itemgetter
from pathlib import Path

import pandas as pd

from harness import Citation, Corpus, CorpusCard, UserError, download

from .published import check_card

PAPER = Citation(
    "Yamashita, Sanae and Inoue, Koji and Guo, Ao and Mochizuki, Shota and Kawahara, Tatsuya and "
    "Higashinaka, Ryuichiro",
    2023,
    "RealPersonaChat: A Realistic Persona Chat Corpus with Interlocutors' Own Personalities",
    "Pacific Asia Conference on Language, Information and Computation",
    "https://aclanthology.org/2023.paclic-1.85/",
)
ARCHIVE = "https://github.com/nu-dialogue/real-persona-chat/archive/28d0b6b3865b29cabc26c230a2db37cdf315e937.tar.gz"
FOLDER = "real_persona_chat/"
# GitHub may compress an archive differently each time, so the files in it are checked instead: see `_hash_of`.
CONTENTS_SHA256 = "8656d5323549f6ee9bb139763bfc3833c2611c3d0a329467a3712f84823641c8"
AGE_BANDS = {band: number for number, band in enumerate(("-19", "20-29", "30-39", "40-49", "50-59", "60-69"), 1)}
MESSAGES_PER_PERSON = 200
# The makers replaced a speaker's name with their id, as in <AB>. That is no part of what anyone wrote.
SPEAKER_TAG = re.compile(r"<[A-Z]{2}>")


def load(card: CorpusCard) -> Corpus:
    """Return a unit for each person, with their first 200 messages. The outcome is their age band, from 1 to 6."""
    check_card(card, ["age_band"])
    files = _checked_files(download("realpersonachat", ARCHIVE, sha256=None))
    speakers = json.loads(files.pop(f"{FOLDER}interlocutors.json"))
    bands = {speaker: AGE_BANDS[facts["demographic_information"]["age"]] for speaker, facts in sorted(speakers.items())}
    messages = _first_messages(files)
    return Corpus(
        pd.DataFrame({"id": list(bands), "outcome": pd.Series(list(bands.values()), dtype=float)}),
        lambda: messages,
        credit="Yamashita, Inoue, Guo, Mochizuki, Kawahara & Higashinaka 2023",
        citations=[PAPER],
        licence="CC BY-SA 4.0",
    )


def _checked_files(archive_path: Path) -> dict[str, bytes]:
    """Return the corpus's files by their paths in its repository. Refuse an archive that holds any other contents."""
    files = {}
    try:
        with tarfile.open(archive_path, "r:gz") as archive:
            for member in archive:
                path = member.name.partition("/")[2]
                if path.startswith(FOLDER) and (file := archive.extractfile(member)) is not None:
                    files[path] = file.read()
    except (tarfile.TarError, zlib.error, EOFError, OSError) as error:
        raise _wrong_archive(archive_path, "it cannot be unpacked") from error
    if _hash_of(files) != CONTENTS_SHA256:
        raise _wrong_archive(archive_path, "the SHA-256 of its contents differs")
    return files


def _wrong_archive(path: Path, reason: str) -> UserError:
    return UserError(f"{path} is not the publisher's archive: {reason}. Replace it with {ARCHIVE}")


def _hash_of(files: Mapping[str, bytes]) -> str:
    """Return the SHA-256 of the listing that the program `sha256sum` would print for these files, in order of path."""
    listing = "".join(f"{hashlib.sha256(files[path]).hexdigest()}  {path}\n" for path in sorted(files))
    return hashlib.sha256(listing.encode()).hexdigest()


def _first_messages(dialogue_files: Mapping[str, bytes]) -> list[tuple[str, str]]:
    """Return `(speaker, text)` for each speaker's first messages, in the order of dialogues and then of utterances."""
    texts: dict[str, list[str]] = defaultdict(list)
    for dialogue in sorted(map(json.loads, dialogue_files.values()), key=itemgetter("dialogue_id")):
        for utterance in sorted(dialogue["utterances"], key=itemgetter("utterance_id")):
            texts[utterance["interlocutor_id"]].append(utterance["text"])
    return [
        (speaker, SPEAKER_TAG.sub("", text))
        for speaker, all_texts in texts.items()
        for text in all_texts[:MESSAGES_PER_PERSON]
    ]
