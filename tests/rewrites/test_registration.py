"""The lock's guards and the stages' dependencies, with the stages called in this process."""

import importlib
import shutil
import string
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
import yaml

from controlarm.errors import UserError
from controlarm.provenance.formats import write_json
from controlarm.provenance.site import memory_folders
from controlarm.registry.lock import amend, lock
from controlarm.studies.rewrites import layout, seen
from controlarm.studies.rewrites.add import add_files
from controlarm.studies.rewrites.attached import attached_pins
from controlarm.studies.rewrites.export import SEALED, export
from controlarm.studies.rewrites.params import load_params
from controlarm.studies.rewrites.plan import load_standing
from controlarm.studies.rewrites.report import _with_evidence
from controlarm.studies.rewrites.review.answers import SCALES
from controlarm.studies.rewrites.splits.split import load_split
from controlarm.studies.rewrites.study import current_plan, outcomes_seen
from controlarm.studies.rewrites.systems.runs import load_runs, write_runs
from controlarm.tables.stored import write_stored_table
from tests.rewrites.pairs import pairs_of, random_text
from tests.study import Study, new_study

pytestmark = pytest.mark.slow


def stages(*commands):
    for name, *arguments in map(str.split, commands):
        importlib.import_module(f"studies.rewrites.stages.{name}").main.callback(*arguments)


def develop(source):
    stages(f"pairs {source}", f"split {source}", f"train {source} baselines quick", "score development")


def confirm():
    stages("plan", "score confirmatory")
    return load_standing()


def register(action):
    return action(layout.REGISTRATION, current_plan(Path()), outcomes_seen(Path()), "A reason")


def add_copy(folder, name):
    export("inputs", folder)
    pl.read_ndjson(folder / "inputs.jsonl").select("pair_id", output="rewrite").write_csv(folder / "outputs.csv")
    add_files("system", name, folder / "outputs.csv", replace=True)


@pytest.fixture
def rewrites(tmp_path, monkeypatch):
    study = Study(new_study(tmp_path / "study", ["rewrites"]).root / "studies/rewrites")
    monkeypatch.chdir(study.root)
    pairs_of([{}] * 60).select("document", "original", "rewrite").write_csv(tmp_path / "pairs.csv")
    add_files("source", "mine", tmp_path / "pairs.csv", replace=False)
    study.set("params.yaml", source="mine", encoder="none")
    develop("mine")
    return study


def test_the_demos_lock_opens_no_other_source(rewrites):
    rewrites.set("params.yaml", source="demo")
    rewrites.set("conf/source/demo.yaml", demo={"documents": 80})
    develop("demo")
    register(lock)
    rewrites.set("params.yaml", source="mine")
    develop("mine")
    assert confirm().standing == "development" and pl.read_parquet(layout.scores_file("confirmatory")).is_empty()
    with pytest.raises(UserError, match="holds the lock of the source demo"):
        register(amend)


def as_a_clone_that_deleted_the_records(rewrites):
    rewrites.commit()
    for folder in *memory_folders(Path(), "originals"), layout.SEEN, layout.REGISTRATION:
        shutil.rmtree(folder)
    rewrites.commit()


def use_other_pairs(rewrites, tmp_path, rows):
    pairs_of(rows).select("document", "original", "rewrite").write_csv(tmp_path / "other.csv")
    add_files("source", "other", tmp_path / "other.csv", replace=False)
    rewrites.set("params.yaml", source="other")
    develop("other")


def test_git_holds_no_hash_of_a_passage_and_yet_a_clone_knows_what_was_scored(rewrites, tmp_path):
    export("inputs", tmp_path / "inputs")
    register(lock)
    assert confirm().standing == "confirmatory"
    earlier, source = load_split(), seen.source_originals()
    as_a_clone_that_deleted_the_records(rewrites)
    history = rewrites.run("git", "log", "--all", "--patch", "--", ".")
    assert source.digest in history and not any(each[:8] in history for each in source.ids)
    assert source.read(seen.noted(layout.DEVELOPMENT)) == (set(seen.original_ids(earlier.pairs("val"))), False)
    rewrites.set("conf/protocol.yaml", split={"seed": 1})
    develop("mine")
    assert "12 originals scored as confirmatory" in register(lock).lock["caveats"][0]
    assert confirm().standing == "exploratory"


@pytest.mark.parametrize(
    ("clone", "shared", "caveat"),
    [(False, True, "already existed"), (True, True, "cannot compare"), (False, False, None)],
)
def test_a_changed_source_is_compared_at_the_site_and_doubted_in_a_clone(rewrites, tmp_path, clone, shared, caveat):
    register(lock)
    confirm()
    as_a_clone_that_deleted_the_records(rewrites) if clone else shutil.rmtree(layout.REGISTRATION)
    use_other_pairs(rewrites, tmp_path, [{} if shared else {"original": random_text([at, 2])} for at in range(61)])
    caveats = register(lock).lock["caveats"]
    assert caveat in caveats[0] if caveat else not caveats


def test_a_record_of_version_1_still_guards_and_loses_its_hashes(rewrites, capsys):
    ids = seen.original_ids(load_split().confirmatory)[:1]
    write_json(layout.SEEN / "confirmatory-old.json", {"format_version": 1, "ids": ids})
    stages("score development")
    assert "git's history" in capsys.readouterr().err
    assert not any(ids[0] in path.read_text() for path in layout.SEEN.iterdir())
    as_a_clone_that_deleted_the_records(rewrites)
    assert "1 of them in this plan" in register(lock).lock["caveats"][0]


def test_scores_of_other_runs_are_not_analysed_and_items_are_exported(rewrites, tmp_path):
    stages("plan", "score confirmatory")
    export("items", tmp_path / "items")
    items = pl.read_csv(tmp_path / "items/items.csv")
    assert items.height == 2 * load_split().sets["val"]["pairs"] and set(items["set"]) == {"val"}
    assert items["changes"].str.starts_with("name: w").all() and (items["output"] == items["rewrite"]).all()
    write_runs([replace(run, sha256=run.sha256[::-1]) for run in load_runs()])
    with pytest.raises(UserError, match="not those of B0"):
        stages("analyse")


def test_the_quarantine_sheet_shows_no_sealed_original(rewrites, tmp_path):
    split = load_split()
    faulty = pl.concat([split.pairs("test")[:1], split.pairs("train")[:1]]).with_columns(reason=pl.lit("faulty"))
    write_stored_table(faulty, layout.QUARANTINE)
    export("quarantine", tmp_path / "before")
    register(lock)
    export("quarantine", tmp_path / "after")
    before, after = (pl.read_csv(tmp_path / name / "quarantine.csv")["original"] for name in ("before", "after"))
    assert before.to_list() == [SEALED, faulty["original"][1]] and after.equals(faulty["original"])


def test_an_outside_system_may_not_have_been_handed_the_test_originals(rewrites, tmp_path):
    export("inputs", tmp_path / "early")
    as_a_clone_that_deleted_the_records(rewrites)
    rewrites.set("conf/protocol.yaml", split={"seed": 1})
    develop("mine")
    add_copy(tmp_path / "late", "copy")
    develop("mine")
    with pytest.raises(UserError, match="exported for training under an earlier split") as refusal:
        register(lock)
    rewrites.set("conf/source/mine.yaml", retrained={"copy": str(refusal.value).split('"')[1]})
    assert any("exported for training" in sentence for sentence in register(lock).lock["outcomes_seen"])


def test_a_system_added_after_scoring_is_exploratory_alone(rewrites, tmp_path):
    register(lock)
    confirm()
    add_copy(tmp_path / "late", "late.v2")
    develop("mine")
    register(amend)
    standing = confirm()
    assert (standing.evidence, standing.exploratory_systems, standing.blind_systems) == (
        "confirmatory",
        ["late.v2"],
        ["B0", "B1"],
    )
    scores = pl.DataFrame({"set": ["test", "test", "val"], "system": ["B1", "late.v2", "B1"]})
    assert _with_evidence("scores", scores, standing)["evidence"].to_list() == [
        "confirmatory",
        "exploratory",
        "exploratory",
    ]


def test_no_stage_reads_an_output_that_it_does_not_depend_on(rewrites, tmp_path):
    """Each stage must give the same bytes with every other output taken away."""
    rewrites.set("params.yaml", experiment="trial")
    rewrites.set("conf/experiment/trial.yaml", budget={"recipe": {"steps": 1, "warmup_steps": 0}})
    rewrites.set("conf/protocol.yaml", analysis={"replicates": 400, "development_replicates": 100})
    text = string.Template(Path("dvc.yaml").read_text()).substitute(load_params().model_dump())
    pipeline, upstream = yaml.safe_load(text)["stages"], {}
    del pipeline["code"], pipeline["record"]
    for name, stage in pipeline.items():
        command = stage["cmd"].partition("rewrites.")[2].replace('"', "")
        outputs = [Path(*([out] if isinstance(out, str) else out)) for out in stage["outs"] + stage.get("metrics", [])]
        direct = [path for path in upstream if any(path.is_relative_to(dependency) for dependency in stage["deps"])]
        allowed = set(direct).union(*(upstream[path] for path in direct))
        if name == "plan":
            register(lock)
        stages(command)
        expected = contents(outputs)
        hidden = {path: path.rename(tmp_path / str(at)) for at, path in enumerate(upstream.keys() - allowed)}
        if hidden:
            for file in expected:
                file.unlink()
            stages(command)
            assert contents(outputs) == expected, name
        for path, place in hidden.items():
            place.rename(path)
        upstream |= dict.fromkeys(outputs, allowed)
    assert Path("metrics/tables/compute.csv") in expected


def contents(outputs):
    return {file: file.read_bytes() for output in outputs for file in (output, *output.rglob("*")) if file.is_file()}


@pytest.mark.parametrize(
    ("kind", "name", "content", "fault"),
    [
        ("corpus", "a.txt", b" \n", "holds no text files"),
        ("corpus", "a.txt", b"\xff\x80", "not UTF-8"),
        ("corpus", "a.csv", b"words\nsome\n", "no column named text"),
        ("ledger", "a.csv", b"cost\n", "holds no costs"),
        ("ratings", "a.csv", b"code,fidelity,fluency,authenticity,factual_safety\nB,,,,\n", "holds no rated texts"),
        ("system", "a.csv", b"pair_id,output\nstrange,text\n", "is in this source"),
    ],
)
def test_a_useless_file_is_not_pinned(rewrites, tmp_path, kind, name, content, fault):
    stages("plan")
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=fault):
        add_files(kind, "it", tmp_path / name, replace=False)
    assert not attached_pins(kind, "mine")


def test_a_sheet_is_checked_before_its_sample_exists(rewrites, tmp_path):
    (tmp_path / "junk.csv").write_text("a,b\n1,2\n")
    with pytest.raises(UserError, match="code"):
        add_files("ratings", "first", tmp_path / "junk.csv", replace=False)
    pl.DataFrame({"code": ["A", "B"]} | {scale: [3, None] for scale in SCALES}).write_csv(tmp_path / "sheet.csv")
    assert "pins 1 rated" in add_files("ratings", "first", tmp_path / "sheet.csv", replace=False)


def test_by_default_a_system_that_only_swaps_in_opposites_fails_on_entailment(rewrites, tmp_path):
    """No rule knows these two verbs. The system also mends a word, so that it is chosen and gains in chrF++."""
    frame = "{} the ointment healed {} goats."
    rows = [
        {"original": frame.format("Afterwards,", 100 + at), "rewrite": frame.format("Then", 100 + at)}
        for at in range(60)
    ]
    rewrites.set(
        "conf/protocol.yaml", split={"jaccard": 1}, analysis={"replicates": 400, "development_replicates": 100}
    )
    rewrites.set("conf/systems.yaml", phrases={"least_documents": 99})
    use_other_pairs(rewrites, tmp_path, rows)
    lies = pl.col("original").str.replace("healed", "killed")
    load_split().items.select("pair_id", output=lies).write_csv(tmp_path / "lies.csv")
    add_files("system", "liar", tmp_path / "lies.csv", replace=False)
    rewrites.set("params.yaml", encoder="auto")
    develop("other")
    register(lock)
    confirm()
    stages("analyse")
    verdicts = pl.read_parquet(layout.FINDINGS / "analysis/hypotheses.parquet")["verdict"][:5]
    assert verdicts.to_list() == ["supported"] * 3 + ["contradicted"] * 2
