"""Words, in any script. Han, kana and Thai put no spaces between theirs, so each character stands for one."""

import regex

_UNSPACED_LETTER = r"[[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\u30fc\uff70]&&\p{L}]"
_MARK = r"[\p{Mn}\p{Mc}--\p{Variation_Selector}]"
_LETTER = rf"[[\p{{L}}\p{{N}}_]--{_UNSPACED_LETTER}]"
_RUN = rf"{_LETTER}[{_LETTER}{_MARK}]*"
_CHARACTER = regex.compile(rf"{_UNSPACED_LETTER}{_MARK}*", regex.V1)
_WORD = regex.compile(
    rf"<3|[:;=][\-']?[()\[\]dp/](?!{_LETTER})|{_RUN}(?:['\-\u200c\u200d]{_RUN})*|{_CHARACTER.pattern}|\.{{2,}}|[^\s\x1c-\x1f]",
    regex.V1,
)


def words(text: str) -> list[str]:
    """In lower case. Punctuation, emoticons and emoji count as words, since they say much about a writer."""
    return list(_WORD.findall(text.casefold().replace("\u2019", "'")))


def count_words(text: str) -> int:
    """For `--min-words`: what lies between spaces is one word, unless its script has no spaces."""
    if text.isascii() or not _CHARACTER.search(text):
        return len(text.split())
    count = 0
    for chunk in text.split():
        rest, characters = _CHARACTER.subn(" ", chunk)
        count += characters + sum(any(map(str.isalnum, own)) for own in rest.split()) if characters else 1
    return count
