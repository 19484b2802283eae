"""The fits of a design. One that could not be fitted or analysed is refused while its families are still unseen."""

from pathlib import Path

from controlarm.errors import UserError
from controlarm.fits.method import load_methods
from controlarm.fits.task import Task
from controlarm.masks.cleaned import cleaned_rows
from controlarm.masks.selection import Selection, read_selection
from controlarm.provenance.site import project_root
from controlarm.semantics.categories import read_categories
from controlarm.semantics.shifts import shifted_tasks
from controlarm.sources.reduced import common_width
from controlarm.studies.families.design import NEIGHBOURS, Design
from controlarm.studies.families.layout import arrays_of, encoder_folder, fit_name
from controlarm.studies.families.panel import NEW


def schedule_of(design: Design, study: Path) -> tuple[dict[str, Task], dict[str, Task]]:
    """Every crossing with every fit seed, and the refits of the crossings of new families under each shift."""
    data, profile = study / "data", design.profile
    selection, (method,) = read_selection(data / "selection"), load_methods(profile, project_root(study))
    _require_diagnostics(design, selection, data)
    fits, of_new = {}, {}
    for seed in profile.fit_seeds:
        for crossing in design.panel.crossings:
            name = fit_name(crossing, seed)
            fits[name] = Task(method, seed, arrays_of(Path("data"), crossing), *cleaned_rows(selection))
            fits[name].traits(name)
            if crossing.role == NEW:
                of_new[name] = fits[name]
    return fits, shifted_tasks(of_new, read_categories(data / "categories.json"), profile.shifts)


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
