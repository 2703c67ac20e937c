"""Flags that several commands share."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click

from ..api.context import log
from ..api.corpora import FLAGS, CorpusCard, takes_several
from ..base.errors import UserError

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _pairs(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    for pair in given:
        if "=" not in pair or "." not in pair.partition("=")[0]:
            # What follows the sign may be a secret, and so may a long word without one.
            shown = pair.partition("=")[0] + "=..." if "=" in pair else pair[:12] + ("..." if pair[12:] else "")
            raise UserError(f"--set takes plugin.option=value, such as ridge.standardise=false, not {shown!r}.")
    for key, count in Counter(pair.partition("=")[0] for pair in given).items():
        if count > 1:
            log.warning("--set %s is given %d times, and only the last counts.", key, count)
    return dict(pair.split("=", 1) for pair in given)


def joined(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> str:
    """For a flag that takes a list, and adds up when it is repeated."""
    return ",".join(dict.fromkeys(part for own in given for part in own.split(",")))


class Group(click.Group):
    """Warns of a flag that is given twice and cannot add up."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command:
            trial = command.context_class(command, parent=ctx, resilient_parsing=True, **command.context_settings)
            for flag, count in Counter(command.make_parser(trial).parse_args(list(rest))[2]).items():
                if count > 1 and isinstance(flag, click.Option) and not (flag.multiple or flag.is_flag):
                    log.warning("%s is given %d times, and only the last counts.", flag.opts[0], count)
        return name, command, rest


def _together(*flags: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return decorate


def _card_flag(field: str, *, repeats: bool = False) -> Decorator:
    flag, annotation = FLAGS[field], CorpusCard.model_fields[field].annotation
    choices = [get_args(own) for own in (annotation, *get_args(annotation)) if get_origin(own) is Literal]
    kind = click.Choice(choices[0]) if choices else int if annotation is int else str
    return click.option(
        flag.name, field, type=kind, multiple=repeats or takes_several(field), metavar=flag.metavar, help=flag.help
    )


settings = click.option(
    "--set",
    "options",
    multiple=True,
    callback=_pairs,
    metavar="PLUGIN.OPTION=VALUE",
    help="A plugin's option (see `bench list`), or corpus.FIELD for a field of the card. Repeats.",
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
        metavar="NAME|HUB_ID|DIR",
        help="A registered encoder, a hub id or a folder; st:ID for a sentence model.",
    ),
    click.option("--layers", metavar="STRATEGY", help="second-to-last (default), top-4, greedy, last, or 16,19,24."),
    click.option("--head", metavar="NAME", help="The model on top.  [default: the task's, or ridge for scores]"),
)


def corpus(*, outcomes: bool = False) -> Decorator:
    """With `outcomes`, --outcome repeats."""
    return _together(
        click.option("--task", metavar="NAME|CARD.toml", help="What to predict."),
        click.option("--data", metavar="NAME|DIR", help="Another corpus of the task, `sample`, or your own folder."),
        *(_card_flag(field, repeats=outcomes and field == "outcome") for field in FLAGS),
    )


controls = click.option(
    "--controls",
    multiple=True,
    callback=joined,
    metavar="A,B",
    help="Covariates to fit first; language then predicts the rest.",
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
    "--seed", type=int, default=0, help="Drives training and shuffling. The split's seed is the card's."
)
out_folder = click.option(
    "--out", type=Path, metavar="DIR", help="The folder to write.  [default: a new one under runs/]"
)
execution = _together(settings, seed, machines, plugin_files, out_folder, as_json)
