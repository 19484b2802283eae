"""Fits of the paper's method, without a study around them."""

from pathlib import Path

import numpy as np

from controlarm.fits.method import load_method
from controlarm.fits.task import Task
from controlarm.sources.roles import ROLES
from tests.study import REPOSITORY

ARRAYS = {role: Path(role) for role in ROLES}


def paper(**settings):
    return load_method("paper", settings, REPOSITORY)


def paper_task(x_rows, y_rows, seed=0, queries=(), clean_gallery=(), arrays=ARRAYS, **settings):
    rows = (np.asarray(each, np.int32) for each in (x_rows, y_rows, queries, clean_gallery))
    return Task(paper(**settings), seed, arrays, *rows)
