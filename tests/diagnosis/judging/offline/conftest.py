from importlib.util import find_spec

import pytest

from tests.support.lab import unavailable


@pytest.fixture(scope="session")
def vocabulary():
    if not find_spec("cellxgene_ontology_guide"):
        unavailable("cellxgene-ontology-guide")
    from pathjudge.diagnosis.judging.offline.vocabulary import load_mondo

    return load_mondo()


@pytest.fixture(scope="session")
def relation(vocabulary):
    """The name of the relation that the rules find, with no model."""
    from pathjudge.diagnosis.judging.offline.rules import examine

    return lambda reference, answer: examine(reference, answer, vocabulary).relation.name
