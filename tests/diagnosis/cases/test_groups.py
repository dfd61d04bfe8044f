import pytest

from pathjudge.diagnosis.cases.case import Case
from pathjudge.diagnosis.cases.groups import breakdowns, group_cases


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
            organ="abcdef", ward="aaabbb", block="abcdee", patient="abcdef", patient_name="aaabbb"
        )
    )
    assert (list(shown), withheld) == (["organ", "ward"], ["block", "patient", "patient_name"])


@pytest.mark.parametrize(
    ("values", "each", "is_withheld"),
    [(3, 2, True), (30, 2, True), (15, 4, True), (60, 5, True), (4, 4, False), (16, 40, False)],
)
def test_a_column_is_withheld_by_how_few_share_a_value(values, each, is_withheld):
    some = cases(病案号=[f"H{at // each}" for at in range(values * each)])
    assert breakdowns(some)[1] == ["病案号"] * is_withheld
    assert breakdowns(some, by=["病案号"])[1] == []


def test_a_few_odd_values_hide_no_column_and_many_cases_show_no_record_number():
    assert breakdowns(cases(grade=[*"123" * 60, *"wxyz"]))[1] == []
    assert breakdowns(cases(akte=[f"H5500{at // 10}" for at in range(100)]))[1] == ["akte"]


def test_many_cases_of_one_patient_are_one_person():
    visits = [str(at // 12) for at in range(48)]
    assert breakdowns(cases(street=visits))[1] == []
    assert breakdowns(cases(street=visits, patient=visits))[1] == ["patient", "street"]


def test_a_common_placeholder_does_not_bring_numbers_into_the_report():
    assert breakdowns(cases(number=["unknown"] * 60 + [*"aabbccddeeff"]))[1] == ["number"]
