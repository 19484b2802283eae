"""Run a stage from a further study's folder: `python ../../stages STUDY.STAGE`, or a shared one by its bare name."""

import runpy
import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1])
import stages  # noqa: E402, F401

study, _, stage = sys.argv.pop(1).rpartition(".")
runpy.run_module(f"studies.{study}.stages.{stage}" if study else f"stages.{stage}", run_name="__main__")
