"""The `controlarm` command, made of the modules in cli/commands."""

import importlib
import pkgutil
from difflib import get_close_matches

import click

from controlarm.cli import commands
from controlarm.cli.plain_errors import PlainErrors


class Commands(PlainErrors, click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        # click looks for near names among registered commands, and ours are loaded only on demand.
        names = self.list_commands(ctx)
        if args[0] not in names and not ctx.resilient_parsing and (near := get_close_matches(args[0], names, n=1)):
            ctx.fail(f"No such command {args[0]!r}. Did you mean {near[0]!r}?")
        return super().resolve_command(ctx, args)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command


@click.group(cls=Commands)
@click.version_option(package_name="controlarm")
def main() -> None:
    """Does a result survive once leaked data are removed, compared with removing as much at random?"""
