"""Whole runs against servers that bend the protocol."""

import pytest

from tests.support.standin import completion, error, exact_judge
from tests.support.study import case_number, right_answer, write_study, write_table


def but_first(odd, usual=right_answer):
    return lambda call: usual(call) if case_number(call) else odd()


def thinking(call):
    return f"Melanoma or naevus?</think>{right_answer(call)}"


@pytest.mark.usefixtures("each_database")
def test_a_perfect_model_is_never_scored_as_wrong(lab, server):
    server.models |= {
        "sound": right_answer,
        "flagged": but_first(lambda: error(403, "Your input was flagged")),
        "thinker": but_first(lambda: completion("Melanoma, or", "length"), thinking),
        "wordy": but_first(lambda: completion("Entity 0 disease, as", "length")),
        "crashing": but_first(lambda: completion("Enti", None)),
        "judge": lambda call: f"Here is my verdict: {exact_judge(call)}",
    }
    models = [name for name in server.models if name != "judge"]
    cases = write_study(lab.folder / "study", 4)
    done = lab.eval(cases, "--concurrency=1", models=models)
    assert done.status == 3
    assert done.outcomes == [
        *("correct", "no_answer", "unresolved", "partial", "unresolved"),
        *["correct"] * 15,
    ]
    _, flagged, thinker, _, crashing = done.answers[:5]
    assert "content filter" in flagged["no_answer_cause"]
    assert "cut off inside its thinking" in thinker["error"]
    assert "no finish reason" in crashing["error"]
    assert not any("Melanoma" in call.text for call in server.calls_to("judge"))

    checks = done.report["plausibility"]
    assert [
        (m["served_as"], m["image"], m["filtered"], m["cut_off"]) for m in checks["models"]
    ] == [
        ([name], "seems received", name == "flagged", name in ("thinker", "wordy"))
        for name in models
    ]
    assert [alarm.split(":")[0] for alarm in checks["alarms"]] == ["flagged", "wordy"]
    assert done.report["warnings"][:2] == checks["alarms"]
    assert done.stdout.startswith("Warning: flagged: the provider's content filter stopped 1 case")
    page = (lab.out / "report.html").read_text()
    assert page.index("content filter stopped") < page.index('class="summary"')

    server.forget()
    server.models |= {"thinker": thinking, "crashing": right_answer}
    assert lab.eval(cases, models=models).status == 0
    assert server.counts == {"thinker": 1, "crashing": 1}


def test_a_run_says_when_its_figures_are_not_plausible(lab, server):
    server.models |= {
        "one": lambda call: completion(right_answer(call), served="loaded-7b"),
        "two": lambda call: completion(right_answer(call), served="loaded-7b"),
        "judge": lambda call: completion(exact_judge(call), served="loaded-7b"),
        "swapped": lambda call: completion(right_answer(call), served="another"),
        "org/dated": lambda call: completion(right_answer(call), served="dated-2026-01-01"),
        "blind": lambda call: completion(f"Guess {case_number(call)}", prompt_tokens=84),
        "honest": but_first(lambda: "I don't see any image here."),
    }
    rows = [
        {
            "case_id": f"C{n:04}",
            "answer": f"Failed to get an answer (req_{n}af3)" if n < 3 else "Guess"[n:] + str(n),
        }
        for n in range(8)
    ]
    theirs = write_table(lab.folder / "theirs.csv", rows)
    models = [name for name in server.models if name != "judge"]
    done = lab.eval(write_study(lab.folder / "study", 8), "--answers", theirs, models=models)
    shared, swapped, blind, honest, repeated = done.report["plausibility"]["alarms"]
    assert "One model, loaded-7b, answered under several names: one, two, judge judge" in shared
    assert swapped == "swapped: the server says that another answered, not swapped."
    assert blind.startswith("blind: the image seems not to have reached it: in 8 calls")
    assert "it says so in 1 answer" in honest
    assert repeated.startswith("theirs: the same text fills 3 of 8 rows")


def test_unfinished_answers_are_judged_though_the_model_is_given_up(lab, server):
    server.models["vlm"] = lambda call: (
        error(402) if case_number(call) == 2 else completion(right_answer(call), None)
    )
    done = lab.eval(write_study(lab.folder / "study", 3), "--concurrency=1")
    assert done.outcomes == ["correct", "correct", "unresolved"]
    assert "no finish reason for 2 answers" in done.report["warnings"][0]


def test_a_judge_that_fails_says_why(lab, server):
    def judge(call):
        return {
            "Entity 0 disease": completion("", reasoning_content=exact_judge(call)),
            "Entity 1 disease": error(400, "Blocked by the content management policy"),
        }[call.material["reference"]]

    server.models |= {"vlm": right_answer, "judge": judge}
    parser, filtered = lab.eval(write_study(lab.folder / "study", 2)).answers
    assert (parser["outcome"], filtered["outcome"]) == ("unresolved", "unresolved")
    assert "reasoning parser" in parser["error"]
    assert "content filter" in filtered["error"]


def test_a_misspelt_model_in_the_grades_is_refused_before_any_call(lab, server):
    grade = {"case_id": "C0000", "model": "vml", "grader": "Ana", "grade": "correct"}
    grades = write_table(lab.folder / "grades.csv", [grade])
    done = lab.eval(write_study(lab.folder / "study", 2), "--grades", grades)
    assert (done.status, server.calls) == (1, [])
    assert "grades.csv, row 2: there is no model 'vml', only: vlm" in done.stderr


def test_numbers_of_patients_stay_out_of_the_report_unless_asked_for(lab, server):
    rows = [
        {"id": n, "diagnosis": "Lipoma", "Numéro d'hôpital": f"H550{n // 2}", "Ward": "AB"[n % 2]}
        for n in range(20)
    ]
    cases = write_table(lab.folder / "cases.csv", rows)
    server.models["vlm"] = "Lipoma"
    done = lab.eval(cases, "--images=none")
    assert list(done.report["pooled"]["by"]) == ["ward"]
    for name in "report.html", "report.json", "answers.csv":
        assert "H550" not in (lab.out / name).read_text()
    assert "may identify people: numéro_d_hôpital. --by brings one back" in done.stdout
    done = lab.eval(cases, "--images=none", "--by", "Numéro d'hôpital")
    assert len(done.report["pooled"]["by"]["numéro_d_hôpital"]) == 10
    assert "There is no attribute 'wart'" in lab.eval(cases, "--images=none", "--by=wart").stderr
