"""Click's options, made from the rows of the option table and grouped for ``--help``."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import click

from imgcluster.cli.repeats import refuse_repeats
from imgcluster.options.row import HEADINGS, Option
from imgcluster.options.table import rows_of


def _help(row: Option) -> str:
    kind, parts = row.kind, [row.help]
    if kind.choices:
        parts.append(f"One of {', '.join(kind.choices)}.")
    if kind.is_repeatable:
        parts.append("Repeatable.")
    if row.default_text:
        parts.append(f"[{row.default_text}]")
    elif kind.words and row.default not in (None, ()):
        parts.append(f"[{str(row.default).removesuffix('.0')}]")
    return " ".join(parts)


def _click_option(row: Option) -> click.Option:
    """Click only converts the words. Defaults and checks are left to `resolve`, as for Python."""
    kind = row.kind
    flag = f"{row.flag}/--no-{row.flag[2:]}" if kind.has_negation else row.flag
    flags = [row.short_flag, flag] if row.short_flag else [flag]
    if not kind.words:
        return click.Option(flags, is_flag=True, default=None, help=_help(row))
    converter: Any = kind.from_text
    if kind.choices:
        converter = click.Choice(kind.choices, case_sensitive=False)
    elif kind.is_path:
        converter = click.Path(readable=False, allow_dash=True)
    return click.Option(
        flags,
        type=converter,
        metavar=kind.metavar,
        nargs=kind.words,
        multiple=kind.is_repeatable,
        help=_help(row),
    )


def _write_examples(examples: str, formatter: click.HelpFormatter) -> None:
    with formatter.section("Examples"):
        for line in examples.strip().splitlines():
            formatter.write(f"  {line}\n")  # Unwrapped, so that each can be pasted.


class Commands(click.Group):
    """The group, whose help starts with examples and lists the commands as they are defined."""

    def __init__(self, name: str, examples: str, **settings: Any) -> None:
        self._examples = examples
        super().__init__(name, **settings)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        _write_examples(self._examples, formatter)
        self.format_commands(ctx, formatter)
        click.Command.format_options(self, ctx, formatter)


class TableCommand(click.Command):
    """A command that takes the options that the table gives it."""

    def __init__(self, name: str, examples: str, **settings: Any) -> None:
        self._examples = examples
        self._command = name.replace("-", "_")
        super().__init__(name, **settings)
        self._arguments = vars(self).pop("params")

    @property
    def _rows(self) -> Mapping[str, Option]:
        return rows_of(self._command, "cli")

    @cached_property
    def params(self) -> list[click.Parameter]:  # type: ignore[override]
        """Made on first use, so that a command does not pay for the options of the others."""
        return [*self._arguments, *map(_click_option, self._rows.values())]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        refuse_repeats(self, ctx, args)
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        _write_examples(self._examples, formatter)
        for heading in HEADINGS:
            records = [
                record
                for option in self.params
                if (row := self._rows.get(option.name or "")) and row.heading == heading
                if (record := option.get_help_record(ctx))
            ]
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)
