import numpy as np

from controlarm.groups.components import connected_groups


def test_chains_join_and_labels_follow_the_first_item():
    assert connected_groups(6, np.array([[5, 3], [3, 1], [4, 0], [4, 0]])).tolist() == [0, 1, 2, 1, 0, 1]


def test_without_pairs_every_item_stands_alone():
    assert connected_groups(3, np.empty((0, 2), dtype=int)).tolist() == [0, 1, 2]
    assert connected_groups(0, []).tolist() == []
