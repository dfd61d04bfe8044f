import pytest

from pathjudge.cases.case import Case
from pathjudge.errors import InputError
from pathjudge.inference.calls import Reply
from pathjudge.inference.model import Model
from pathjudge.runs.answers import answer_row
from pathjudge.runs.prompt import build_request, check_prompt
from pathjudge.runs.runs import Plan

UNRESOLVED, NO_ANSWER = object(), None


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Reply("<think>melanoma?</think>Naevus"), "Naevus"),
        (Reply("melanoma?</think>\n\nNaevus"), "Naevus"),
        (Reply("Naevus<think>or melanoma?</think>"), "Naevus"),
        (Reply("<unused94>thought melanoma?<unused95>Naevus"), "Naevus"),
        (Reply("Naevus", reasoning="melanoma?"), "Naevus"),
        (Reply("Naevus, because the", finish_reason="length"), "Naevus, because the"),
        (Reply("I cannot be sure, but it is benign."), "I cannot be sure, but it is benign."),
        (Reply("None"), "None"),
        (Reply("<think>melanoma"), UNRESOLVED),
        (Reply("<think>melanoma", finish_reason="length"), UNRESOLVED),
        (Reply("<think>melanoma</think>", finish_reason="length"), UNRESOLVED),
        (Reply("", reasoning="melanoma", finish_reason="length"), UNRESOLVED),
        (Reply("I cannot provide a diagnosis, but", finish_reason="length"), UNRESOLVED),
        (Reply(" \n", finish_reason="stop"), NO_ANSWER),
        (Reply("<think>melanoma</think>", finish_reason="stop"), NO_ANSWER),
        (Reply("", refusal="No."), NO_ANSWER),
        (Reply("Part", finish_reason="content_filter"), NO_ANSWER),
        (Reply("I'm unable to diagnose from images. Please consult a pathologist."), NO_ANSWER),
    ],
)
def test_what_a_reply_answers(reply, expected):
    row = answer_row("key", reply)
    assert row["text"] == (None if expected is UNRESOLVED else expected)
    assert ("--max-tokens" in (row["error"] or "")) == (expected is UNRESOLVED)
    assert row["raw"] == (reply.content or reply.refusal)


def model(**settings):
    return Model(name="vlm", base_url="http://127.0.0.1:1", **settings)


def test_braces_in_a_case_stay_text():
    case = Case("1", "Lipoma", "", {"history": "{question} {images} {reference}"}, {}, ["sha"])
    request = build_request(model(prompt='Reply as {"dx": ""}. {history}'), case)
    assert request.after == 'Reply as {"dx": ""}. {question} {images} {reference}'


@pytest.mark.parametrize("name", ["diagnosis", "reference", "region", "id", "image"])
def test_a_prompt_cannot_ask_for_what_models_must_not_see(name):
    with pytest.raises(InputError, match="may see only"):
        check_prompt(f"Hint: {{{name}}}")


def test_two_models_that_would_share_replies_are_refused():
    with pytest.raises(InputError, match="own seed"):
        Plan([model(label="a"), model(label="b")], [model()]).check()
    with pytest.raises(InputError, match="own label"):
        Plan([model(), model(images="none")], [model()]).check()
    Plan([model(), model(label="blind", images="none")], [model()]).check()
