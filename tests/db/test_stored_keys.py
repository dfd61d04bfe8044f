"""Databases hold these values. If one changes, stored answers, grades or work are orphaned."""

from pathjudge.diagnosis.answers.prompt import build_request
from pathjudge.diagnosis.answers.stored import item_key
from pathjudge.diagnosis.cases.case import Case
from pathjudge.diagnosis.cases.datasets import erasure_digest
from pathjudge.diagnosis.grading.sampling import draw
from pathjudge.diagnosis.judging.prompt import rubric_version
from pathjudge.diagnosis.runs.lanes import queue_name
from pathjudge.inference.model import Model


def test_stored_keys_never_change():
    case = Case("C-1", "Sézary syndrome", "Why?", {"age": "61"}, {"region": "Asia"}, ("abc",))
    model = Model(
        name="vlm", base_url="http://gpu/v1", prompt="Look. {images} {context} {question}"
    )
    assert case.digest[:12] == "1e91a8d06cef"
    assert model.fingerprint[:12] == "35c082ca3d7f"
    assert build_request(model, case).key[:12] == "7bdb00efa605"
    assert item_key(case, "Mycosis  fungoides.")[:12] == "b89f62e0bc65"
    assert erasure_digest(1, "C-1")[:12] == "1cfa1731e56e"
    assert rubric_version("Be fair.") == "d40756560a8fa80b"
    assert queue_name("model", model) == "model-5f356e714230671ceb81fbaf"
    assert list(draw({"": list("abcdefgh")}, size=3, seed=1)) == ["c", "f", "d"]
