from hypothesis import given
from hypothesis import strategies as st

from controlarm.jobs import runner
from controlarm.jobs.execution import Execution
from controlarm.jobs.job import Job, Outcome, Result
from controlarm.jobs.machine import Place
from controlarm.jobs.schedule import Schedule
from controlarm.jobs.slots import SlotLostError

CPU, GPU = {"device": "CPU"}, {"device": "GPU"}


def jobs_of(groups):
    return [Job(str(index), str(index), group, None) for index, group in enumerate(groups)]


def outcome(job, platform, reused=False):
    return Outcome(job.name, job.key, None, None, "", reused, platform)


@given(st.text("abc", min_size=1, max_size=12), st.sets(st.integers(0, 11)), st.sets(st.integers(0, 11)), st.randoms())
def test_a_group_never_mixes_platforms(groups, on_cpu, on_gpu, random):
    def find(job, platform):
        return outcome(job, platform, True) if int(job.key) in (on_cpu if platform == CPU else on_gpu) else None

    schedule = Schedule(jobs_of(groups), find)
    schedule.reuse([CPU, GPU])
    while schedule.unfinished:
        platform = random.choice([CPU, GPU])
        if (index := schedule.take(platform, random.choice("abc"))) is not None:
            schedule.finish(index, outcome(schedule.jobs[index], platform))
    for group in set(groups):
        members = {index for index in range(len(groups)) if groups[index] == group}
        outcomes = [schedule.outcomes[index] for index in members]
        assert len({one.platform["device"] for one in outcomes}) == 1
        assert sum(one.reused for one in outcomes) == max(len(members & on_cpu), len(members & on_gpu))


def test_free_slots_open_groups_and_then_help():
    schedule = Schedule(jobs_of("aaabb"), lambda *_: None)
    assert [schedule.take(CPU, None) for _ in range(6)] == [0, 3, 1, 4, 2, None]


class FakeSlot:
    """Finishes `lasts` jobs, and is then lost."""

    queues = False

    def __init__(self, platform, lasts):
        self.place, self.lasts = Place(None, platform), lasts

    def run(self, function, job):
        self.lasts -= 1
        if self.lasts < 0:
            raise SlotLostError
        return Result({"file": b""})


def run_on(slots, groups, store):
    run = runner._Run("fake:function", jobs_of(groups), store, Execution(), {})
    return run.complete(lambda: [slot for slot in slots if slot.lasts >= 0][:1], "jobs")


def test_a_group_whose_platform_has_gone_starts_afresh(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "SECONDS_TO_WAIT_FOR_A_PLATFORM", 0)
    monkeypatch.setattr(runner, "SECONDS_BETWEEN_LOOKS", 0.01)
    outcomes = run_on([FakeSlot(GPU, 3), FakeSlot(CPU, 9)], "aabb", tmp_path)
    assert [one.platform for one in outcomes] == [GPU, GPU, CPU, CPU]


def test_a_job_that_keeps_losing_workers_fails(tmp_path):
    first, second = run_on([*(FakeSlot(CPU, 0) for _ in range(3)), FakeSlot(CPU, 9)], "aa", tmp_path)
    assert "3 Dask workers were lost" in first.error
    assert second.folder
