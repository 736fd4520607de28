"""Prints commands.md from the real help."""

import click

from mnistctl.cli import COMMANDS, cli

top = click.Context(cli, info_name="mnistctl", terminal_width=110, **cli.context_settings)
print("# Commands\n\nGenerated from `--help` by `docs/commands.py`.")
for name in COMMANDS:
    command = cli.get_command(top, name)
    print(f"\n## {name}\n\n```text\n{command.get_help(click.Context(command, top, name))}\n```")
