"""The flags that several commands share. Each is a decorator, or a function that returns one."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click

from ..api.context import log
from ..api.corpora import FLAGS, CorpusCard, names_one_source, takes_several
from ..base.errors import UserError

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
# An error repeats this much of a malformed --set, since the rest may be a secret.
SHOWN_CHARACTERS = 12


def _parse_settings(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    """Turn the values of `--set`, each `plugin.option=value`, into a dict."""
    for pair in pairs:
        key, sign, _ = pair.partition("=")
        if not sign or "." not in key:
            start = key + sign if sign else pair[:SHOWN_CHARACTERS]
            shown = start if start == pair and not sign else f"{start}..."
            raise UserError(f"--set takes plugin.option=value, such as corpus.outer_folds=10, not {shown!r}.")
    for key, count in Counter(pair.partition("=")[0] for pair in pairs).items():
        if count > 1:
            owner, _, field = key.rpartition(".")
            if owner == "corpus" and names_one_source(field.replace("-", "_")):
                raise _given_twice(f"--set {key}", count, field)
            log.warning("--set %s is given %d times, and only the last counts.", key, count)
    return dict(pair.split("=", 1) for pair in pairs)


def _given_twice(flag: str, count: int, field: str) -> UserError:
    """Make the error for a flag that chooses the data, and so must not lose any of its values."""
    advice = "Join the files into one table." if field in ("messages", "outcomes") else "Give it once."
    return UserError(f"{flag} is given {count} times, and this command takes only one. {advice}")


def join_lists(ctx: click.Context, param: click.Parameter, lists: tuple[str, ...]) -> str:
    """Join the comma-separated lists of a repeated flag into one, without repeats."""
    return ",".join(dict.fromkeys(item for items in lists for item in items.split(",")))


class Group(click.Group):
    """A group of commands that objects when a flag that takes one value is given twice.

    A second task, corpus, file or column is refused. For any other flag the last value counts, with a warning.
    """

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Find the subcommand, and parse its flags once in advance to count them."""
        name, command, rest = super().resolve_command(ctx, args)
        if command:
            trial = command.context_class(command, parent=ctx, resilient_parsing=True, **command.context_settings)
            _, _, flags_in_order = command.make_parser(trial).parse_args(list(rest))
            for flag, count in Counter(flags_in_order).items():
                if count > 1 and isinstance(flag, click.Option) and not (flag.multiple or flag.is_flag):
                    field = str(flag.name)
                    if field in ("task", "data") or names_one_source(field):
                        raise _given_twice(flag.opts[0], count, field)
                    log.warning("%s is given %d times, and only the last counts.", flag.opts[0], count)
        return name, command, rest


def _together(*flags: Decorator) -> Decorator:
    """Combine several flags into one decorator. `--help` lists them in this order."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return decorate


def _card_flag(field: str, *, repeats: bool = False) -> Decorator:
    """Make the flag that overrides a field of the corpus card. The field's annotation gives the flag's type."""
    flag, annotation = FLAGS[field], CorpusCard.model_fields[field].annotation
    value_type: Any = int if annotation is int else str
    for alternative in (annotation, *get_args(annotation)):
        if get_origin(alternative) is Literal:
            value_type = click.Choice(get_args(alternative))
    multiple = repeats or takes_several(field)
    return click.option(flag.name, field, type=value_type, multiple=multiple, metavar=flag.metavar, help=flag.help)


settings = click.option(
    "--set",
    "options",
    multiple=True,
    callback=_parse_settings,
    metavar="PLUGIN.OPTION=VALUE",
    help="A plugin's option (see `bench list`), or corpus.FIELD for a field of the card. For one of several outcomes: "
    "corpus.OUTCOME.FIELD. Repeats.",
)
plugin_files = click.option(
    "--plugin", "plugins", multiple=True, type=Path, metavar="FILE.py", help="Load plugins from a file. Repeats."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, alone, on standard output.")
boards_folder = click.option(
    "--dir", "root", type=Path, default="leaderboards", show_default=True, help="The boards' folder."
)

method = _together(
    click.option(
        "--encoder",
        multiple=True,
        metavar="NAME|HUB_ID|DIR",
        help="One of `bench list encoder`, a hub id or a folder. Repeats, if the head takes several.",
    ),
    click.option("--layers", metavar="STRATEGY", help="Layers such as 16,19,24, or one of `bench list strategy`."),
    click.option("--head", metavar="NAME", help="The model that learns the outcome. See `bench list head`."),
)

feature_tables = click.option(
    "--features", multiple=True, metavar="FILE", help="A table of your own numbers, with a row for each id. Repeats."
)


def corpus(*, outcomes: bool = False) -> Decorator:
    """Return the flags that name a task or a user's tables. With `outcomes`, --outcome may be repeated."""
    return _together(
        click.option("--task", metavar="NAME|CARD.toml", help="What to predict."),
        click.option("--data", metavar="NAME|DIR", help="Another corpus of the task, `sample`, or your own folder."),
        *(_card_flag(field, repeats=outcomes and field == "outcome") for field in FLAGS),
    )


def one_or_several(outcomes: tuple[str, ...]) -> str | list[str] | None:
    """Turn the values of a repeated --outcome into the argument `outcome`, which is a list only for several."""
    names = list(dict.fromkeys(outcomes))
    return names if len(names) > 1 else next(iter(names), None)


controls = click.option(
    "--controls",
    multiple=True,
    callback=join_lists,
    metavar="A,B",
    help="Covariates to fit first; language then predicts the rest. `words` is the text's length.",
)
device = click.option("--device", default="auto", metavar="D", help="cuda, mps or cpu.  [default: the first found]")
machines = _together(
    device,
    click.option("--cluster", metavar="ADDRESS", help="Encode on this Dask scheduler's workers. Texts travel to them."),
    click.option("--workers", type=click.IntRange(1), metavar="N", help="Encode in N local processes, one a GPU."),
)
splits = click.option(
    "--splits", type=int, default=1, metavar="N", help="Repeat on N seeded splits, and show the spread."
)
seed = click.option(
    "--seed", type=int, default=0, help="Seeds training and shuffling. The folds have corpus.split_seed."
)
out_folder = click.option(
    "--out", type=Path, metavar="DIR", help="The folder to write.  [default: a new one under runs/]"
)
execution = _together(settings, seed, machines, plugin_files, out_folder, as_json)
