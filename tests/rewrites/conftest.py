import pytest

from controlarm.studies.rewrites.corpus.build import build_corpus
from controlarm.studies.rewrites.corpus.source import Demo, load_source
from controlarm.studies.rewrites.protocol import load_protocol
from tests.rewrites.pairs import STUDY, split_of


@pytest.fixture(scope="session")
def protocol():
    return load_protocol(STUDY)


@pytest.fixture(scope="session")
def demo_split(protocol):
    source = load_source("demo", STUDY).model_copy(update={"demo": Demo(seed=0, documents=150)})
    return split_of(build_corpus(source, protocol.validation)[0], source.held_out)
