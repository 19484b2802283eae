from controlarm.fits.run import _without_folders
from controlarm.jobs.job import Outcome
from tests.tasks import paper_task

ALIGNER = {"clusters": 2, "restarts": 1, "batch_size": 50, "iterations": 1, "solvers": "fast"}


def test_an_outcome_is_the_same_under_settings_that_change_no_batch():
    def id_with(seed=0, **changes):
        return paper_task(range(20), range(10), seed, **ALIGNER | changes).outcome_id("abcd")

    assert id_with() == id_with(batch_size=20) == id_with(solvers="published")
    assert len({id_with(), id_with(batch_size=19), id_with(seed=1), id_with(iterations=2)}) == 4


def test_errors_and_logs_do_not_say_where_the_site_keeps_its_files():
    log = 'File "/home/a b/mon étude/src/controlarm/align/polar.py", line 3\nx / y'
    outcome = _without_folders(Outcome("n", "k", None, "cannot open /scratch/alice/data/rows.npy", log, False, {}))
    assert (outcome.error, outcome.log) == ("cannot open data/rows.npy", 'File "align/polar.py", line 3\nx / y')
