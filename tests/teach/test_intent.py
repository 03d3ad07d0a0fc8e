"""The page saves only what each person meant. These run in real Chromium, mostly with no model."""

import threading

import pytest
from page_driver import TwoTabs, press, row_of, seen, settled, step, twice
from playwright.sync_api import expect


def stored(session):
    rows = session.project.consensus.rows.values()
    return {row.texts[0]: row.names for row in rows}


def option(page, name):
    return page.get_by_role("listbox").get_by_role("option", name=name)


@pytest.mark.parametrize("name", ["teach", "check"])
def test_a_second_click_or_key_answers_no_second_row(visit, open_bare, name):
    page, meant = visit(session := open_bare(), f"#{name}"), {}
    for target, names in (
        (option(page, "delivery"), ["delivery"]),
        ("3", ["account"]),
        ("ArrowRight", None),
    ):
        meant[seen(page)] = names
        twice(page, target)
    expect(page.get_by_placeholder("only just come")).to_be_visible()
    meant[seen(page)] = ["billing"]
    option(page, "billing").click()
    seen(page)  # a slow double-click, which only the browser knows for one
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    settled(page)
    assert stored(session) == meant


def test_a_second_click_changes_no_label_and_removes_no_second_class(visit, open_bare):
    page = visit(session := open_bare(classes=list("abcdefgh")), "#rows")
    for line in 2, 4, 6:
        twice(page, page.get_by_role("table").get_by_role("button").nth(line))
        expect(page.get_by_role("dialog")).to_be_visible()
        page.keyboard.press("Escape")
    step(page, "Set up")
    twice(page, page.get_by_role("button", name="Remove b"))
    assert not stored(session) and "".join(session.scheme.descriptions) == "acdefgh"


def test_enter_saves_the_ticks_and_does_nothing_else(visit, open_bare):
    page = visit(session := open_bare(multi_label=True))
    first = press(page, "0")
    press(page, "0")
    for button in "Undo", "Skip":
        seen(page)
        page.get_by_role("button", name=button).click()
        text = seen(page)
        option(page, "billing").click()
        page.keyboard.press("3")
        page.keyboard.press("Enter")
        seen(page)
        page.keyboard.press("Enter")
        settled(page)
        assert stored(session)[text] == ["billing", "account"]
    assert stored(session)[first] == [] and len(stored(session)) == 4


@pytest.mark.parametrize(
    ("classes", "typed"),
    [
        (["room service", "room"], "room"),
        (["5 stars", "4 stars", "3 stars", "2 stars"], "2 stars"),
        (["10", "1", "0"], "1"),
        (["tier 1", "tier 2"], "tier 2"),
        (["résumé", "resume"], "resume"),
    ],
)
def test_a_typed_name_is_the_class_of_that_name(visit, open_bare, classes, typed):
    page = visit(session := open_bare(classes=classes))
    text = seen(page)
    page.keyboard.type(f"{typed}\n", delay=30)
    expect(page.get_by_role("log")).to_contain_text(f"Saved {typed} for")
    assert stored(session) == {text: [typed]}


def test_numbers_keep_their_meaning_while_the_row_shows(visit, open_session, monkeypatch):
    session, may_load = (
        open_session(classes=[f"class {c}" for c in "abcdefghijkl"]),
        threading.Event(),
    )
    teach = session.worker._teach
    monkeypatch.setattr(session.worker, "_teach", lambda: may_load.is_set() and teach())
    page = visit(session)
    text, names = seen(page), page.locator(".choices .name")
    before = names.all_inner_texts()
    may_load.set()
    session.scheme = session.scheme.without("class a").added("class m").moved_up("class d")
    expect(page.get_by_role("option").last).to_contain_text("%")
    expect(names).to_have_text([*before, "class m"])
    page.keyboard.press("1")  # its class has gone
    press(page, "3")
    assert stored(session) == {text: ["class c"]}


def test_keys_during_a_slow_save(visit, open_bare, monkeypatch):
    page, may_save = visit(session := open_bare()), threading.Event()
    texts, add = [press(page, key) for key in "123"], session.project.add
    monkeypatch.setattr(session.project, "add", lambda codings: may_save.wait(60) and add(codings))
    seen(page)
    for key in "1", "2", "ArrowRight", "ArrowLeft", "ArrowLeft", "ArrowLeft", "3":
        page.keyboard.press(key)
    may_save.set()
    assert seen(page) == texts[1] and stored(session) == {texts[0]: ["billing"]}
    expect(page.get_by_role("log")).to_have_text(f"Took back delivery for “{texts[1]}”")
    page.get_by_role("button", name="Redo").click()
    settled(page)
    assert stored(session) == {texts[0]: ["billing"], texts[1]: ["delivery"]}


def test_undoing_a_correction_brings_the_label_back_and_not_the_row(visit, open_bare):
    page = visit(session := open_bare())
    text = press(page, "1")
    step(page, "Rows")
    page.get_by_label("Which rows").select_option("labelled")
    page.get_by_role("button", name="billing").press("Enter")
    seen(page)
    page.keyboard.press("2")
    expect(page.get_by_role("dialog")).to_have_count(0)
    step(page, "Teach")
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_role("log")).to_contain_text("It is billing again")
    skipped = press(page, "ArrowRight")
    assert stored(session) == {text: ["billing"], skipped: None}


def test_each_tab_has_its_own_rows_and_its_own_undo(visit, open_bare):
    session = open_bare()
    one, two = visit(session), visit(session)
    assert seen(one) != seen(two)
    press(one, "1")
    theirs = press(two, "2")
    press(one, "ArrowLeft")
    one.keyboard.press("ArrowLeft")
    shown = seen(one)
    assert stored(session) == {theirs: ["delivery"]}

    session.answer(session.search(shown)[1][0].item.key, ["account"])  # as from a third tab
    expect(one.get_by_role("complementary")).to_contain_text("2 labels")
    expect(row_of(one)).to_have_text(shown)
    press(one, "ArrowRight")
    expect(one.get_by_role("alert")).to_contain_text("was answered in another tab")
    assert stored(session) == {theirs: ["delivery"], shown: ["account"]}


def test_an_answer_after_the_server_has_died_is_not_called_saved(visit, open_bare, serve):
    page = visit(session := open_bare(), "#rows")
    page.get_by_role("table").get_by_role("button").first.press("Enter")
    seen(page)
    serve.stop()
    expect(page.locator("#alerts")).to_contain_text("handful has stopped")
    page.keyboard.press("1")
    expect(page.get_by_role("alert")).to_contain_text("count it as not saved")
    assert not stored(session)


@pytest.mark.parametrize(("coders", "several"), [(["", ""], False), (["a", "b"], True)])
def test_random_actions_from_two_tabs(visit, open_bare, coders, several):
    session = open_bare(classes=(classes := ["room service", "room", "food"]), multi_label=several)
    pages = [visit(session, f"?coder={coder}#teach") for coder in coders]
    tabs = TwoTabs(pages, coders, classes, several, seed=1)
    assert not tabs.run(30)
    assert len(tabs.meant()) > 4 and tabs.tally["undo"] and tabs.tally["correct"]
