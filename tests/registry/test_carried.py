"""Which changes end the label that finished results carry over an upgrade."""

import pytest
import yaml

from controlarm.provenance.atomic import write_text
from controlarm.provenance.hashes import sha256_json
from controlarm.registry.carried import carry_results, read_carried
from controlarm.registry.lock import read_registration
from tests.sites import new_site

STAGES = {
    "analyse": {"params": {"conf/a.yaml": {"margin": 1}}, "outs": [{"path": "metrics/summary.json"}]},
    "review": {"params": {"conf/a.yaml": {"ratings": "few"}, "conf/review.yaml": {"decided": 0}}},
}
FILES = {
    **dict.fromkeys(["dvc.yaml", "dvc.lock"], yaml.safe_dump({"stages": STAGES})),
    "conf/a.yaml": "{margin: 1, ratings: few}",
    "conf/review.yaml": "decided: 0",
    "metrics/summary.json": '{"status": "ok"}',
    "helpers.py": "WIDTH = 8",
}


@pytest.mark.parametrize(
    ("path", "text", "stays"),
    [
        ("conf/a.yaml", "{margin: 1, ratings: many}  # they came back", True),
        ("conf/review.yaml", "decided: 9", True),
        ("methods/other.py", "", True),
        ("conf/a.yaml", "{margin: 2, ratings: few}", False),
        ("conf/a.yaml", "{margin: 1, ratings: few, methods: [other]}", False),
        ("helpers.py", "WIDTH = 9", False),
        ("methods/paper.py", "", False),
    ],
)
def test_the_label_ends_with_a_change_to_what_the_summary_rests_on(tmp_path, path, text, stays):
    site = new_site(tmp_path / "study")
    site.register(site.data(), methods={"paper": {"code": {"helpers.py": "its hash"}}})
    plan = read_registration(site.root / "registration").latest["plan"]
    for name, content in (FILES | {"plots/report.html": sha256_json(plan)}).items():
        write_text(site.root / name, content)
    assert carry_results(site.root)
    write_text(site.root / path, text)
    assert bool(read_carried(site.root)) == stays
