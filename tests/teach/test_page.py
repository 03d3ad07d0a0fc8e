"""The page's steps in real Chromium. Set SCREENSHOTS to a folder to get a picture of each state."""

import csv
import os
import re
import shutil
import threading
import zipfile
from dataclasses import replace
from pathlib import Path

import openpyxl
from axe_playwright_python.sync_playwright import Axe
from page_driver import press, row_of, seen, settled, step
from playwright.sync_api import expect
from tiny import save_tiny

from handful import HandfulError
from handful.backends import presets
from handful.core.statistics import Estimate
from handful.jobs.fast_offers import Offer
from handful.jobs.options import Fast
from handful.teach import labelling, measuring, models, worker


def look(page, name):
    """Check the state for accessibility, and that nothing is wider than a laptop or a phone."""
    laptop = page.viewport_size
    for size in {"width": 390, "height": 800}, laptop:
        page.set_viewport_size(size)
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{size['width']}.png"))
        for part in page.locator("#view, body, dialog").all():
            assert part.evaluate("part => part.scrollWidth <= part.clientWidth"), (name, size)
    found = Axe().run(page)
    assert not found.violations_count, found.generate_report()


def answer(page, sheet, rows):
    for _ in range(rows):
        name = sheet.truth[seen(page)]
        press(page, str(["billing", "delivery", "account"].index(name) + 1))


def downloaded(page, control):
    with page.expect_download() as download:
        control.press("Enter")
    return download.value


def paste(page, text):
    page.get_by_role("textbox", name="New class", exact=True).evaluate(
        """(box, text) => {
          const clipboardData = new DataTransfer();
          clipboardData.setData("text/plain", text);
          box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, cancelable: true }));
        }""",
        text,
    )


def test_from_a_raw_sheet_to_the_labelled_one_by_keyboard(visit, open_session, sheet):
    page = visit(session := open_session(classes=None))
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
    answer(page, sheet, 3)
    sheet.answer(session, 18)
    expect(page.get_by_role("complementary")).to_contain_text("Your last 21 labels changed")

    step(page, "Check")
    look(page, "check-early")
    sheet.answer(session, 17, check=True)
    expect(page.get_by_text("still to be answered: 1 row")).to_be_visible()
    answer(page, sheet, 3)
    expect(page.get_by_role("listbox")).not_to_contain_text("%")
    expect(page.get_by_role("complementary")).to_contain_text("the 20 checked rows")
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
    seen(page)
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
    page.get_by_label("Shares by").select_option("id")
    report = downloaded(page, page.get_by_role("button", name="report as a workbook"))
    assert report.suggested_filename == "comments.report.xlsx"
    assert "xl/workbook.xml" in zipfile.ZipFile(report.path()).namelist()
    assert result.suggested_filename == "comments.labelled.csv"
    with result.path().open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["comment"] for row in rows] == list(sheet.truth)
    assert (rows[117]["predicted_label"], rows[117]["label_source"]) == ("account", "person")
    labels = downloaded(page, page.get_by_role("button", name="Download your labels"))
    assert labels.path().read_text().startswith("comment,label\n")
    saved = downloaded(page, page.get_by_role("button", name="Download the classifier"))
    assert "classifier/classifier.json" in zipfile.ZipFile(saved.path()).namelist()
    sheet.write([*sheet.truth, "one more parcel"])
    expect(page.get_by_text("The labelled file is out of date")).to_be_visible()
    look(page, "out-of-date")


def test_a_figure_with_no_value_shows_only_its_interval(visit, open_session, sheet, monkeypatch):
    def without_values(*arguments):
        found, interval = shares(*arguments), Estimate(None, 0.1, 0.6)
        figures = replace(found.overall, shares=[interval] * 3, accuracy=interval)
        return replace(found, overall=figures)

    shares = measuring.shares
    monkeypatch.setattr(measuring, "shares", without_values)
    page = visit(session := open_session())
    expect(page.get_by_role("option").first).to_contain_text("%")
    sheet.answer(session, 12, check=True)
    step(page, "Check")
    expect(page.get_by_role("complementary")).to_contain_text("10–60% of the model’s labels")
    expect(page.get_by_text("0%", exact=True)).to_have_count(0)


def test_choosing_the_model_by_its_cost(visit, open_session, tiny_model, tmp_path, monkeypatch):
    larger = save_tiny(tmp_path / "larger", num_hidden_layers=4)
    monkeypatch.setattr(models, "DEFAULT_MODEL", tiny_model)
    monkeypatch.setitem(presets.PRESETS, "accurate", presets.Preset(larger, True, {}))
    session = open_session(model=None)
    session.change(accurate=True)
    page = visit(session, "#setup")
    expect(page.get_by_text("The whole sheet in")).to_have_count(2)
    expect(page.get_by_role("radio", name="More accurate")).to_be_checked()
    look(page, "models")
    step(page, "Teach")
    expect(page.get_by_role("option").first).to_contain_text("%")
    assert session.worker.fit.classifier.engine_.layer_count == 4
    press(page, "1")
    step(page, "Set up")
    with page.expect_response("**/api/choices?*"):
        page.get_by_role("radio", name="Quick").check()
    step(page, "Teach")
    expect(page.get_by_role("option").first).to_contain_text("%")
    assert session.worker.fit.classifier.engine_.layer_count == 2
    assert len(session.worker.fit.taught) == 1


def test_a_download_shows_how_far_it_is(visit, open_session, tmp_path, monkeypatch):
    (blobs := tmp_path / "models--a--b" / "blobs").mkdir(parents=True)
    (blobs / "earlier").write_bytes(bytes(5_000_000))
    os.utime(blobs / "earlier", (0, 0))
    monkeypatch.setattr(models.constants, "HF_HUB_CACHE", str(tmp_path))
    is_done = threading.Event()

    def downloading(*_):
        is_done.wait(300)
        raise HandfulError("It broke off.")

    monkeypatch.setattr(worker, "Learner", downloading)
    activity = visit(open_session()).locator("#activity")
    try:
        expect(activity).to_have_text("Loading the models")
        (blobs / "weights.incomplete").write_bytes(bytes(3_000_000))
        expect(activity).to_have_text("Fetching b, 3 MB so far")
        (blobs / "weights.incomplete").rename(blobs / "weights")
        expect(activity).to_have_text("Loading the models")
        (blobs := tmp_path / "models--c--d" / "blobs").mkdir(parents=True)
        (blobs / "weights.incomplete").write_bytes(bytes(1_000_000))
        expect(activity).to_have_text("Fetching d, 1 MB so far")
    finally:
        is_done.set()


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


def test_classes_change_midway_and_a_second_tab_follows(visit, open_bare):
    session = open_bare()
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
    second.get_by_label("Name of account").fill("Money")
    second.keyboard.press("Tab")
    expect(second.get_by_role("dialog")).to_contain_text("Its 1 label, taught or checked")
    look(second, "merge")
    second.get_by_role("button", name="Merge", exact=True).click()
    second.get_by_role("button", name="Remove delivery").click()
    second.get_by_label("A row may fit none of these").check()
    counts = page.get_by_role("list", name="Labels by class").get_by_role("listitem")
    expect(counts).to_have_text(["money3", "praise1", "none of these0"])
    expect(second.get_by_text("delivery is removed, and 1 label is set aside")).to_be_visible()
    look(second, "setup-changed")
    second.get_by_role("button", name="Bring back delivery").click()
    expect(counts).to_have_text(["money3", "delivery1", "praise1", "none of these0"])
    assert session.scheme["money"].description == "about paying"


def test_classes_are_proposed_split_and_nested_by_keyboard(visit, open_quick, sheet):
    page = visit(session := open_quick(classes=None))
    page.get_by_role("button", name="Find the classes").press("Enter")
    page.get_by_label("How many").select_option("3")
    names = page.get_by_role("textbox", name="Name for")
    expect(names).to_have_count(3)
    look(page, "proposed")
    for i, name in enumerate(["billing", "<b>delivery</b>"]):
        names.nth(i).fill(name)
    page.get_by_role("checkbox", name="Keep").last.press(" ")
    page.get_by_role("button", name="Add the ticked classes").press("Enter")
    expect(page.get_by_role("textbox", name="New class", exact=True)).to_be_focused()
    page.get_by_role("button", name="Start teaching").press("Enter")
    billing = press(page, "1")
    press(page, "2")

    step(page, "Set up")
    page.get_by_role("button", name="Split billing").press("Enter")
    expect(page.get_by_role("checkbox", name="Keep a new part")).to_have_count(0)
    for i, name in enumerate(["refunds", "prices"]):
        names.nth(i).fill(name)
    look(page, "split")
    page.get_by_role("button", name="Split the class").press("Enter")
    expect(page.get_by_text("billing is split into billing > refunds")).to_be_visible()
    step(page, "Teach")
    expect(page.get_by_text("labelled billing, which has been split")).to_be_visible()
    look(page, "which-part")
    assert press(page, "2") == billing
    assert [row.names for row in session.project.consensus.taught] == [
        ["billing > prices"],
        ["<b>delivery</b>"],
    ]
    step(page, "Set up")
    page.get_by_role("button", name="Nest billing > prices").press("Enter")
    page.keyboard.type("money\n")
    expect(page.get_by_label("Name of money > prices")).to_be_visible()
    step(page, "Rows")
    expect(page.get_by_text("Runner-up").first).to_be_visible()
    assert not page.locator("#view b").count()


def test_the_next_sheet_starts_from_this_one_and_offers_a_student(
    visit, open_quick, sheet, tmp_path, monkeypatch
):
    def offer(learning):
        ways = [Offer(None, 120, 7200), Offer(Fast(agreement=0.95), 20, 1200)]
        learning.offers = learning.fits[-1], ways

    monkeypatch.setattr(worker.Learning, "offer", offer)
    (may := open_quick()).worker.step()
    sheet.answer(may, 6)
    page = visit(
        session := open_quick(shutil.copy(sheet.path, tmp_path / "june.csv"), classes=None)
    )
    expect(page.get_by_label("Earlier sheet")).to_have_value("comments.csv")
    look(page, "earlier")
    page.get_by_role("button", name="Start from it").press("Enter")
    expect(page.get_by_text("Its classes and 6 labels teach here too")).to_be_visible()
    step(page, "Finish")
    page.get_by_role("radio", name="at least 95% agreement about 20 minutes").press(" ")
    look(page, "offers")
    page.get_by_role("button", name="Label the whole sheet").press("Enter")
    expect(page.get_by_text("Your sheet is labelled")).to_be_visible()
    assert session.project.setup.agreement == 0.95


def test_several_labels_among_77_classes(visit, open_session):
    classes = [f"{a}_{b}" for a in "abcdefg" for b in ["card", "café", *"stuvwxyzq"]]
    session = open_session(classes=classes, multi_label=True)
    page = visit(session)
    expect(page.get_by_role("option").first).to_contain_text("%")
    expect(page.get_by_role("option")).to_have_count(77)
    seen(page)
    page.keyboard.type("g cafe\nb_card\n")
    look(page, "several")
    press(page, "Enter")
    press(page, "0")
    assert [label.names for label in session.project.consensus.taught] == [["b_card", "g_café"], []]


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
        seen(page)
        page.keyboard.press("2")
        expect(page.get_by_role("complementary")).to_contain_text(f"{i + 1} label")
    expect(page.get_by_text("No rows are left to teach")).to_be_visible()
    page.emulate_media(color_scheme="dark")
    step(page, "Rows")
    expect(page.get_by_role("table")).to_contain_text(markup)
    expect(page.get_by_role("table")).to_contain_text("x" * 300)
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
    text = seen(page)
    page.keyboard.press("2")
    expect(page.get_by_role("alert")).to_contain_text("The disk may be full")
    look(page, "full-disk")
    expect(row_of(page)).to_have_text(text)
    session.project._db.execute("PRAGMA max_page_count = 1000")
    press(page, "2")
    assert [label.names for label in session.project.consensus.taught] == [
        ["billing"],
        ["delivery"],
    ]


def test_lists_of_classes_as_people_type_and_paste_them(visit, open_bare):
    page = visit(session := open_bare(classes=None))
    box = page.get_by_role("textbox", name="New class", exact=True)
    box.focus()
    page.keyboard.type("anger, joy\nbilling=about bills\n")
    paste(page, "fear\tpride\tjoy")
    paste(page, f"- shame\n- {'x' * 300}")
    expect(page.get_by_role("dialog")).to_contain_text("Shorten it")
    look(page, "mend-list")
    page.get_by_label("The list of classes").fill("- shame\n- hope")
    page.get_by_role("button", name="Add these classes").press("Enter")
    box.fill("not yet added")
    page.get_by_role("button", name="Start teaching").click()
    expect(row_of(page)).not_to_be_empty()
    names = ["anger", "joy", "billing", "fear", "pride", "shame", "hope", "not yet added"]
    assert session.project.setup.prompt_classes == dict.fromkeys(names, "") | {
        "billing": "about bills"
    }


def test_the_sheet_and_its_header_are_chosen_on_the_page(visit, open_bare, tmp_path):
    book = openpyxl.Workbook()
    for title in "May", "June":
        for text in [*(f"parcel {i} came late in {title}" for i in range(5)), "n/a"]:
            (book[title] if title in book else book.create_sheet(title)).append([text])
    book.save(path := tmp_path / "book.xlsx")
    page = visit(open_bare(path))
    expect(page.get_by_role("alert")).to_contain_text("Set “Sheet” to one of")
    look(page, "which-sheet")
    page.get_by_role("combobox", name="Sheet").select_option("June")
    page.get_by_role("radio", name="parcel 0").check()
    page.get_by_role("button", name="Start teaching").click()
    expect(page.get_by_role("alert")).to_contain_text("the header or a row of data")
    page.get_by_role("button", name="A row of data").click()
    expect(page.get_by_label("Header row")).to_have_value("0")
    expect(page.get_by_role("cell").first).to_have_text("parcel 0 came late in June")
    expect(page.get_by_text("1 row says nothing")).to_be_visible()
    look(page, "no-header")
    page.get_by_label("Keep the rows that say nothing").check()
    page.get_by_role("button", name="Start teaching").click()
    assert len({press(page, "1") for _ in range(5)} | {seen(page)}) == 6


def test_paging_shows_each_row_once_whatever_is_corrected(visit, open_bare):
    page, texts = visit(open_bare(), "#rows"), []
    for first in range(1, 121, 25):
        expect(page.get_by_role("status")).to_contain_text(f"{first}–")
        texts += page.locator(".clamped").all_inner_texts()
        if first < 50:
            page.get_by_role("table").get_by_role("button").first.press("Enter")
            seen(page)
            page.keyboard.press("2")
            expect(page.get_by_role("row").nth(1)).to_contain_text("deliveryYou")
        if first < 100:
            page.get_by_role("button", name="Next").click()
    assert len(texts) == len(set(texts)) == 120


def test_two_coders_measure_their_agreement_and_settle_a_conflict(visit, open_bare, sheet):
    long = "a question about a parcel that has not come, and that was sent by "
    session = open_bare(classes=["billing", f"{long}air", f"{long}sea"])
    a = visit(session, "?coder=a#team")
    expect(a.get_by_text("How well do people agree?")).to_be_visible()
    look(a, "team-empty")
    a.get_by_label("Rows that two people label").select_option("1")
    settled(a)
    a.get_by_label("Another coder’s name").fill("b")
    with a.context.expect_page() as opened:
        a.keyboard.press("Enter")
    b = opened.value
    step(a, "Teach")
    asked = [press(a, key) for key in "1232"]
    expect(b.get_by_text("two people label blind")).to_be_visible()
    look(b, "blind")
    assert [press(b, key) for key in "1233"] == asked
    expect(a.get_by_role("complementary")).to_contain_text("3 labels")
    step(a, "Rows")
    a.get_by_label("Which rows").select_option("labelled")
    expect(a.get_by_role("table")).to_contain_text("In conflict")
    look(a, "rows-team")
    step(a, "Team")
    figures = a.get_by_role("complementary")
    expect(figures).to_contain_text("75% agreement")
    expect(figures).to_contain_text("Cohen's kappa is 0.64")
    expect(figures).to_contain_text(f"{long}air and {long}sea")
    assert seen(a) == asked[-1]
    look(a, "team")
    a.keyboard.press("3")
    expect(a.get_by_text("No conflicts")).to_be_visible()
    expect(figures).to_contain_text("75% agreement")
    assert len(session.project.consensus.taught) == 4
