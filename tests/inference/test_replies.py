"""What a reply is, whatever its markers and its finish reason."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pathjudge import limits
from pathjudge.diagnosis.answers.signatures import unsigned
from pathjudge.diagnosis.judging.reading import read_ruling
from pathjudge.inference import markers
from pathjudge.inference.calls import Reply
from pathjudge.inference.identity import Served, mistaken_models
from pathjudge.inference.model import Model
from pathjudge.inference.replies import Habits, habits_of, misses_image, read_reply


def said(content, finish_reason="stop", **more):
    return Reply(content, finish_reason=finish_reason, **more)


@pytest.mark.parametrize(
    "content",
    [
        "<think>melanoma?</think>Naevus",
        "melanoma?</think>\n\nNaevus",
        "Naevus<think>or melanoma?</think>",
        "<unused94>thought melanoma?<unused95>Naevus",
        "<|channel>thought\nmelanoma?<channel|>Naevus<turn|>",
        "<|channel>thought\n<channel|>Naevus",
        "analysisWe think of melanoma.assistantfinalNaevus",
        "analysis melanoma? assistantfinal Naevus",
        "finalNaevus",
        "<|channel|>analysis<|message|>melanoma?<|end|><|start|>assistant"
        "<|channel|>final<|message|>Naevus<|return|>",
        "<think>melanoma?</think>\n<answer> Naevus </answer>",
        "<think>I must use <answer> tags. Melanoma?</think><answer>Naevus</answer>",
        "<think>melanoma? <answer>Naevus</answer>",
        "Melanoma is unlikely.\n<answer>Naevus</answer>",
        "<answer>Naevus",
        "<think>melanoma?</think><answer>It is <|begin_of_box|>Naevus<|end_of_box|>.</answer>",
        "Thinking...\nmelanoma?\n...done thinking.\n\nNaevus",
        '<details type="reasoning" done="true">melanoma?</details>\nNaevus',
        "My steps: melanoma? [BEGIN FINAL RESPONSE]Naevus[END FINAL RESPONSE]",
        '<think type="deep">melanoma?</think>Naevus',
        "<seed:think>melanoma?</seed:think>Naevus",
        "<thought>melanoma?</thought>Naevus",
        "<reasoning>melanoma?</reasoning>Naevus",
        "<|START_THINKING|>melanoma?<|END_THINKING|><|START_RESPONSE|>Naevus<|END_RESPONSE|>",
        "## Thinking\n\nmelanoma?\n\n## Final Response\n\nNaevus",
        "<SUMMARY>Skin</SUMMARY><REASONING>melanoma?</REASONING><CONCLUSION>Naevus</CONCLUSION>",
    ],
)
def test_the_answer_alone_is_left(content):
    assert read_reply(said(content)).text == "Naevus"


@pytest.mark.parametrize(
    "content",
    [
        "Analysis: a naevus. Final diagnosis: naevus.",
        "analysis of the nests shows a naevus",
        "finally, a naevus",
        "I cannot be sure, but it is benign.",
        "Naevus, <1 mm, with >2 nests; I think <b>benign</b>",
        "None",
        "### Findings\nNests.\n\n### Thinking\nTypical.\n\n### Diagnosis\n**Naevus**",
        "Here is my thought process: typical. Diagnosis: naevus",
        "Sure! Here is my response: naevus",
        "<diagnosis>Naevus</diagnosis><conclusion>Excise it.</conclusion>",
    ],
)
def test_ordinary_text_stays_whole(content):
    assert read_reply(said(content)).text == content


def test_what_stands_on_both_sides_of_thinking_stays():
    assert (
        read_reply(said("Naevus\n<reasoning>typical</reasoning>\nDo IHC.")).text
        == "Naevus\nDo IHC."
    )


def test_none_of_several_marked_answers_is_picked_for_the_model():
    hedged = "<answer>Naevus</answer> or <answer>Melanoma</answer>"
    assert read_reply(said(hedged)).text == "Naevus or Melanoma"


@pytest.mark.parametrize(
    "reply",
    [
        said(" \n"),
        said("<think>melanoma</think>"),
        said("", refusal="No."),
        said("Naevus, or", "content_filter"),
        said("", "content_filter: SAFETY"),
        said("Naevus", "refusal"),
        said("I'm unable to diagnose from images. Please consult a pathologist."),
    ],
)
def test_refusals(reply):
    assert (read_reply(reply).text, read_reply(reply).failure) == (None, None)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (said("<think>melanoma"), "ends inside its thinking"),
        (said("thought\nmelanoma? Naevus"), "--reasoning-parser"),
        (said("<|start_reasoning|>melanoma?<|stop_reasoning|>Naevus"), "not known"),
        (said("", reasoning="Naevus"), "reasoning parser"),
        (said("<think>melanoma", "length"), "--max-tokens"),
        (said("analysisWe think of melanoma", "length"), "--max-tokens"),
        (said("<think>melanoma</think>", "length"), "--max-tokens"),
        (said("", "MAX_TOKENS", reasoning="melanoma"), "--max-tokens"),
        (said("I cannot provide a diagnosis, but", "length"), "--max-tokens"),
        (said("Thinking Process: melanoma or", "length"), "inside its thinking"),
        (said("", prompt_tokens=0), "read none of the prompt"),
        (said("", completion_tokens=900), "wrote 900 tokens"),
        (said("", "network_error"), "network_error"),
        (said("Naevus", "a reason of tomorrow"), "a reason of tomorrow"),
        (said("", None), "neither a text nor a finish reason"),
    ],
)
def test_failures(reply, cause):
    reading = read_reply(reply)
    assert reading.text is None
    assert cause in reading.failure


@pytest.mark.parametrize(
    ("other", "is_thinking"),
    [
        (said("melanoma?</think>Naevus"), True),
        (said("Melanoma is unlikely. <answer>Naevus</answer>"), True),
        (said("Naevus", reasoning="melanoma?"), True),
        (said("<think>melanoma?</think>Naevus"), False),
        (said("Naevus"), False),
    ],
)
def test_other_replies_tell_whether_a_cut_off_one_is_thinking(other, is_thinking):
    habits = habits_of([said("Lipoma"), other])
    assert bool(read_reply(said("Melanoma, or", "length"), habits).failure) == is_thinking
    assert read_reply(said("so</think>Naevus, as", "length"), habits).text == "Naevus, as"


def test_a_missing_finish_reason_is_a_failure_where_the_server_gives_them():
    assert read_reply(said("Naev", None), Habits(states_ending=True)).failure
    assert read_reply(said("Naevus", None), habits_of([said("Lipoma", None)])).text == "Naevus"


@pytest.mark.parametrize(
    ("text", "misses"),
    [
        ("I don't see any image in your message.", True),
        ("I’m unable to view images, but", True),
        ("No image was provided.", True),
        ("It seems you haven't attached an image.", True),
        ("Lipoma. Please provide an image at higher magnification.", False),
        ("I do not see any atypia in the image.", False),
        ("Lipoma. Please provide a higher-power image to confirm.", False),
    ],
)
def test_a_model_that_says_it_got_no_image(text, misses):
    assert misses_image(text) == misses


@pytest.mark.parametrize(
    ("asked", "served", "is_mistaken"),
    [
        ("gpt-4o", "gpt-4o-2024-08-06", False),
        ("openai/gpt-4o:nitro", "openai/gpt-4o", False),
        ("claude-sonnet-4-0", "claude-sonnet-4-20250514", False),
        ("anthropic/claude-3.5-sonnet", "claude-3-5-sonnet-20241022", False),
        ("qwen2.5vl:7b", "/models/Qwen2.5-VL-7B-Instruct-Q4_K_M.gguf", False),
        ("gpt-4o", "gpt-4o-mini-2024-07-18", True),
        ("gpt-5", "gpt-5.1", True),
        ("gemma-3-4b-it", "medgemma-3-4b-it", True),
    ],
)
def test_a_sibling_does_not_pass_for_the_model_asked_for(asked, served, is_mistaken):
    model = Model(name=asked, base_url="http://gpu.invalid/v1")
    assert len(list(mistaken_models([Served(asked, model, [served])]))) == is_mistaken


MARKERS = [each for pair in (*markers._THINKING, *markers._ANSWER) for each in pair]
PIECES = [*MARKERS, "\n", " ", "```", "{", '{"', '"verdict"', "[", "<|", "As ", "I am ", "i ", "."]


def test_every_marker_that_is_a_token_survives_decoding():
    assert all(map(markers.is_marker, [*MARKERS, "<|channel|>", "<|message|>"]))
    assert not markers.is_marker("<|im_end|>")


def read_everywhere(text):
    reading = read_reply(said(text))
    assert not (reading.text and reading.failure)
    read_ruling(text, answer=text)
    read_ruling(f'{text} {{"verdict": "correct"}}', answer="Lipoma")
    unsigned(text, ["vlm"])


def seconds_to_read(text):
    started = time.process_time()
    read_everywhere(text)
    return time.process_time() - started


@given(
    st.lists(st.sampled_from(PIECES), max_size=2),
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=3),
)
def test_no_repetition_blows_up(opening, unit):
    # It takes hundredths of a second, where the square of the length would take many seconds.
    unit = "".join(unit)
    assert seconds_to_read("".join(opening) + unit * (40_000 // len(unit)) + "x") < 2


@pytest.mark.parametrize("opening", ["Lipoma", "```json"])
def test_line_breaks_up_to_the_size_limit(opening):
    assert seconds_to_read(opening + "\n" * (limits.REPLY_BYTES // 2) + "x") < 60
