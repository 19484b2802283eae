"""`controlarm precision`: what a budget of seeds and masks can resolve."""

from functools import cached_property
from typing import Any

import click

from controlarm.provenance.site import project_root

RECORD = "registration/precision.json"


class _WithAssumption(click.Command):
    """Takes an option for each field of `Assumption`, whose import is too slow for `controlarm --help`."""

    @cached_property
    def assumption_options(self) -> list[click.Parameter]:
        from controlarm.stats.precision import Assumption

        return [
            click.Option(
                [f"--{name.replace('_', '-')}"], show_default=True, default=field.default, help=f"{field.description}."
            )
            for name, field in Assumption.model_fields.items()
        ]

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*self.assumption_options, *super().get_params(ctx)]


@click.command("precision", cls=_WithAssumption)
@click.option("--seeds", type=int, help="Number of fit seeds.  [default: the confirmatory profile's]")
@click.option("--masks", type=int, help="Number of control masks.  [default: the confirmatory profile's]")
@click.option("--margin", type=float, help="Smallest loss that matters.  [default: the confirmatory profile's]")
def command(seeds: int | None, masks: int | None, margin: float | None, **assumed: float) -> None:
    """Simulate the interval width and power of a budget, without reading any result.

    An assessment of the confirmatory profile's own budget and margin is saved for `controlarm lock`.
    """
    from controlarm.provenance.formats import write_json
    from controlarm.registry.lock import PRECISION_FORMAT_VERSION
    from controlarm.settings import parse_settings
    from controlarm.stats.precision import Assumption, assess_precision
    from controlarm.studies.overlap.params import load_params
    from controlarm.studies.overlap.profile import load_profile

    root = project_root()
    name = load_params(root).profile
    if load_profile(name, root).purpose != "confirmatory":
        name = "confirmatory"
    profile = load_profile(name, root)
    planned = {"seeds": len(profile.fit_seeds), "masks": len(profile.selection_seeds), "margin": profile.margin}
    given = {"seeds": seeds, "masks": masks, "margin": margin}
    budget: dict[str, Any] = planned | {name: value for name, value in given.items() if value is not None}
    found = assess_precision(**budget, assumption=parse_settings(assumed, Assumption, "the assumption"))
    click.echo(_described(found))
    if budget == planned:
        write_json(root / RECORD, {"format_version": PRECISION_FORMAT_VERSION, **found})
        click.echo(f"Saved in {RECORD}, for `controlarm lock`.")
    else:
        click.echo(f"Not saved. To adopt this budget, set it in conf/profile/{name}.yaml and run this again.")


def _described(found: dict[str, Any]) -> str:
    def size(name: str) -> str:
        return "unbounded" if found[name] is None else f"{found[name]:.4f}"

    margin = found["margin"]
    assumed = (
        "Assumed: fits vary with SD {fit_sd:g}, {bad_fit_rate:.1%} of them land {bad_fit_low:g} to {bad_fit_high:g} "
        "higher, and masks differ with SD {mask_sd:g}."
    )
    figures = {
        "Expected width of the 95% interval": size("expected_width"),
        "Width that 9 studies in 10 stay within": size("width_90th_percentile"),
        f"Power for a true {margin:g}": f"{found['power']:.1%}",
        "  after Holm, if the other effect is zero": f"{found['power_after_holm']:.1%}",
        "Effect detected with 80% power": size("effect_with_80_percent_power"),
        "Margin excluded, if the effect is zero": f"{found['margin_excluded_if_no_effect']:.1%}",
        f"Margin wrongly excluded, at a true {margin:g}": f"{found['margin_wrongly_excluded']:.1%}",
        "False positives, if the effect is zero": f"{found['false_positive_rate']:.1%}",
    }
    lines = [
        f"Fit seeds: {found['seeds']}. Control masks: {found['masks']}. Margin: {margin:g} FOSCTTM.",
        assumed.format(**found["assumption"]),
        f"\nIn {found['runs']:,} simulated studies:",
        *(f"  {label:<44}{value:>10}" for label, value in figures.items()),
    ]
    if found["masks"] == 1:
        lines.append("\nOne mask cannot show how masks differ, so the interval holds for that mask only.")
    return "\n".join(lines) + "\n"
