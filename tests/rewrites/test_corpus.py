import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from controlarm.errors import UserError
from controlarm.rewrites.placeholders import protect, protect_output, restore, unquoted
from controlarm.studies.rewrites.corpus.authors import author_keys
from controlarm.studies.rewrites.corpus.prepare import prepare
from controlarm.studies.rewrites.corpus.read import read_pairs
from controlarm.studies.rewrites.corpus.source import Columns
from controlarm.studies.rewrites.corpus.validation import validate
from tests.rewrites.pairs import pairs_of

SPANS = {
    "CIT": [
        "[3]",
        "[3, 4\u20139]",
        "(Lu et al., 2018)",
        "(Alberts & Miake-Lye, 1992; van der Berg and Roy 2013a)",
        "Lopes et al. (2021)",
        "Mbeki (1998)",
        "Mbeki and de Vries (1998b)",
        "Mbeki, Roy, and Lu (1998)",
        "(Mbeki et\nal.,\n1998)",
        "[2, 7]",
        r"\citep[p. 3]{a,b}",
    ],
    "EQ": ["$x$", r"$k = \frac{1}{2}$", "$$a + b$$", r"\(x\)", r"\begin{align*}a\end{align*}"],
    "URL": ["https://example.org/a_(b)?c=1", "www.example.org", "doi:10.1000/182"],
    "TAG": ["[[CIT1]]", "[[REF_2]]"],
}


@pytest.mark.parametrize(("kind", "span"), [(kind, span) for kind, spans in SPANS.items() for span in spans])
def test_each_span_becomes_one_placeholder(kind, span):
    spans = {}
    assert protect(f"As in {span}, and {span}.", spans) == f"As in [[{kind}1]], and [[{kind}1]]."
    assert spans == {f"[[{kind}1]]": span}


@pytest.mark.parametrize(
    "text",
    [
        *("from $21 billion to $30", "$5-$10", "the war (1861)", "(May 2004)", "in [0, 1]", "US$4 (US$5)"),
        *("Grades lie in [2, 7].", "the range [2, 7]", "k \u2208 [2,7]", "a 95% CI of [12, 19]"),
    ],
)
def test_prices_dates_and_intervals_stay(text):
    assert protect(text, {}) == text


@given(st.lists(st.sampled_from([*"[]$() a1", "CIT1", "[[", "]]", *sum(SPANS.values(), [])]), max_size=12).map("".join))  # noqa: RUF017
def test_placeholders_are_reversible(text):
    spans = {"[[CIT1]]": "[77]"}
    assert restore(protect(text, spans), spans) == text


def test_a_systems_input_does_not_depend_on_the_original():
    pair = pairs_of([{"original": "A [1] b [2] c [3].", "rewrite": "B [2], then a [1]."}]).row(0, named=True)
    assert (pair["rewrite"], pair["original"]) == ("B [[CIT1]], then a [[CIT2]].", "A [[CIT2]] b [[CIT1]] c [[CIT3]].")
    assert protect_output("[[CIT1]] [1] [9]", json.loads(pair["spans"])) == "[[CIT1]] [[CIT2]] [[CIT4]]"


@pytest.mark.parametrize(
    "cell",
    [
        "Kim Lee; Zoë Roy",
        "Lee, Kim and ROY, Zoe",
        "Zoe Roy, Kim Lee, et al.",
        "['Kim Lee', 'Zoe Roy']",
        "Lee, Kim, Jr.|Roy, Zoë",
        "Lee, Kim, Roy, Zoe",
    ],
)
def test_lists_of_authors_as_people_write_them(cell):
    assert {"kim lee", "roy zoe"} <= set(keys_of(cell)) and "kim" not in keys_of(cell)


def keys_of(cell, *others):
    return author_keys([cell, *others])[cell]


def test_initials_particles_ids_and_nobody():
    assert keys_of("K. Lee; X Wu") == ["k lee", "wu x"]
    assert set(keys_of("Lee, K., Roy, A. B., & Wu, X.")) >= {"a b roy", "k lee", "wu x"}
    assert keys_of("Anna van Dijk")[0] in keys_of("van Dijk, Anna")
    assert "smith" in keys_of("Smith, Jones", "Smith")
    assert keys_of("a1, a2") == ["a1", "a2"]
    assert keys_of("Anonymous") == keys_of("N/A") == []


@pytest.mark.parametrize(
    ("cells", "linked"),
    [
        (["K. Lee", "Kim Lee"], True),
        (["Lee, K.", "Lee, Kim"], True),
        (["Lee KJ", "Kim Lee"], True),
        (["K.-J. Lee", "K. Lee"], True),
        (["K. Lee", "LEE Kim"], True),
        (["Kim J. Lee", "Lee, Kim Jin"], True),
        (["A. van Dijk", "van Dijk, Anna Maria"], True),
        (["É. Roy; Ann Wu", "Zoe Berg, Emile Roy"], True),
        (["Lee", "Kim Lee"], True),
        (["Lee, Roy", "R. Lee"], True),
        (["Lee, Roy", "Lee, Wu"], True),
        (["Lee, Roy", "Roy, Wu"], True),
        (["Lee, Roy", "Wu, Roy", "Berg, Cho and Diaz"], True),
        (["Lee, Roy", "Zoe Roy", "Berg, Cho, Diaz"], True),
        (["Kim Lee", "Karl Lee"], False),
        (["K. Lee", "Ann Lee"], False),
        (["K. Lee", "Kim Li"], False),
        (["Lee, Kim", "Roy, Kim"], False),
        (["Lee, Kim", "Lee, Ann", "Wu, Bo; Cho, Jin"], False),
        (["Zoe Roy, Kim Lee", "K. Roy"], False),
        (["author-1-2", "author-1-3-2"], False),
    ],
)
def test_two_cells_are_linked_if_they_may_name_one_person(cells, linked):
    first, second, *_ = map(author_keys(cells).get, cells)
    assert bool(set(first) & set(second)) == linked


def test_a_copy_of_a_pair_that_came_with_placeholders_keeps_them():
    pair = pairs_of([{"rewrite": "See [[CIT1]] and [[EQ1]]."}]).row(0, named=True)
    assert protect_output("See [[CIT1]] and [[EQ1]].", json.loads(pair["spans"])) == pair["rewrite"]


def test_long_variants_and_section_titles_are_never_labels():
    pairs = pairs_of(
        [{"variant": "Reword this secret text for us", "role": "3.0 Our trial"}, {"variant": "A", "role": "Methods"}]
    )
    assert pairs.sort("document").select("variant", "role").rows() == [("prompt-1", "other"), ("A", "Methods")]


def test_each_fault_is_quarantined_with_its_reason(protocol):
    text = "The cells grew quickly in the warm broth [3]."
    faults = {
        "the rewrite equals the original": {"rewrite": text.replace(" ", "  ")},
        "chat filler or a refusal": {"rewrite": f"Sure! {text}"},
        "the rewrite is much shorter or longer": {"rewrite": "Grew [3]."},
        "a citation, equation or link differs": {"rewrite": text.replace("3", "4")},
        "a text has no words": {"rewrite": None},
        "a text is too long": {"rewrite": "word " * 5000},
        "no document": {"document": None},
        "a repeated row": {"document": "d"},
        "the passage has several originals": {"document": "e", "passage": "1"},
    }
    rows = [{"document": "d"}, {"document": "e", "passage": "1", "original": "Another text.", "rewrite": "Other text."}]
    pairs = pairs_of([{"original": text, "rewrite": f"Here {text}"} | row for row in [*rows, *faults.values()]])
    valid, quarantined = validate(pairs, protocol.validation)
    assert valid["document"].to_list() == ["d"]
    assert sorted(quarantined["reason"]) == sorted([*faults, "the passage has several originals"])


def test_prompts_map_to_variants_and_long_ones_are_never_labels():
    rows = [
        {"prompt": prompt}
        for prompt in ("Polish", "Make it [much] shorter", "rewrite", "Say it all again in other words")
    ]
    pairs = pairs_of([*rows, {"prompt": "polish", "variant": "Z"}], {"polish": "A", "*[much]*": "B"})
    assert pairs.sort("document")["variant"].to_list() == ["A", "B", "rewrite", "prompt-1", "Z"]


def test_a_table_in_any_order_and_spelling_gives_the_same_pairs(tmp_path):
    (tmp_path / "a.csv").write_text(
        "doc_id,original,rewrite,year,discipline\n1,café a,b,2001,Physics\n2,c,d,,physics\n", "utf-8"
    )
    rows = "d;c;2;n.d.;physics\r\nb;cafe\u0301 a;1;2001-03-04;Physics\r\n"
    (tmp_path / "b.csv").write_text("Rewrite;Original;Document;Year;Discipline\r\n" + rows, "utf-8-sig")
    first, second = (prepare(read_pairs([tmp_path / name]), {}) for name in ("a.csv", "b.csv"))
    assert first.equals(second) and set(first["discipline"]) == {"Physics"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("original,rewrite\na,b", "no column named doc_id"),
        ("doc_id,original,rewrite\n", "no pairs"),
        ("doc_id,original,rewrite,year\n1,a,b,98", "'98' as a year"),
        ("doc_id,original,rewrite,year\n1,a,b,1998\n1,c,d,1999", "more than one year"),
        ("doc_id,original,rewrite,pair_id\n1,a,b,x\n1,c,d,x", "share the pair_id 'x'"),
    ],
)
def test_an_unusable_table_is_refused(tmp_path, content, message):
    (tmp_path / "pairs.csv").write_text(content)
    with pytest.raises(UserError, match=message):
        prepare(read_pairs([tmp_path / "pairs.csv"]), {})


@pytest.mark.parametrize("suffix", ["ndjson", "parquet"])
def test_authors_may_be_a_list(tmp_path, suffix):
    table = pl.DataFrame(
        {"doc_id": ["a", "b"], "original": "x", "rewrite": "y", "authors": [["Lee, Kim", "Ann Roy"], []]}
    )
    getattr(table, f"write_{suffix}")(tmp_path / f"pairs.{suffix}")
    pairs = prepare(read_pairs([tmp_path / f"pairs.{suffix}"]), {}).sort("document")
    assert pairs["authors"].to_list() == [["ann roy", "kim lee"], []]


def test_the_real_pairs(real_data, protocol):
    valid, quarantined = validate(
        prepare(read_pairs(sorted(real_data.glob("rewrites/*.jsonl"))), {}), protocol.validation
    )
    assert (valid.height + quarantined.height, pl.concat([valid["passage"], quarantined["passage"]]).n_unique()) == (
        2508,
        343,
    )
    assert quarantined.filter(reason="the rewrite equals the original").height >= 3
    assert not valid["rewrite"].str.contains("^(Certainly|Sure)[!,]").any()


@pytest.mark.parametrize("spellings", [("101", "101.0"), ("0101", "101"), ("PMC1", "pmc1")])
def test_a_document_that_two_files_spell_differently_is_one(tmp_path, spellings):
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for file, spelling in zip(files, spellings, strict=True):
        file.write_text(f"doc_id,original,rewrite\n{spelling},One.,Two.\n{file.stem},Three.,Four.\n")
    assert read_pairs(files)["document"].to_list() == [spellings[0], "a", spellings[0], "b"]


@pytest.mark.parametrize(
    ("original", "rewrite", "same"),
    [
        ("Ice creeps slowly (Mbeki et al.,\n1998).", "Ice flows slowly (Mbeki et al., 1998).", True),
        ("Ice creeps slowly (Mbeki & Roy, 1998).", "As Mbeki and Roy (1998) say, ice creeps.", True),
        ("Ice creeps (Mbeki, 1998; Roy, 2001).", "Mbeki (1998) and Roy (2001) saw ice creep.", True),
        ("Ice creeps slowly [3-5].", "Ice flows slowly [3], [4, 5].", True),
        ("All grades lie in [2, 7].", "All grades lie between 2 and 7.", True),
        ("Mbeki (1998) saw ice creep.", "Moyo (1998) saw ice creep.", False),
        ("Ice creeps slowly (Mbeki, 1998).", "Ice creeps slowly (Mbeki, 1999).", False),
    ],
)
def test_a_citation_may_change_its_form_and_both_texts_get_their_own_back(protocol, original, rewrite, same):
    pairs = pairs_of([{"original": original, "rewrite": rewrite}])
    assert validate(pairs, protocol.validation)[0].height == same
    spans = json.loads(pairs["spans"][0])
    assert restore(pairs["original"][0], spans, original=True) == original
    assert restore(pairs["rewrite"][0], spans) == rewrite


def test_a_citation_in_another_form_keeps_its_placeholder():
    spans = {}
    assert protect("Roy et al. (2001) agree.", spans) == "[[CIT1]] agree."
    assert protect("It holds (Roy et al., 2001).", spans) == "It holds [[CIT1]]."


CHATTY = [
    "Revised: {}",
    "**Polished paragraph:** {}",
    "Rewritten text\n{}",
    "Please find the polished version below:\n\n{}",
    "Below is a tighter draft. {}",
    "Thanks for sharing this! {}",
    "Answer: Here's a clearer version of it: {}",
    "{} This version keeps the meaning.",
    "{} Would you like me to shorten it?",
]
PLAIN = ["Revised estimates agree. {}", "Great apes differ. {}", "{} A revised version appeared in 1862.", "Here, {}"]


@pytest.mark.parametrize("frame", CHATTY + PLAIN)
def test_chat_filler_is_told_from_prose(protocol, frame):
    text = "The lichen spread over the northern wall within a decade of its building."
    valid, _ = validate(pairs_of([{"original": text, "rewrite": frame.format(text)}]), protocol.validation)
    assert valid.height == (frame in PLAIN)


def test_quotation_marks_around_a_whole_rewrite_go():
    assert pairs_of([{"rewrite": '"It is \u201cso\u201d."'}])["rewrite"][0] == "It is \u201cso\u201d."
    assert unquoted('"It is "so", we say."', "It is so.") == 'It is "so", we say.'
    assert unquoted('"Help" outsold "Rain"', "Help sold more.") == '"Help" outsold "Rain"'
    assert unquoted('"Go now."', '"Leave."') == '"Go now."'


def test_distinct_long_prompts_are_distinct_variants_and_keep_their_ids():
    rows = [{"prompt": f"{verb} this passage for a lay reader"} for verb in ("Shorten", "Expand", "expand")]
    pairs = pairs_of(rows).sort("document")
    assert pairs["variant"].to_list() == ["prompt-2", "prompt-1", "prompt-1"]
    assert pairs["pair_id"].equals(pairs_of(rows, {"*": "other"}).sort("document")["pair_id"])


def test_a_wide_table_with_its_own_names_equals_the_long_one(tmp_path):
    (tmp_path / "wide.csv").write_text("ID,Human,short,long,published\n1,a,b,c,2001\n2,d,,e,2002\n")
    (tmp_path / "long.csv").write_text(
        "doc_id,original,rewrite,prompt,year\n1,a,b,short,2001\n1,a,c,long,2001\n2,d,e,long,2002\n"
    )
    columns = Columns(original="human", rewrite=["short", "long"], doc_id="id", year="published")
    assert read_pairs([tmp_path / "wide.csv"], columns).equals(read_pairs([tmp_path / "long.csv"]))
    by_text = read_pairs([tmp_path / "wide.csv"], Columns(original="human", rewrite=["long"], doc_id="human"))
    assert by_text["document"].n_unique() == 2 and "a" not in by_text["document"]
    with pytest.raises(UserError, match="--original"):
        read_pairs([tmp_path / "wide.csv"])
