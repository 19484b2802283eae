from dataclasses import replace

from controlarm.masks.arms import ARMS
from controlarm.masks.derive import Population
from controlarm.masks.mask import Mask, write_mask
from controlarm.studies.overlap.verify import check_masks
from tests.identities import identity_with


def test_a_near_duplicate_mask_must_lie_within_its_parent_and_its_control_must_be_the_samplers(tmp_path):
    population = Population(identity_with(["x"], ["v", *"abcdefgh"], ["v", "w"]))
    targeted = replace(ARMS["C"], name="C-near", variant="near", parent="C")
    control = replace(ARMS["Rp"], name="R-near", variant="random_near", matches="C-near")
    masks = Mask(targeted, None, population.sha256, [1, 2, 3]), population.control(control, [1, 2, 3], 0)

    def passed(*masks):
        for mask in masks:
            write_mask(mask, tmp_path / "data/masks/near")
        return [passed for passed, _ in check_masks(tmp_path, population)]

    assert passed(*masks) == [True, True]
    assert passed(*(replace(mask, train_y_indices=[0, 1, 2]) for mask in masks)) == [False, False]
