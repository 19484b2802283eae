from types import SimpleNamespace

from controlarm import progress as module


def lines_of(monkeypatch, capsys, times, total):
    monkeypatch.setenv("TTY_COMPATIBLE", "0")
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=iter([0, *times]).__next__))
    with module.progress("fits", total) as advance:
        for _ in times:
            advance(1)
    return capsys.readouterr().err.splitlines()


def test_a_slow_start_does_not_lengthen_the_estimate(monkeypatch, capsys):
    lines = lines_of(monkeypatch, capsys, range(15, 31), 100)
    assert lines == ["fits: 1 of 100 done", "fits: 11 of 100 done"]
    assert lines_of(monkeypatch, capsys, range(15, 36), 100)[-1] == "fits: 21 of 100 done, 0:01:19 left"


def test_workers_that_finish_together_do_not_shorten_it(monkeypatch, capsys):
    lines = lines_of(monkeypatch, capsys, [60, 65, 70, 72, 120], 16)
    assert lines == ["fits: 1 of 16 done", "fits: 3 of 16 done", "fits: 5 of 16 done, 0:02:45 left"]
