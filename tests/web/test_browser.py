"""The pages, in a real browser against a real service."""

from unittest import mock

import pytest
from playwright.sync_api import expect
from sklearn.metrics import cohen_kappa_score

from tests.support.browser import PHONE, open_browser
from tests.support.checked import able
from tests.support.grading import finished_run
from tests.support.lab import wait_for
from tests.support.study import case_number, case_rows, right_answer, write_study, zipped

HTML = '<img src=x onerror="alert(1)"><b>Bold</b>'


@pytest.fixture
def browser():
    with open_browser() as opened:
        yield opened


@pytest.fixture
def service(lab):
    with lab.serve() as api:
        yield api


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def upload(page, lab):
    page.get_by_label("Name", exact=True).fill(HTML)
    archive = {
        "name": "s.zip",
        "mimeType": "application/zip",
        "buffer": zipped(lab.folder / "study"),
    }
    page.get_by_label("File", exact=True).set_input_files(archive)
    press(page, "Upload")


def marked(page):
    return page.locator("#answers [aria-current] > :first-child")


def stored(api, **params):
    grades = api.get("/v1/reviews/1/grades", params={"limit": 1000} | params).json()["items"]
    return {(grade["case_id"], grade["answer"]): grade for grade in grades}


def invited(api, lab, browser, cases, **device):
    api.post(f"{finished_run(api, lab, cases=cases)}/reviews", json={"seed": 1})
    page = browser.page(api.base_url, **device)
    page.goto(api.post("/v1/reviews/1/invitations", json={"name": "Ana"}).json()["link"])
    expect(marked(page)).to_be_visible()
    return page


def test_from_upload_to_kappa(service, lab, server, browser):
    server.models["plain"] = lambda call: right_answer(call) if case_number(call) % 2 else "Cyst"
    server.models["odd"] = lambda call: HTML if case_number(call) % 3 else right_answer(call)
    write_study(
        lab.folder / "study",
        [row | {"history": f"{row['history']} {HTML}"} for row in case_rows(14)],
    )
    page = browser.signed_in(service.base_url, lab.token("admin", "Root"))
    page.get_by_role("link", name="Models").click()
    for name in "plain", "odd", "judge":
        page.get_by_label("Name on the server").fill(name)
        page.get_by_label("Base URL").fill(server.url)
        press(page, "Register")
        expect(page.locator("tbody")).to_contain_text(name)
    with mock.patch.dict(server.models, plain=lambda call: HTML if call.images else able(call)):
        press(page, "Test plain")
        expect(page.get_by_role("status")).to_contain_text("It works as a model")
    expect(page.locator(".findings li", has=page.locator(".warning"))).to_contain_text(HTML)
    page.get_by_role("link", name="Datasets").click()
    upload(page, lab)
    page.get_by_role("link", name="Open the dataset").click()
    expect(page.locator(".gallery img")).to_have_count(14)
    expect(page.locator("h1")).to_contain_text(HTML)
    for group, name in ("Models", "plain"), ("Models", "odd"), ("Judge", "judge"):
        page.get_by_role("group", name=group).first.get_by_label(name).check()
    press(page, "Start run")
    page.get_by_label("Cases", exact=True).fill("12")
    press(page, "Start review")
    page.get_by_label("Name", exact=True).fill("Dr Ana")
    press(page, "Make link")

    grading = browser.page(service.base_url)
    grading.goto(page.get_by_label("link").input_value())
    given = {}
    for _ in range(service.get("/v1/reviews/1").json()["answers"]):
        expect(marked(grading)).to_be_visible()
        case, text = (
            grading.locator("#case-id").inner_text().split()[1],
            marked(grading).inner_text(),
        )
        # She disagrees with the judge on every fifth case.
        given[case, text] = (text == grading.locator("#reference").inner_text()) != (
            int(case[1:]) % 5 == 0
        )
        grading.keyboard.press("1" if given[case, text] else "3")
    expect(grading.get_by_text("That was the last case")).to_be_visible()
    expect(grading.get_by_text("All grades are saved")).to_be_visible()
    expect(grading.get_by_text("12 done, 0 to go")).to_be_visible()
    assert HTML in {text for _, text in given}

    answers = [
        a
        for a in service.get("/v1/runs/1/answers").json()["items"]
        if (a["case_id"], a["answer"]) in given
    ]
    kappa = cohen_kappa_score(
        [given[a["case_id"], a["answer"]] for a in answers],
        [a["outcome"] == "correct" for a in answers],
    )
    agreement = service.get("/v1/runs/1/report").json()["agreement"]
    assert (agreement["n"], agreement["kappa"]["value"]) == (24, pytest.approx(kappa))
    assert 0 < kappa < 1
    page.get_by_role("link", name="Open report").click()
    expect(page.locator("body")).to_contain_text(f"{kappa:.2f}")
    expect(page.locator("b:text('Bold')")).to_have_count(0)

    page.goto("/runs/1/answers")
    page.get_by_label("Model").select_option("odd")
    page.get_by_label("Outcome").select_option("incorrect")
    page.get_by_label("Attribute").select_option("region=Asia")
    press(page, "Filter")
    expect(page.locator("dd strong")).to_have_text([HTML] * 3)
    assert browser.complaints == []


def test_a_bad_upload_shows_its_rows(service, lab, browser):
    write_study(lab.folder / "study", [row | {"diagnosis": ""} for row in case_rows(2)])
    page = browser.signed_in(service.base_url, lab.token("researcher"))
    upload(page, lab)
    expect(page.locator(".problems strong")).to_have_text(["cases.csv, row 2", "cases.csv, row 3"])


def test_a_dropped_connection_and_a_closed_tab_lose_nothing(service, lab, browser):
    page = invited(service, lab, browser, cases=6)
    # The next case is being loaded; the grades for both must then be kept.
    wait_for(
        lambda: (
            sum("/images/" in e["subject"] for e in service.get("/v1/events").json()["items"]) == 2
        )
    )
    page.wait_for_load_state("networkidle")
    page.context.set_offline(True)
    cases, count = set(), 0
    while marked(page).is_visible():
        cases.add(page.locator("#case-id").inner_text())
        page.keyboard.press("2")
        count += 1
    assert len(cases) == 2
    expect(page.locator("#saving")).to_contain_text(
        f"No connection. {count} grades are kept on this device"
    )
    context = page.context
    page.close()
    assert stored(service) == {}

    context.set_offline(False)
    page = context.new_page()
    page.goto("/grade")
    expect(page.get_by_text("2 done, 4 to go")).to_be_visible()
    assert [grade["grade"] for grade in stored(service).values()] == ["partial"] * count
    assert page.locator("#case-id").inner_text() not in cases


def test_undo_remarks_and_zoom_by_keyboard(service, lab, browser):
    page = invited(service, lab, browser, cases=3)
    first_case, size = page.locator("#case-id").inner_text(), page.locator("#answers li").count()
    width = page.locator("#stage img").bounding_box()["width"]
    page.keyboard.press("+")
    assert page.locator("#stage img").bounding_box()["width"] == pytest.approx(1.5 * width)
    page.keyboard.press("r")
    expect(page.locator("#rubric")).to_contain_text("unranked list")
    page.keyboard.press("1")
    page.keyboard.press("Escape")
    for _ in range(size):
        page.keyboard.press("3")
    expect(page.locator("#case-id")).not_to_have_text(first_case)
    wait_for(lambda: len(stored(service)) == size)

    page.keyboard.press("u")
    expect(page.locator("#case-id")).to_have_text(first_case)
    wait_for(lambda: len(stored(service)) == size - 1)
    key = first_case.split()[1], marked(page).inner_text()
    page.keyboard.press("f")
    page.keyboard.press("n")
    page.keyboard.type("Grade 1 or 2, unsure")
    page.reload()
    expect(page.locator("#comment")).to_have_value("Grade 1 or 2, unsure")
    page.keyboard.press("4")
    grade = wait_for(lambda: stored(service).get(key))
    assert (grade["grade"], grade["comment"], grade["reference_looks_wrong"]) == (
        "cannot_assess",
        "Grade 1 or 2, unsure",
        True,
    )
    assert browser.complaints == []


def test_one_tap_on_a_phone(service, lab, browser):
    page = invited(service, lab, browser, cases=2, device=PHONE)
    for part in "#stage img", "#reference", "#answers [aria-current]", ".lesser":
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Partial").tap()
    assert [grade["grade"] for grade in wait_for(lambda: stored(service)).values()] == ["partial"]
