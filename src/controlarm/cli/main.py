"""The `controlarm` command, made of the modules in cli/commands. Each imports large libraries only when it runs."""

import importlib
import pkgutil

import click

from controlarm.cli import commands
from controlarm.cli.plain_errors import PlainErrors


class Commands(PlainErrors, click.Group):
    pass


@click.group(cls=Commands)
@click.version_option(package_name="controlarm")
def main() -> None:
    """Does a result survive once leaked data are removed, compared with removing as much at random?"""


for module in pkgutil.iter_modules(commands.__path__):
    main.add_command(importlib.import_module(f"{commands.__name__}.{module.name}").command, module.name)
