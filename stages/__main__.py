"""Run a stage: `python -m stages STAGE`, or from a further study's folder `python ../../stages STUDY.STAGE`."""

import signal
import sys
from contextlib import nullcontext
from pathlib import Path

# Some libraries turn Ctrl-C during their import into a traceback, so it waits until the stage has been imported.
interrupts: list[int] = []
usual_handler = signal.signal(signal.SIGINT, lambda number, _: interrupts.append(number))

if not __package__:  # run by its path
    sys.path[0] = str(Path(__file__).resolve().parents[1])
import stages  # noqa: E402
from controlarm.cli.plain_errors import PlainErrors  # noqa: E402
from controlarm.cli.preflight import untracked_note  # noqa: E402
from controlarm.errors import UserError  # noqa: E402
from controlarm.imports import load  # noqa: E402
from controlarm.registry.running import recorded_stage  # noqa: E402

study, _, stage = sys.argv.pop(1).rpartition(".")


def run() -> None:
    # The last stage completes the run's record itself.
    with nullcontext() if stage == "record" else recorded_stage(stage):
        main = load(f"studies.{study}.stages.{stage}:main" if study else f"stages.{stage}:main")
        signal.signal(signal.SIGINT, usual_handler)
        if interrupts:
            signal.raise_signal(signal.SIGINT)
        try:
            main(standalone_mode=False)
        except UserError as error:
            raise UserError(f"{error}{untracked_note(stages.ROOT)}") from error


PlainErrors(stage, callback=run).main([])
