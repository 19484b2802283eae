import pytest
from hypothesis import given
from hypothesis import strategies as st

from controlarm.rewrites.facts.changes import changed_facts
from controlarm.rewrites.metrics import meaning
from controlarm.rewrites.metrics.score import score_pairs


@pytest.mark.parametrize(
    ("original", "output", "change"),
    [
        ("Each got 20 ml of saline.", "Each got 20 l of saline.", "quantity: 20 ml -> 20 l"),
        ("It costs $4 million.", "It costs $4 billion.", "quantity: 4 million -> 4 billion"),
        ("The dose is 2 mg/kg.", "The dose is 2 mg/g.", "quantity: 2 mg/kg -> 2 mg/g"),
        ("It has 10k users.", "It has 10M users.", "quantity: 10k -> 10M"),
        ("It has 10K users.", "It has 10 users.", "quantity: 10K -> 10"),
        ("It costs $5m.", "It costs $5bn.", "quantity: 5m -> 5bn"),
        ("It has 7B weights.", "It has 7 million weights.", "quantity: 7B -> 7 million"),
        ("It is 5 m long.", "It is 5 million long.", "quantity: 5 m -> 5 million"),
        ("We saw hundreds of owls.", "We saw thousands of owls.", "quantity: hundreds -> thousands"),
        ("The dose is 5 mg/kg.", "The dose is 5 mg.", "quantity: 5 mg/kg -> 5 mg"),
        ("The dose is 5 mg.", "The dose is 5 mg/m2.", "quantity: 5 mg -> 5 mg/m2"),
        ("Give 5 mg/kg/day for 3 days.", "Give 5 mg/kg for 3 days.", "quantity: 5 mg/kg/day -> 5 mg/kg"),
        ("The dose is 5 mg/day.", "The dose is 5 mg weekly.", "quantity: 5 mg/day -> 5 mg"),
        ("It went at 60 mph.", "It went at 60 km/h.", "quantity: 60 mph -> 60 km/h"),
        ("It went at 60 knots.", "It went at 60 kph.", "quantity: 60 knots -> 60 kph"),
        ("We saw twenty-one owls.", "We saw twenty owls.", "quantity: twenty-one -> twenty"),
        ("It is the first trial here.", "It is the second trial here.", "quantity: first -> second"),
        ("It fell by 8%.", "It fell by 8.", "quantity: 8% -> 8"),
        ("It lasts up to 9 days.", "It lasts 9 days.", "bound: up to 9 days -> 9 days"),
        ("It had p < 0.05.", "It had p > 0.05.", "bound: < 0.05 -> > 0.05"),
        ("Pay went from 30 to 45.", "Pay went from 45 to 30.", "order: 30 ... 45 -> 45 ... 30"),
        ("We had 3 cats and 8 dogs.", "We had 8 cats and 3 dogs.", "order: 3 ... 8 -> 8 ... 3"),
        (
            "In the end Ayr beat Troon easily.",
            "In the end Troon beat Ayr easily.",
            "order: Ayr ... Troon -> Troon ... Ayr",
        ),
        ("We tuned GPT-3 on it.", "We tuned GPT-4 on it.", "name: GPT-3 -> GPT-4"),
        ("They sailed to Austria.", "They sailed to Australia.", "name: Austria -> Australia"),
        ("It holds [[CIT1]].", "It holds.", "reference: [[CIT1]] -> (none)"),
        ("The drug didn't help.", "The drug helped.", "negation: didn't help -> drug helped"),
        ("The route is safe.", "The route is unsafe.", "negation: is safe -> unsafe"),
        ("Rain increased the yield.", "Rain reduced the yield.", "opposite: increased -> reduced"),
    ],
)
def test_each_kind_of_change_is_listed(original, output, change):
    assert score_pairs([output], [original])["facts_changed", "changes"].row(0) == (1, [change])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("We saw two hundred and five owls.", "We saw 205 owls."),
        ("It has 7B weights.", "It has 7 billion weights."),
        ("It has 10k users.", "It has 10,000 users."),
        ("It has 2-3M users.", "It has 2 million to 3 million users."),
        ("It grew from 500 to 2k users.", "It grew from 500 users to 2,000."),
        ("It costs $1.5m.", "It costs 1.5 million dollars."),
        ("It has 5m users.", "It has five million users."),
        ("It is 5m long.", "It is 5 metres long."),
        ("We used 0.5M salt.", "We used 500 mM salt."),
        ("It melts at 300K.", "It melts at 300 kelvin."),
        ("It is in Figure 2B.", "It is in panel B of Figure 2."),
        ("We saw thousands of owls.", "We saw many owls."),
        ("The dose is 5 mg/kg/day.", "The daily dose is 5 mg for each kilogram."),
        ("The dose is 5 mg/m².", "The dose is 5 mg per square metre."),
        ("It holds 5 mg/ml.", "It holds 5 g/l."),
        ("It went at 60 mph.", "It went at 60 miles an hour."),
        ("It went at 60 kph.", "It went at 60 km/h."),
        ("It pays $9 per year.", "It pays $9 per annum."),
        ("It weighs 1.5 kg.", "It weighs 1,500 grams."),
        ("About half of them left.", "Roughly 50% of them left."),
        ("It took 2-3 million years.", "It took 2 million to 3 million years."),
        ("It took 90 minutes.", "It took one and a half hours."),
        ("It is taller than 9 m.", "It is over 9 m tall."),
        ("At least 9 men came.", "9 men or more came."),
        ("It is made in France and Spain.", "It is French and Spanish."),
        ("At least 9 came.", "Nine or more came."),
        ("Pay went from 30 to 45.", "Pay went to 45 from 30."),
        ("We had 3 cats and 8 dogs.", "We had 8 dogs and 3 cats."),
        ("In the end Ayr beat Troon.", "In the end Troon was beaten by Ayr."),
        ("It was sold in the United States.", "It was sold in the U.S."),
        ("We met Charles Darwin in Italy.", "We met Darwin on Italian soil."),
        ("The route is not safe.", "The route is unsafe."),
        ("It did not converge.", "It failed to converge."),
        ("It is cheap and quick.", "It is not only cheap but also quick."),
        ("This is a reason.", "This is one of the reasons."),
    ],
)
def test_a_rewording_changes_nothing(first, second):
    assert changed_facts(first, second) == changed_facts(second, first) == []


PIECES = (
    "one two hundred and half a third of 5 1e999 0 % mg / per - . , not non up to more Oslo US un safe rose fell $ ° 's"
)
TEXTS = st.lists(
    st.sampled_from([*PIECES.split(), "k", "M", "square", "m", "mph", "[[EQ1]]", "²", "٣", "İ"]), max_size=12
).map(" ".join)


@given(TEXTS, TEXTS)
def test_any_two_texts_can_be_compared_and_spacing_changes_no_quantity(first, second):
    assert all(change.original or change.output for change in changed_facts(first, second))
    assert not [change for change in changed_facts(f" {first}\n", first) if change.kind != "negation"]


def test_an_answer_is_computed_once(tmp_path):
    asked = []

    def judge(_, pairs):
        asked.extend(pairs)
        return [len(first) for first, _ in pairs]

    for pairs in [("a", "b")], [("a", "b"), ("cc", "b")]:
        found = meaning._remembered(judge, meaning.ENTAILMENT, pairs, tmp_path)
    assert asked == pairs and list(found.values()) == [1, 2]


@pytest.mark.slow
def test_entailment_has_two_directions_and_bertscore_equals_its_authors():
    original = "The heron caught a fish. Then it flew home."
    outputs = [original, "The heron caught a fish.", "The heron dropped a fish. Then it flew home.", ""]
    judges = meaning.Judges(bertscore=meaning.BERTSCORE.model_copy(update={"precision": "float32"}))
    found = meaning.meaning_scores([*outputs, "鹭"], [original] * 4 + ["苍鹭捕鱼"], judges)
    assert found["entailed_by_original"][:4].to_numpy() == pytest.approx([1, 1, 0.6, 0], abs=0.25)
    assert found["entails_original"][1] < 0.7 and found.row(4) == (None,) * 4
    assert (found["weakest_entailment"][:4] < meaning.UNSUPPORTED).to_list() == [False, True, True, True]
    assert found["bertscore"][:4].to_numpy() == pytest.approx([1, 0.97397, 0.99164, 0], abs=1e-4)  # bert-score 0.3.13
