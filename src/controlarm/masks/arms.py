"""The arms of the overlap study, and the contrasts between them."""

from dataclasses import dataclass

HOLDOUT, DISJOINT = "holdout", "disjoint"


@dataclass(frozen=True)
class Arm:
    """A population of training texts: `parent` with some rows removed.

    A control removes rows at random until it has as many as the arm that it `matches`, and `contrast` names their
    difference. `checks` are the audits that the arm must pass.
    """

    name: str
    variant: str
    description: str
    parent: str | None = None
    matches: str | None = None
    contrast: str | None = None
    checks: tuple[str, ...] = ()

    @property
    def diagnostic_only(self) -> bool:
        """Whether the arm may hold evaluation sources."""
        return HOLDOUT not in self.checks

    @property
    def label(self) -> str:
        return f"{self.name} (diagnostic-only)" if self.diagnostic_only else self.name


class ExploratoryArm(Arm):
    """An arm of an otherwise confirmatory run that an amendment touched after unblinding."""

    @property
    def label(self) -> str:
        return f"{self.name} (diagnostic-only, exploratory)" if self.diagnostic_only else f"{self.name} (exploratory)"


ARMS = {
    arm.name: arm
    for arm in (
        Arm("O", "original", "All training texts"),
        Arm("C", "validation_clean", "O without the sources of validation items", "O", checks=(HOLDOUT,)),
        Arm("D", "fully_dedup", "C without the sources of training images", "C", checks=(HOLDOUT, DISJOINT)),
        Arm(
            "Rv",
            "random_drop_validation_size_matched",
            "Random whole sources of O, with as many rows as C",
            parent="O",
            matches="C",
            contrast="delta_validation",
        ),
        Arm(
            "Rp",
            "random_drop_size_matched",
            "Random whole sources of C, with as many rows as D",
            parent="C",
            matches="D",
            contrast="delta_pairing",
            checks=(HOLDOUT,),
        ),
    )
}
# The masks stage draws the controls of these selection seeds, whatever the profile. The match stage draws any others.
COMMON_SEEDS = (0, 1000, 1001, 1002)
# Any other control's contrast is a sensitivity analysis.
PRIMARY_CONTRASTS = ("delta_validation", "delta_pairing")


def mask_name(arm: Arm, selection_seed: int | None) -> str:
    return arm.variant if selection_seed is None else f"{arm.variant}-{selection_seed}"
