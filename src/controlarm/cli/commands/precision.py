"""`controlarm precision`: what a design of seeds and masks can resolve."""

from functools import cached_property
from typing import Any

import click

from controlarm.provenance.site import project_root


class _WithAssumption(click.Command):
    """Takes an option for each field of `Assumption`, whose import is too slow for `controlarm --help`."""

    @cached_property
    def assumption_options(self) -> list[click.Parameter]:
        from controlarm.stats.precision import Assumption

        return [
            click.Option(
                [f"--{name.replace('_', '-')}"],
                type=float,
                help=f"{field.description}; implies --assume.  [default: {field.default}]",
            )
            for name, field in Assumption.model_fields.items()
        ]

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*self.assumption_options, *super().get_params(ctx)]


@click.command("precision", cls=_WithAssumption)
@click.option("--assume", is_flag=True, help="Fit nothing, and assume how fits vary.")
@click.option("--seeds", type=int, help="Number of fit seeds.  [default: the profile's]")
@click.option("--masks", type=int, help="Number of control masks for each seed.  [default: the profile's]")
@click.option("--fresh-masks/--fixed-masks", default=None, help="Whether each seed has masks of its own.")
@click.option("--margin", type=float, help="Smallest loss that matters.  [default: the profile's]")
def command(assume: bool, margin: float | None, **options: Any) -> None:
    """Measure how fits vary, and give the power of the profile's design and the cheapest design with 90% power.

    It fits 30 random controls, which show nothing of an effect. An assessment of the profile's own design and
    margin is saved for `controlarm lock`. Where params.yaml names no confirmatory profile, it takes `confirmatory`.
    """
    from controlarm.studies.overlap.precision import assess

    given = {name: value for name, value in options.items() if value is not None}
    design: dict[str, Any] = {name: given.pop(name) for name in ("seeds", "masks", "fresh_masks") if name in given}
    for paragraph in assess(project_root(), design, margin, given if given or assume else None):
        click.echo(paragraph)
