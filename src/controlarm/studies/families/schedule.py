"""The fits of a design. One that could not be fitted or analysed is refused while its families are still unseen."""

from pathlib import Path

from controlarm.errors import UserError
from controlarm.fits.feasible import common_width, require_rows
from controlarm.fits.pairings import Pairing
from controlarm.masks.cleaned import training_rows
from controlarm.masks.selection import Selection
from controlarm.semantics.categories import read_categories
from controlarm.semantics.shifts import shifted_pairings
from controlarm.studies.families.design import NEIGHBOURS, Design
from controlarm.studies.families.layout import arrays_of, encoder_folder, fit_name
from controlarm.studies.families.panel import NEW


def schedule_of(design: Design, selection: Selection, data: Path) -> tuple[dict[str, Pairing], dict[str, Pairing]]:
    """Every crossing with every fit seed, and the refits of the crossings of new families under each shift."""
    profile, rows = design.profile, training_rows(selection)
    require_rows(profile.aligner, rows)
    _require_diagnostics(design, selection, data)
    fits, of_new = {}, {}
    for seed in profile.fit_seeds:
        for crossing in design.panel.crossings:
            name = fit_name(crossing, seed)
            fits[name] = Pairing(arrays_of(data, crossing), profile.aligner.model_dump(), seed, *rows.values())
            if crossing.role == NEW:
                of_new[name] = fits[name]
    return fits, shifted_pairings(of_new, read_categories(data / "categories.json"), profile.shifts)


def _require_diagnostics(design: Design, selection: Selection, data: Path) -> None:
    if (items := len(selection.queries["gallery"])) <= NEIGHBOURS:
        raise UserError(
            f"mutual k-NN needs {NEIGHBOURS + 1} validation items, and {design.source.name} has {items}; add more"
        )
    for member in design.panel.members:
        if (width := common_width(encoder_folder(data, member), member.side)) <= max(
            design.profile.components, default=0
        ):
            raise UserError(f"{member.name} has only {width} dimensions; keep `components` in the profile below that")
