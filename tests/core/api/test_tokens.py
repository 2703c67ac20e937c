import re

import numpy as np
import pytest

from harness import words
from harness.api.tokens import count_words

RELEASED = re.compile(r"<3|[:;=][-']?[()\[\]dp/](?!\w)|\w+(?:['-]\w+)*|\.{2,}|[^\w\s]")


@pytest.mark.parametrize(
    ("text", "expected", "count"),
    [
        ("मैं आज उदास हूँ।", ["मैं", "आज", "उदास", "हूँ", "।"], 4),
        ("今日はコーヒー2杯。OK !", [*"今日はコーヒー2杯。", "ok", "!"], 11),
        ("ฉันเศร้า", ["ฉั", "น", "เ", "ศ", "ร้", "า"], 6),
        ("오늘 피곤해요", ["오늘", "피곤해요"], 2),
        ("می\u200cخواهم حَزِين", ["می\u200cخواهم", "حَزِين"], 2),
    ],
)
def test_other_scripts(text, expected, count):
    assert (words(text), count_words(text)) == (expected, count)


def test_english_is_cut_and_counted_as_released():
    random = np.random.default_rng(0)
    parts = [
        *"aB1_ -'.:;=()[]dp/<3!\n\x1cé½\u2019\u00a0",
        "\u2764\ufe0f",
        "1\ufe0f\u20e3",
        "\U0001f468\u200d\U0001f467",
    ]
    for _ in range(3000):
        text = "".join(random.choice(parts, 15))
        assert words(text) == RELEASED.findall(text.casefold().replace("\u2019", "'"))
        assert count_words(text) == len(text.split())
