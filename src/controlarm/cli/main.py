"""The `controlarm` command, made of the modules in cli/commands."""

import importlib
import pkgutil

import click

from controlarm.cli import commands
from controlarm.cli.command import PlainErrors


class Commands(PlainErrors, click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command


@click.group(cls=Commands)
@click.version_option(package_name="controlarm")
def main() -> None:
    """Does a result survive once leaked data are removed, compared with removing as much at random?"""
