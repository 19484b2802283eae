"""Run a stage from a further study's folder: `python ../../stages STUDY.STAGE`, or a shared one by its bare name."""

import runpy
import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1])
import stages  # noqa: E402, F401
from controlarm.cli.command import PlainErrors  # noqa: E402

study, _, stage = sys.argv.pop(1).rpartition(".")
module = f"studies.{study}.stages.{stage}" if study else f"stages.{stage}"
# A missing extra, or Ctrl-C, can come while the stage is still importing.
PlainErrors(stage, callback=lambda: runpy.run_module(module, run_name="__main__")).main([])
