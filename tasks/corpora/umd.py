"""The UMD Reddit Suicidality Dataset, version 2 (CLPsych 2019 Task A), from a user's own copy.

The layout comes from public code and was not checked against the real files, so every column's name is an option.
"""

from pathlib import Path

import pandas as pd

from harness import Corpus, CorpusCard, Options, UserError, read_table

from .annotated import annotated_corpus

RISKS = {"a": "none", "b": "low", "c": "moderate", "d": "severe"}
CONTROLS = ("", "none")
FORUM = "SuicideWatch"
# Source, folder, labels, posts, and the file that lists the task's posts.
PARTS = (
    ("crowd", "crowd/train", "crowd_train.csv", "shared_task_posts.csv", "task_A_train.posts.csv"),
    ("crowd", "crowd/test", "crowd_test.csv", "shared_task_posts_test.csv", "task_A_test.posts.csv"),
    ("expert", "expert", "expert.csv", "expert_posts.csv", None),
)


class Columns(Options):
    user_column: str = "user_id"
    post_column: str = "post_id"
    subreddit_column: str = "subreddit"
    title_column: str = "post_title"
    body_column: str = "post_body"
    label_column: tuple[str, ...] = ("label", "raw_label")


def load(card: CorpusCard) -> Corpus:
    columns = Columns.parse(card.options, "The UMD corpus")
    authors, posts = [], []
    for source, name, labels, texts, task in PARTS:
        folder = (card.folder or Path()) / name
        own = _labels(folder / labels, columns, card.encoding)
        authors.append(own.assign(source=source, official_test=name == "crowd/test"))
        posts.append(_posts(folder / texts, folder / task if task else None, columns, card.encoding))
    everyone = pd.concat(authors, ignore_index=True).drop_duplicates()
    labelled = everyone.dropna(subset="outcome")
    for author in labelled["author"][labelled["author"].duplicated()]:
        raise UserError(f"The user {author} has two labels, or is in two parts of the corpus. Keep one.")
    everyone = pd.concat([labelled, everyone]).drop_duplicates("author", ignore_index=True)
    credit = "Shing et al. 2018; Zirikly, Resnik, Uzuner & Hollingshead 2019"
    return annotated_corpus(everyone, pd.concat(posts).drop_duplicates("id"), card, credit, "data-use agreement")


def _labels(path: Path, columns: Columns, encoding: str | None) -> pd.DataFrame:
    table = read_table(path, [columns.user_column, columns.label_column], encoding=encoding)
    frame = table.frame([columns.user_column, next(filter(table.has, columns.label_column))])
    users, letters = frame.iloc[:, 0], frame.iloc[:, 1].map(str.casefold)
    for row, letter in letters[~letters.isin([*RISKS, *CONTROLS])].items():
        raise UserError(f"{path}, row {row}: the label {letter!r} is not a, b, c, d, None or empty.")
    return pd.DataFrame({"author": users, "outcome": letters.map(RISKS)})


def _posts(path: Path, task: Path | None, columns: Columns, encoding: str | None) -> pd.DataFrame:
    listed = None
    if task:
        table = read_table(task, [columns.post_column], encoding=encoding)
        listed = set(table.frame([columns.post_column])[columns.post_column])
    wanted = [
        columns.post_column,
        columns.user_column,
        columns.subreddit_column,
        columns.title_column,
        columns.body_column,
    ]
    rows = [
        (post, user, f"{title}\n{body}".strip())
        for _, (post, user, forum, title, body) in read_table(path, wanted, encoding=encoding).rows(wanted)
        if (forum == FORUM if listed is None else post in listed)
    ]
    return pd.DataFrame(rows, columns=["id", "author", "text"], dtype=object)
