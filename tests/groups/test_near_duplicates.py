from itertools import combinations

import numpy as np
import pytest

from controlarm.groups import near_duplicates
from controlarm.groups.near_duplicates import nearest_texts, similar_pairs


def jaccard(first, second):
    a, b = ({tuple(w[i : i + 5]) for i in range(max(len(w) - 4, bool(w)))} for w in (first.split(), second.split()))
    return len(a & b) / len(a | b) if a | b else 0


def edited_texts(seed):
    generator = np.random.default_rng(seed)
    texts = ["", "", "w1 w2", "w1 w2", "w1 w2 w2"]
    for _ in range(25):
        words = generator.integers(4 if seed % 2 else 50, size=generator.integers(3, 50))
        for _ in range(4):
            texts.append(" ".join(f"w{word}" for word in words))
            words = np.delete(words, generator.integers(len(words))) if len(words) > 1 else words
    return texts


@pytest.mark.parametrize(("seed", "threshold"), [(0, 0.5), (1, 0.5), (2, 0.8), (3, 0.1), (4, 1.0)])
def test_the_search_equals_comparing_every_pair(seed, threshold, monkeypatch):
    monkeypatch.setattr(near_duplicates, "ENTRIES_A_BLOCK", 500)
    texts = edited_texts(seed)
    every = {(i, j): jaccard(texts[i], texts[j]) for i, j in combinations(range(len(texts)), 2)}
    expected = {pair: value for pair, value in every.items() if value >= threshold}
    pairs, similarity = similar_pairs(texts, threshold)
    assert expected and list(zip(map(tuple, pairs.tolist()), similarity, strict=True)) == list(expected.items())


def test_the_nearest_text_equals_comparing_every_pair(monkeypatch):
    monkeypatch.setattr(near_duplicates, "ENTRIES_A_BLOCK", 100)
    texts = edited_texts(1)
    queries, corpus = texts[::3], texts[1::3]
    every = np.array([[jaccard(query, text) for text in corpus] for query in queries])
    nearest, similarity = nearest_texts(queries, corpus)
    assert similarity.tolist() == every.max(axis=1).tolist()
    assert nearest.tolist() == np.where(every.any(axis=1), every.argmax(axis=1), -1).tolist()


def test_case_punctuation_and_unicode_form_hide_no_duplicate():
    texts = ["The café's ﬁrst menu had six items.", "the cafe\u0301 s first menu, had six items"]
    texts += ["本文研究了大型语言模型改写文本的可逆性问题", "本文研究了大型语言模型改写文本的可逆性"]
    assert similar_pairs(texts)[0].tolist() == [[0, 1], [2, 3]]


@pytest.mark.parametrize("texts", [[], [""], ["one text alone"]])
def test_nothing_to_find(texts):
    assert similar_pairs(texts)[0].shape == (0, 2)
    assert nearest_texts(texts, [])[0].tolist() == [-1] * len(texts)
