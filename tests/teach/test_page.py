"""The page in real Chromium. Set SCREENSHOTS to a folder to get a picture of each state."""

import csv
import os
import re
import shutil
import threading
import zipfile
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright
from tiny import save_tiny

from handful.backends import presets
from handful.teach import labelling, models

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def visit(browser, open_session, serve):
    """Opens a tab on a session. No tab may have an error, or ask another site for anything."""
    context, faults = browser.new_context(viewport={"width": 1366, "height": 660}), []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    context.on("request", lambda r: "http://127.0.0.1:" in r.url or faults.append(r.url))
    addresses = {}

    def visit(session, step=""):
        if session not in addresses:
            addresses[session] = serve(session)
            session.work_in_background()
        page = context.new_page()
        page.goto(addresses[session] + step)
        return page

    yield visit
    context.close()
    assert not faults


def look(page, name):
    """Check the state for accessibility, and that nothing is wider than the screen."""
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))
    found = Axe().run(page)
    assert not found.violations_count, found.generate_report()
    assert page.locator("#view").evaluate("view => view.scrollWidth <= view.clientWidth")


def row_of(page):
    return page.get_by_role("region", name="The row")


def press(page, key):
    """Press a key that brings another row, and return the text of the last one."""
    expect(row_of(page)).not_to_be_empty()
    text = row_of(page).inner_text()
    page.keyboard.press(key)
    expect(row_of(page)).not_to_have_text(text)
    return text


def answer(page, sheet, rows):
    for _ in range(rows):
        name = sheet.truth[row_of(page).inner_text()]
        press(page, str(["billing", "delivery", "account"].index(name) + 1))


def step(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(name)


def downloaded(page, control):
    with page.expect_download() as download:
        control.press("Enter")
    return download.value


def test_from_a_raw_sheet_to_the_labelled_one_by_keyboard(visit, open_session, sheet):
    page = visit(open_session(classes=None))
    expect(page.get_by_role("radio", name="comment")).to_be_checked()
    look(page, "setup-empty")
    page.get_by_role("button", name="Start teaching").press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Add at least two classes")
    page.get_by_role("textbox", name="New class", exact=True).focus()
    page.keyboard.type("billing")
    page.keyboard.press("Tab")
    page.keyboard.type("charges and refunds\ndelivery\naccount\n")
    expect(page.get_by_label("Name of account")).to_be_visible()
    look(page, "setup")
    page.get_by_role("button", name="Start teaching").press("Enter")

    expect(page.get_by_role("option").first).to_contain_text("%")
    look(page, "teach")
    skipped = press(page, "ArrowRight")
    press(page, "ArrowLeft")
    expect(row_of(page)).to_have_text(skipped)
    answer(page, sheet, 21)
    expect(page.get_by_role("complementary")).to_contain_text("Your last 21 labels changed")

    step(page, "Check")
    look(page, "check-early")
    answer(page, sheet, 20)
    expect(page.get_by_role("listbox")).not_to_contain_text("%")
    expect(page.get_by_role("complementary")).to_contain_text("the 20 rows that you checked")
    expect(page.get_by_text("Shares of all 120 rows")).to_be_visible()
    look(page, "check")
    step(page, "Teach")
    expect(page.get_by_role("img", name=re.compile("with 21 labels"))).to_be_visible()
    look(page, "teach-curve")

    step(page, "Rows")
    page.get_by_role("searchbox").fill("no 117")
    expect(page.get_by_role("status")).to_have_text("1–1 of 1 row")
    page.get_by_role("table").get_by_role("button").press("Enter")
    look(page, "correct")
    page.keyboard.type("acc\n")
    expect(page.get_by_role("table").get_by_role("button")).to_be_focused()
    expect(page.get_by_role("row").last).to_contain_text("accountYou")
    page.get_by_role("searchbox").fill("")
    page.get_by_label("Which rows").select_option("doubted")
    expect(page.get_by_text("the model prefers").first).to_be_visible()
    look(page, "doubts")

    step(page, "Finish")
    look(page, "finish")
    page.get_by_role("button", name="Label the whole sheet").press("Enter")
    result = downloaded(page, page.get_by_role("link", name="Download the labelled sheet"))
    look(page, "finished")
    assert result.suggested_filename == "comments.labelled.csv"
    with result.path().open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["comment"] for row in rows] == list(sheet.truth)
    assert (rows[117]["predicted_label"], rows[117]["label_source"]) == ("account", "person")
    labels = downloaded(page, page.get_by_role("button", name="Download your labels"))
    assert labels.path().read_text().startswith("comment,label\n")
    saved = downloaded(page, page.get_by_role("button", name="Download the classifier"))
    assert "classifier/classifier.json" in zipfile.ZipFile(saved.path()).namelist()


def test_choosing_the_model_by_its_cost(visit, open_session, tiny_model, tmp_path, monkeypatch):
    larger = save_tiny(tmp_path / "larger", num_hidden_layers=4)
    monkeypatch.setattr(models, "DEFAULT_MODEL", tiny_model)
    monkeypatch.setitem(presets.PRESETS, "accurate", presets.Preset(larger, True, {}))
    session = open_session(model=None)
    session.choose_model(accurate=True)
    page = visit(session, "#setup")
    expect(page.get_by_text("The whole sheet in")).to_have_count(2)
    expect(page.get_by_role("radio", name="More accurate")).to_be_checked()
    look(page, "models")
    step(page, "Teach")
    expect(page.get_by_role("option").first).to_contain_text("%")
    assert session.worker.fit.classifier.engine_.layer_count == 4
    press(page, "1")
    step(page, "Set up")
    with page.expect_response("**/api/model"):
        page.get_by_role("radio", name="Quick").check()
    step(page, "Teach")
    expect(page.get_by_role("option").first).to_contain_text("%")
    assert session.worker.fit.classifier.engine_.layer_count == 2
    assert len(session.worker.fit.taught) == 1


def test_a_job_shows_its_progress_and_can_be_stopped(visit, open_session, monkeypatch):
    session, allowed = open_session(), threading.Semaphore(3)
    answer_here = labelling.answer_here

    def when_allowed(*arguments):
        assert allowed.acquire(timeout=60)
        return answer_here(*arguments)

    monkeypatch.setattr(labelling, "answer_here", when_allowed)
    page = visit(session, "#finish")
    page.get_by_role("button", name="Label the whole sheet").click()
    expect(page.get_by_text("96 of 120 different texts, under a minute left")).to_be_visible()
    look(page, "labelling")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("the rows done so far are kept")).to_be_visible()
    allowed.release()  # for the one chunk that is left
    page.get_by_role("button", name="Carry on labelling").click()
    expect(page.get_by_text("Your sheet is labelled")).to_be_visible()


def test_classes_change_midway_and_a_second_tab_follows(visit, open_session, sheet):
    session = open_session()
    page, second = visit(session), visit(session, "#setup")
    for key in "1123":
        press(page, key)
    page.keyboard.type("praise")
    page.keyboard.press("ArrowDown")
    press(page, "Enter")
    expect(second.get_by_label("Name of praise")).to_be_visible()
    second.get_by_label("Name of billing").fill("money")
    second.keyboard.press("Tab")
    second.keyboard.type("about paying")
    second.get_by_role("button", name="Merge account").click()
    look(second, "merge")
    second.get_by_role("button", name="Merge", exact=True).click()
    second.get_by_role("button", name="Remove delivery").click()
    second.get_by_label("A row may fit none of these").check()
    counts = page.get_by_role("list", name="Labels by class").get_by_role("listitem")
    expect(counts).to_have_text(["money3", "praise1", "none of these0"])
    look(second, "setup-changed")
    second.get_by_role("button", name="Bring back delivery").click()
    expect(counts).to_have_text(["money3", "delivery1", "praise1", "none of these0"])
    assert session.scheme["money"].description == "about paying"


def test_several_labels_among_77_classes(visit, open_session):
    classes = [f"{a}_{b}" for a in "abcdefg" for b in ["card", "café", *"stuvwxyzq"]]
    session = open_session(classes=classes, multi_label=True)
    page = visit(session)
    expect(page.get_by_role("option").first).to_contain_text("%")
    expect(page.get_by_role("option")).to_have_count(77)
    page.keyboard.type("g cafe\nb_card\n")
    look(page, "several")
    press(page, "Enter")
    press(page, "Enter")
    assert [label.names for label in session.project.labels.taught] == [["b_card", "g_café"], []]


def test_any_text_is_shown_as_text(visit, open_session, sheet):
    markup = "<img src=x onerror=\"document.title='run'\"><b>bold</b>"
    arabic, chinese = "لم يصل الطرد رقم 42 بعد، أين هو؟", "包裹到现在还没有送到，请问什么时候能到？"
    sheet.write([markup, arabic, chinese, "A long story. " * 400 + "x" * 300])
    page = visit(
        open_session(classes={"<i>a</i>": "<u>b</u>", "شحن": "الطرود المتأخرة", "账单": ""})
    )
    for i in range(4):
        expect(page.get_by_role("option").first).to_contain_text("<i>a</i><u>b</u>")
        expect(page.get_by_role("button", name="Skip")).to_be_in_viewport()
        text = row_of(page).locator("p")
        is_arabic = text.inner_text() == arabic
        expect(text).to_have_css("direction", "rtl" if is_arabic else "ltr")
        look(page, f"text-{i}")
        page.keyboard.press("2")
        expect(page.get_by_role("complementary")).to_contain_text(f"{i + 1} label")
    expect(page.get_by_text("No rows are left to teach")).to_be_visible()
    page.emulate_media(color_scheme="dark")
    step(page, "Rows")
    expect(page.get_by_role("table")).to_contain_text(markup)
    look(page, "rows-dark")
    assert not page.locator("#view :is(img, b, i, u)").count()


def test_an_unreadable_file_is_explained_and_the_labels_are_kept(visit, open_session, sheet):
    session = open_session()
    session.worker.step()
    sheet.answer(session, 3)
    sheet.path.write_bytes(b"%PDF-1.7 not a table")
    page = visit(open_session())
    expect(page.get_by_role("alert")).to_contain_text("this file is a PDF")
    look(page, "unreadable")
    labels = downloaded(page, page.get_by_role("button", name="Download my labels"))
    assert len(labels.path().read_text().splitlines()) == 4
    sheet.write(sheet.truth)
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("complementary")).to_contain_text("3 labels")


def test_labelling_goes_on_when_the_model_will_not_load(visit, open_session, tiny_model, tmp_path):
    (folder := tmp_path / "model").mkdir()
    page = visit(open_session(model=str(folder)))
    expect(page.get_by_role("alert")).to_contain_text(str(folder))
    press(page, "1")
    look(page, "no-model")
    shutil.copytree(tiny_model, folder, dirs_exist_ok=True)
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("option").first).to_contain_text("%")
    expect(page.get_by_role("complementary")).to_contain_text("1 label")


def test_on_a_full_disk_the_page_stays_on_its_row(visit, open_session, sheet):
    sheet.write(f"{i} " + "word " * 900 for i in range(5))
    session = open_session(model=str(sheet.path.parent))  # this needs no model
    page = visit(session)
    press(page, "1")
    session.project._db.execute("PRAGMA max_page_count = 1")  # the file can grow no more
    text = row_of(page).inner_text()
    page.keyboard.press("2")
    expect(page.get_by_role("alert")).to_contain_text("The disk may be full")
    look(page, "full-disk")
    expect(row_of(page)).to_have_text(text)
    session.project._db.execute("PRAGMA max_page_count = 1000")
    press(page, "2")
    assert [label.names for label in session.project.labels.taught] == [["billing"], ["delivery"]]
