"""Splits and counts words in any script.

Han, kana and Thai put no spaces between words, so each of their characters is taken for one word.
"""

import regex

# The two single characters are the Japanese marks of a long vowel, which Unicode assigns to no script.
_UNSPACED_LETTER = r"[[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\u30fc\uff70]&&\p{L}]"
# A combining mark, such as an accent or a vowel sign, belongs to the letter before it.
_MARK = r"[\p{Mn}\p{Mc}--\p{Variation_Selector}]"
_LETTER = rf"[[\p{{L}}\p{{N}}_]--{_UNSPACED_LETTER}]"
_RUN = rf"{_LETTER}[{_LETTER}{_MARK}]*"
_CHARACTER = regex.compile(rf"{_UNSPACED_LETTER}{_MARK}*", regex.V1)
# In order: a heart, an emoticon, runs of letters joined by apostrophes, hyphens or zero-width joiners, one unspaced
# character, an ellipsis, and any other character that is not white space.
_WORD = regex.compile(
    rf"<3|[:;=][\-']?[()\[\]dp/](?!{_LETTER})|{_RUN}(?:['\-\u200c\u200d]{_RUN})*|{_CHARACTER.pattern}|\.{{2,}}|[^\s\x1c-\x1f]",
    regex.V1,
)


def words(text: str) -> list[str]:
    """Split a text into words, as the built-in word counts do.

    Punctuation, emoticons and emoji count as words, because they say much about a writer. In Han, kana and Thai, each
    character is a word.

    Args:
        text: A text in any script.

    Returns:
        Its words in order, in lower case.

    Example:
        >>> harness.words("I'm SO tired... :(")
        ["i'm", 'so', 'tired', '...', ':(']
    """
    return list(_WORD.findall(text.casefold().replace("\u2019", "'")))


def count_words(text: str) -> int:
    """Count words for `--min-words`. Whatever lies between spaces is one word, unless its script has no spaces."""
    if text.isascii() or not _CHARACTER.search(text):
        return len(text.split())
    count = 0
    for chunk in text.split():
        rest, characters = _CHARACTER.subn(" ", chunk)
        # Between unspaced characters, a number or a word of another script counts, and punctuation does not.
        count += (characters + sum(any(map(str.isalnum, part)) for part in rest.split())) if characters else 1
    return count
