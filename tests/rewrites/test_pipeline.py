"""The study as a user drives it."""

import shutil

import polars as pl
import pytest

from controlarm.studies.rewrites.systems.runs import load_runs
from tests.study import Study, new_study

pytestmark = pytest.mark.slow
LOCK = "controlarm", "lock", "--accept-margin", "0.01", "--reason", "One number in a hundred"


@pytest.fixture
def rewrites(tmp_path):
    study = Study(new_study(tmp_path / "mon étude [1]", ["rewrites"]).root / "studies/rewrites")
    study.set("conf/source/demo.yaml", demo={"documents": 120})
    study.set("conf/protocol.yaml", analysis={"replicates": 400, "development_replicates": 100})
    return study


def table(study, name):
    return pl.read_csv(study.root / f"metrics/tables/{name}.csv", glob=False)


def test_from_sealed_sets_through_the_lock_to_an_amendment(rewrites, tmp_path):
    rewrites.repro()
    assert set(table(rewrites, "scores")["set"]) == {"val"}
    assert table(rewrites, "rating_agreement")["simulated"].all()
    assert "sealed" in rewrites.run("controlarm", "rewrites", "export", "ratings", tmp_path / "sheets", ok=False)

    rewrites.run("controlarm", "rewrites", "export", "inputs", tmp_path / "outside")
    inputs = pl.read_ndjson(tmp_path / "outside/inputs.jsonl")
    assert "original" not in inputs.columns
    inputs.select("pair_id", output="rewrite").write_csv(tmp_path / "copy.csv")
    rewrites.run("controlarm", "rewrites", "add", "system", "copy", tmp_path / "copy.csv")
    rewrites.run("controlarm", "rewrites", "export", "pilot", tmp_path / "sheets")
    for rater, sheet in enumerate(sorted(tmp_path.glob("sheets/*.csv")), 1):
        pl.read_csv(sheet).with_columns(fluency=rater).write_csv(sheet)
    assert "exists and differs" in rewrites.run(
        "controlarm", "rewrites", "export", "pilot", tmp_path / "sheets", ok=False
    )

    rewrites.run(*LOCK)
    rewrites.repro()
    summary = rewrites.json("metrics/summary.json")
    assert (summary["standing"], summary["evidence"], summary["chosen"]) == ("confirmatory", "synthetic", "B1")
    assert table(rewrites, "hypotheses")["evidence"].to_list() == ["synthetic"] * 8
    assert set(table(rewrites, "scores").filter(system="copy")["p_value"]) == {1}
    published = "".join(path.read_text("utf-8") for path in rewrites.root.glob("[mpr]*/**/*.*"))
    assert not any(text[:40] in published for text in inputs["rewrite"][:50]) and str(tmp_path) not in published

    rewrites.edit("metrics/tables/hypotheses.csv", ",0.0", ",0.1")
    said = rewrites.run("controlarm", "verify", ok=False)
    assert said.count("is not what the stored results") == 1 and "schedule.json: has the outcomes" in said

    rewrites.set("conf/protocol.yaml", analysis={"margin": 0.5})
    assert "controlarm amend" in rewrites.run("dvc", "repro", ok=False)
    assert "controlarm amend" in rewrites.run("python", "../../stages", "rewrites.score", "confirmatory", ok=False)
    rewrites.run("controlarm", "amend", "--reason", "A wider margin")
    rewrites.repro("--single-item", "plan")
    assert rewrites.json("data/plan.json")["standing"] == "exploratory"

    shutil.rmtree(rewrites.root / "registration")
    (rewrites.root / "metrics/schedule.json").unlink()
    rewrites.run(*LOCK[:3], "0.5", *LOCK[4:])
    assert "already existed" in rewrites.json("registration/lock.json")["caveats"][0]


def test_the_real_pairs_run_with_ratings_and_a_corpus(rewrites, real_data, tmp_path):
    rewrites.run("controlarm", "rewrites", "add", "source", "real", real_data / "rewrites")
    rewrites.set("conf/source/real.yaml", variants={"polish": "A", "rewrite": "B", "*": "C"})
    rewrites.set("params.yaml", source="real", encoder="none")
    pl.read_ndjson(real_data / "rewrites/imbd_pubmed.jsonl").select(text="original").write_csv(tmp_path / "pubmed.csv")
    rewrites.run("controlarm", "rewrites", "add", "corpus", "pubmed", tmp_path / "pubmed.csv")
    rewrites.repro("sample")
    rewrites.run("controlarm", "rewrites", "export", "pilot", tmp_path / "sheets")
    for sheet in tmp_path.glob("sheets/*.csv"):
        pl.read_csv(sheet).with_columns(fluency=pl.col("text").str.len_chars() % 5 + 1).write_csv(sheet)
    assert "60 rated texts" in rewrites.run("controlarm", "rewrites", "add", "ratings", "pilot", tmp_path / "sheets")
    rewrites.repro()
    assert table(rewrites, "rating_agreement").filter(question="fluency").select("alpha", "simulated").rows() == [
        (1, False)
    ]
    assert table(rewrites, "sets").filter(set="held-out period")["unavailable"][0] == "the pairs have no year"
    found = table(rewrites, "contamination").filter(set="test").row(0, named=True)
    assert 0 < found["half_covered"] < found["passages"]
    assert rewrites.json("metrics/summary.json")["evidence"] == "exploratory"


def test_an_overtrained_model_is_caught_and_a_changed_analysis_retrains_nothing(rewrites):
    rewrites.set("params.yaml", experiment="overtrained")
    rewrites.repro()
    assert table(rewrites, "memorisation").filter("flagged")["system"].to_list() == ["M1-overtrained"]
    canaries = table(rewrites, "canaries").row(0, named=True)
    assert canaries["emission_rate"] > 0.5 and canaries["control_rate"] == 0
    manifest = rewrites.json("data/manifests/M1-overtrained-seed-1.json")
    assert manifest["flops_6nd"] == 6 * manifest["parameters"] * manifest["tokens"] and manifest["seconds"] > 0
    rewrites.set("conf/protocol.yaml", analysis={"era_years": 10})
    assert rewrites.repro("plan") == {"plan"}

    rewrites.set("conf/systems.yaml", canaries={"repeats": 1_001})
    assert "canaries.repeats" in rewrites.run("dvc", "repro", ok=False)
    assert rewrites.json("metrics/summary.json") == {"status": "crashed", "stage": "train"}


def test_a_trained_model_beats_b0_on_the_demo(rewrites):
    rewrites.set("params.yaml", experiment="trial")
    rewrites.repro("analyse")
    scores = pl.read_parquet(rewrites.root / "data/findings/analysis/scores.parquet", glob=False)
    (row,) = scores.filter(set="val", system="M2", metric="chrf").rows(named=True)
    assert row["gain_low"] > 0


def test_a_changed_folder_of_a_pretrained_model_makes_another_system(rewrites, tmp_path):
    import tokenizers
    import transformers

    def save_tokeniser(*words):
        vocabulary = {word: at for at, word in enumerate(["<pad>", "</s>", "<unk>", *words])}
        core = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "<unk>"))
        transformers.PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>").save_pretrained(tmp_path / "t5")

    sizes = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2}
    configuration = transformers.T5Config(vocab_size=8, decoder_start_token_id=0, **sizes)
    transformers.T5ForConditionalGeneration(configuration).save_pretrained(tmp_path / "t5")
    save_tokeniser("a", "b")
    rewrites.set("params.yaml", experiment="e3")
    rewrites.set("conf/systems.yaml", pretrained={"name": str(tmp_path / "t5")})
    rewrites.repro("train")
    before = load_runs(rewrites.root)[-1]
    assert before.kind == "prompted" and not rewrites.repro("train")
    save_tokeniser("b", "a")
    assert rewrites.repro("train") == {"train"}
    assert load_runs(rewrites.root)[-1].sha256 != before.sha256
