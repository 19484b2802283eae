"""The leakage study, driven as a user drives it."""

import polars as pl
import pytest

from tests.study import new_study

pytestmark = pytest.mark.slow
HERE = "studies/leakage"
PROFILE = f"{HERE}/conf/profile/confirmatory.yaml"


def test_a_registered_study_of_real_texts_with_a_probe_and_imported_scores(tmp_path, real_data):
    rows = pl.read_parquet(real_data / "text-leaks/ade.parquet").sample(fraction=1, shuffle=True, seed=0)
    rows = rows.filter(pl.col("text").hash() % 6 == 0).select("text", "label")  # copies of a text stay together
    train, test = tmp_path / "train.csv", tmp_path / "test.csv"
    rows[800:].write_csv(train)
    rows[:800].write_csv(test)
    study = new_study(tmp_path / "study", further_studies=False)

    def run(*command, **options):
        return study.run(*command, folder=HERE, **options)

    assert "2 labels" in study.run("controlarm", "leakage", "add", "ade", train, test)
    imported = {"imported": {"metric": "hits", "higher_is_better": True}}
    study.set(PROFILE, masks=19, methods=["probe", "imported"], method_settings=imported)
    assert "controlarm lock" in run("controlarm", "leakage", "export", tmp_path / "out", ok=False)
    assert not (tmp_path / "out").exists()
    assert "exploratory" not in run("controlarm", "lock", "--accept-margin", "0.01", "--reason", "one point")

    # Elsewhere, a model that knows a text only if it was trained on it.
    run("controlarm", "leakage", "export", tmp_path / "out")
    texts, scores = [pl.read_csv(path)["text"] for path in (train, test)], []
    for fit, _, mask in pl.read_csv(tmp_path / "out/schedule.csv").rows():
        known = texts[0].gather([*map(int, (tmp_path / "out" / mask).read_text().split())])
        scores.append((fit, texts[1].is_in(known.implode()).mean()))
    pl.DataFrame(scores, ["fit", "score"], orient="row").write_csv(tmp_path / "scores.csv")
    run("controlarm", "leakage", "import", tmp_path / "scores.csv")

    run("dvc", "repro")
    summary = study.json(f"{HERE}/metrics/summary.json")
    assert [summary[key] for key in ("status", "evidence", "fits_ok")] == ["ok", "confirmatory", 42]
    assert summary["loss"]["direction"] == "worse"
    effects = pl.read_csv(study.root / HERE / "metrics/tables/effects.csv")
    on = dict(effects.filter(method="probe").select("test_items", "estimate").rows())
    assert on["leaked"] > 0.2 > on["clean"]
    random_mean = sum(score for _, score in scores[2:]) / 19
    assert effects.filter(method="imported")["estimate"].to_list() == pytest.approx([random_mean])
    page = (study.root / HERE / "plots/report.html").read_text("utf-8")
    assert "computed elsewhere" in page and rows["text"][0] not in page
    assert "schedule.json: has the outcomes" in run("controlarm", "verify")

    with train.open("a") as file:
        file.write("one more row,0\n")
    assert "controlarm leakage add ade TRAIN TEST --replace" in run("dvc", "repro", ok=False)
