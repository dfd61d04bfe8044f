from pathjudge.cases.case import Case
from pathjudge.cases.groups import breakdowns, group_cases


def cases(**columns):
    rows = [
        dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)
    ]
    return [Case.from_cells({"id": "1", "diagnosis": "x"} | row, ()) for row in rows]


def test_spellings_are_one_group_and_no_case_is_left_out():
    spelled = ["southeast asia", "South East  Asia", "South East Asia", "", "AFRICA", "Africa"]
    assert group_cases(cases(region=spelled), "region") == {
        "Africa": [4, 5],
        "South East Asia": [0, 1, 2],
        "(not stated)": [3],
    }


def test_what_programs_respell_is_one_group():
    spelled = ["Côte d'Ivoire", "Côte d’Ivoire.", "2", "2.0", "20"]
    assert list(group_cases(cases(ward=spelled), "ward").values()) == [[2, 3], [4], [0, 1]]
    assert list(group_cases(cases(lens=["40×", "40X"]), "lens").values()) == [[0, 1]]


def test_what_may_identify_people_is_withheld():
    shown, withheld = breakdowns(
        cases(
            organ="abcdef", ward="aaabbb", block="abcdee", patient="aaabbb", patient_name="aaabbb"
        )
    )
    assert (list(shown), withheld) == (["organ", "ward"], ["block", "patient", "patient_name"])
