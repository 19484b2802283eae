"""Run a stage: `python -m stages STAGE`, or from a further study's folder `python ../../stages STUDY.STAGE`."""

import signal
import sys
from pathlib import Path

# Some libraries turn Ctrl-C during their import into a traceback, so it waits until the stage has been imported.
interrupts: list[int] = []
usual_handler = signal.signal(signal.SIGINT, lambda number, _: interrupts.append(number))

if not __package__:  # run by its path
    sys.path[0] = str(Path(__file__).resolve().parents[1])
import stages  # noqa: E402, F401
from controlarm.cli.plain_errors import PlainErrors  # noqa: E402
from controlarm.imports import load  # noqa: E402
from controlarm.provenance.status import failure_voids_summary  # noqa: E402

study, _, stage = sys.argv.pop(1).rpartition(".")


def run() -> None:
    main = load(f"studies.{study}.stages.{stage}:main" if study else f"stages.{stage}:main")
    signal.signal(signal.SIGINT, usual_handler)
    if interrupts:
        signal.raise_signal(signal.SIGINT)
    main()


with failure_voids_summary(stage):
    PlainErrors(stage, callback=run).main([])
