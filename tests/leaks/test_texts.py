import numpy as np
import polars as pl
import pytest
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist, cpdist

from controlarm import audit
from controlarm.leaks.texts import edited, search
from controlarm.leaks.texts.edited import allowed_edits, edited_pairs, sign


def words(seed, count):
    random = np.random.default_rng(seed)
    return " ".join("".join(random.choice(list("abcdefghijklmnop"), 5)) for _ in range(count))


@pytest.mark.parametrize(
    ("test", "train", "detector"),
    [
        ("Where's my CARD?", "  wheres my card", "text"),
        ("caf\N{LATIN SMALL LETTER E WITH ACUTE} ok", "cafe\N{COMBINING ACUTE ACCENT}\N{ZERO WIDTH SPACE}\tOK", "text"),
        ("Tom & Jerry's best", "<p>Tom &amp; Jerry&#39;s<br />\nbest</p>", "text"),
        ("我的卡在哪里。", "我的卡在哪里", "text"),
        ("Where is my card?", "Where is my crad?", "edited"),
        ("Where is my card?", "Whereis my card?", "edited"),
        ("Где моя новая карта?", "Где моя новоя карта?", "edited"),
        ("How do I locate my new card?", f"{words(0, 300)}. How do I locate my new card? {words(1, 300)}", "contained"),
        (words(0, 200), words(0, 200).replace(words(0, 200).split()[50], "typo"), "contained"),
        (f"{words(0, 60)} {words(1, 300)}", words(0, 60), "contained"),
        ("good", "food", None),
        ("c++", "c", None),
        ("What is 1234 plus 5678?", "What is 1234 plus 5679?", None),
        ("thank you", f"{words(0, 50)} thank you", None),
        (f"{words(0, 10)} {words(1, 10)}", f"{words(0, 10)} {words(2, 10)}", None),
    ],
)
def test_what_each_detector_matches(test, train, detector):
    result = audit([words(9, 8), train], [test, words(8, 8)])
    assert result.matches.select("test", "train", "detector").rows() == ([("0", "1", detector)] if detector else [])


def test_texts_without_a_word_match_nothing_and_are_counted():
    result = audit(["", "?!", None, "a text"], ["...", "", "a text"])
    assert (result.train_leaked.tolist(), result.test_leaked.tolist()) == ([0, 0, 0, 1], [0, 0, 1])
    assert "with no word in their text were not compared: 3." in str(result)


def test_a_shared_instruction_is_no_leak_and_hides_none():
    def prompts(questions):
        return [f"{words(0, 40)}: {question}" for question in questions]

    questions = [words(seed, 2 if seed % 2 else 12) for seed in range(1, 81)]
    train = [*prompts(questions[40:]), f"{words(100, 50)} {prompts(questions)[1]}", prompts(questions)[2]]
    assert audit(train, prompts(questions[:40])).matches.select("test_row", "train_row").rows() == [(1, 40), (2, 41)]


@pytest.mark.parametrize("seed", range(4))
def test_the_edit_search_finds_exactly_the_pairs_that_comparing_all_would(seed):
    random = np.random.default_rng(seed)
    letters = list("abcde" if seed % 2 else "abcdefghijklmnopqrstuvwxyzéж")

    def mistyped(text):
        text = list(text)
        for _ in range(random.integers(13)):
            at, new = random.integers(len(text)), random.choice(letters)
            two = text[at : at + 2]
            text[at : at + 2] = [two[::-1], [new, *two], two[1:] or two, [new, *two[1:]]][random.integers(4)]
        return "".join(text)

    ours = ["".join(random.choice(letters, random.integers(12, 200))) for _ in range(600)]
    theirs = [mistyped(text) for text in ours * 2]
    signed = sign(pl.Series(ours))
    allowed = allowed_edits(signed, pl.Series(np.ones(600)))
    i, j = np.nonzero(cdist(signed.texts.to_list(), theirs, scorer=OSA.distance) <= allowed[:, None])
    found = edited_pairs(signed, allowed, pl.Series(theirs))
    assert len(i) > 300
    assert sorted(found.select("row", "other_row").rows()) == sorted(zip(signed.rows[i], j, strict=True))


def test_texts_of_a_small_alphabet_are_ruled_out_without_their_edit_distance(monkeypatch):
    ours, theirs = (
        pl.Series([*map("".join, side)]) for side in np.random.default_rng(0).choice(list("abcdefghij"), (2, 300, 150))
    )
    signed, verified = sign(ours), []
    monkeypatch.setattr(edited, "cpdist", lambda a, b, **options: verified.extend(a) or cpdist(a, b, **options))
    assert len(edited_pairs(signed, allowed_edits(signed, pl.Series(np.ones(300))), pl.concat([theirs, ours[:1]]))) == 1
    assert 1 <= len(verified) < 300**2 / 100


def test_batches_change_nothing(monkeypatch):
    test = [words(seed, 10) for seed in range(20)]
    train = [text + ending for ending in ("", "s", f" {words(99, 30)}", "s", "") for text in test[:10]]
    whole = audit(train, test).matches
    monkeypatch.setattr(search, "BYTES_IN_BATCH", 700)
    assert audit(train, test).matches.equals(whole)
    assert sorted(whole["train_row"]) == list(range(50))
