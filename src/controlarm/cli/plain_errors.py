"""How every command and stage reports a fault that the user can mend."""

from typing import Any

import click

from controlarm.errors import UserError

EXTRA_OF_MODULE = {
    "dask": "dask",
    "distributed": "dask",
    "transformers": "encoders",
    "nupunkt": "text",
    "pynvml": "text",
    "tokenizers": "text",
    "pylibmgm": "reference",
}


class PlainErrors(click.Command):
    """A command that ends with one line and a non-zero exit, without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on this one
        except UserError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if isinstance(error, FileNotFoundError) and error.filename == "git":
                raise click.ClickException("this needs git; install it, or add it to PATH") from error
            raise click.ClickException(
                f"{error.filename}: {error.strerror}" if error.filename else str(error)
            ) from error
        except ModuleNotFoundError as error:
            if not (extra := EXTRA_OF_MODULE.get(str(error.name))):
                raise
            remedy = f"install controlarm's `{extra}` extra: pip install '.[{extra}]' in its checkout"
            raise click.ClickException(f"this needs {error.name}; {remedy}") from error
