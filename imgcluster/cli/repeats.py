"""Refusing an option that is given twice, where Click would let the last one win."""

from collections import Counter

import click


def refuse_repeats(command: click.Command, context: click.Context, words: list[str]) -> None:
    if context.resilient_parsing:  # The shell is completing a line.
        return
    _, _, given = command.make_parser(context).parse_args(list(words))
    for option, times in Counter(given).items():
        if not isinstance(option, click.Option) or option.multiple or times == 1:
            continue
        if not option.is_flag or option.secondary_opts:  # A plain flag says the same each time.
            names = "/".join([*option.opts, *option.secondary_opts])
            raise click.UsageError(f"{names} is given {times} times; give it once")
