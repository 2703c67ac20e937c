"""A text file's encoding is detected, and a byte that does not fit it is refused by its line."""

from pathlib import Path

import pytest

from support import dataset_of, refusal

WESTERN = ["I don\u2019t know", "my fiancé left", "it costs £5", "Straße", "½ day", "mañana será otro día, ¿no?"]
OTHERS = [
    ("Я очень устал сегодня и не могу спать", "cp1251"),
    ("Jestem dziś bardzo zmęczony, źle śpię i płaczę", "cp1250"),
    ("我今天很累 晚上也睡不着觉", "gbk"),
    ("今日はとても疲れました", "cp932"),
    ("今日はとても疲れました", "utf-16"),
]


def content(texts):
    return "user_id,message,score\n" + "".join(f'p{at:04},"{text}",{at % 9}\n' for at, text in enumerate(texts))


@pytest.mark.parametrize(("text", "encoding"), [*((text, "cp1252") for text in WESTERN), *OTHERS])
def test_a_file_from_windows_is_read_rightly(text, encoding):
    texts = [f"{text} {at}" for at in range(30)]
    Path("a.csv").write_text(content(texts), encoding)
    assert dataset_of(messages="a.csv", outcome="score").texts[29] == texts[-1:]


@pytest.mark.parametrize("text", [*WESTERN, "naïve", "café"])
def test_an_english_file_with_one_accent_is_read_rightly(text):
    Path("a.csv").write_text(content(["so tired of it all today"] * 600 + [text]), "cp1252")
    assert dataset_of(messages="a.csv", outcome="score").texts[600] == [text]


@pytest.mark.parametrize("line", [2, 900])
def test_utf_8_with_a_stray_byte_is_refused_by_its_line(line):
    lines = content(["déjà très fatigué"] * 1000).encode().splitlines()
    lines[line - 1] = lines[line - 1].replace(b"tr", b"\x92")
    Path("a.csv").write_bytes(b"\n".join(lines))
    said = refusal("run", "--messages", "a.csv", "--outcome", "score", "--head", "mean")
    assert f"a.csv, line {line}, has a byte that is not utf-8" in said
    assert "--encoding" in said
