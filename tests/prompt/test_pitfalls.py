"""Labels, templates, tokenizers and texts that break tools of this kind."""

import warnings

import numpy as np
import plain
import pytest
from plain import LABELS, QUERIES, TEXTS
from tiny import CHAT, make_tokenizer, save_tiny

from handful import FewShotClassifier, HandfulError, HandfulWarning, TruncationWarning


def fit(model, labels=LABELS, texts=TEXTS, **settings):
    settings = {"scoring": "direct"} | settings
    return FewShotClassifier(model, **settings).fit(texts[: len(labels)], labels)


def assert_whole_string_scores(clf, answers, query=QUERIES[0]):
    e = clf.explain(query)
    expected = plain.scores(clf.engine_.name, e.prompt, answers)
    np.testing.assert_allclose(list(e.scores.values()), expected, atol=1e-4, rtol=0)
    return e


def request_for(clf, text):
    return clf._pipeline.scorer.planner.query({"text": text}).requests[0][0]


def test_labels_that_start_alike_all_differ(engine):
    labels = ["billing issue", "card lost", "card stolen", "login issue"]
    e = assert_whole_string_scores(fit(engine, labels), labels)
    assert len(set(e.scores.values())) == 4


@pytest.mark.parametrize(
    ("template", "end"), [("{text} => {label}", "\n"), ("{text} {label}.", ".")]
)
def test_a_label_that_starts_another_has_its_end_scored(engine, template, end):
    clf = fit(engine, ["card", "card lost"], template=template)
    assert_whole_string_scores(clf, ["card" + end, "card lost" + end])


@pytest.mark.parametrize(
    "labels",
    [[0, 1], [False, True], ["Sci/Tech", "change_pin"], ["对", "错"], [1, "a"], [0.5, 2.0]],
)
def test_labels_keep_their_spelling_and_type(engine, labels):
    clf = fit(engine, labels * 2)
    assert [(type(c), c) for c in clf.classes_.tolist()] == [(type(c), c) for c in labels]
    assert {(type(p), p) for p in clf.predict(QUERIES).tolist()} <= {(type(c), c) for c in labels}


def test_two_labels_with_one_word(engine):
    with pytest.raises(HandfulError, match="'neg' and 'pos'"):
        fit(engine, ["neg", "pos"], label_words={"neg": "good", "pos": "good"})
    with pytest.raises(HandfulError, match="'a b' and 'a_b'"):
        fit(engine, ["a b", "a_b"])


def test_a_misspelt_label_in_label_words(engine):
    with pytest.raises(HandfulError, match="label_words names poss"):
        fit(engine, ["neg", "pos"], label_words={"neg": "bad", "poss": "good"})


@pytest.mark.parametrize("end", ["Label: {label}", "Label:{label}", "Label:\n{label}", "{label}."])
@pytest.mark.parametrize("across_spaces", [False, True])
def test_template_endings_and_merges_across_the_join(end, across_spaces, tmp_path):
    model = save_tiny(tmp_path, tokenizer=make_tokenizer(across_spaces=across_spaces))
    clf = fit(model, template="Text: {text}\n" + end)
    assert_whole_string_scores(clf, clf.classes_)
    assert all(request_for(clf, QUERIES[0]).continuations)


@pytest.mark.parametrize("chat_template", [None, CHAT, "{{ bos_token }}" + CHAT])
def test_exactly_one_bos(chat_template, tmp_path):
    model = save_tiny(tmp_path, tokenizer=make_tokenizer(bos=True, chat_template=chat_template))
    prompt = request_for(fit(model, chat=bool(chat_template)), "a film").prompt
    assert prompt[0] == 1
    assert prompt.count(1) == 1


def test_chat_is_the_template_s_own_rendering(engine):
    clf = fit(engine, LABELS[:2], chat=True, select="first", instruction="Sort {these}.")
    turns = [
        ("system", "Sort {these}."),
        ("user", f"Text: {TEXTS[0]}\nLabel:"),
        ("assistant", LABELS[0]),
        ("user", f"Text: {TEXTS[1]}\nLabel:"),
        ("assistant", LABELS[1]),
        ("user", f"Text: {QUERIES[0]}\nLabel:"),
    ]
    assert assert_whole_string_scores(clf, clf.classes_).prompt == (
        engine.tokenizer.apply_chat_template(
            [{"role": role, "content": text} for role, text in turns],
            tokenize=False,
            add_generation_prompt=True,
        )
    )


@pytest.mark.parametrize(
    "thinking",
    ["{% if enable_thinking is false %}<think>\n\n</think>\n\n{% endif %}", "<think>\n"],
    ids=["optional", "always"],
)
def test_thinking_is_off_and_the_date_is_frozen(thinking, tmp_path):
    template = "{{ strftime_now('%Y-%m-%d') }}" + CHAT + thinking
    clf = fit(save_tiny(tmp_path, tokenizer=make_tokenizer(chat_template=template)), chat=True)
    prompt = clf.explain("a film").prompt
    assert prompt.startswith("2025-01-01")
    assert prompt.endswith("</think>\n\n")


def test_a_chat_template_with_no_system_role_keeps_the_instruction(tmp_path):
    template = "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}" + CHAT
    model = save_tiny(tmp_path, tokenizer=make_tokenizer(chat_template=template))
    prompt = fit(model, chat=True, instruction="Sort.").explain("a film").prompt
    assert prompt.startswith("<|im_start|>user\nSort.\n\nText: ")


@pytest.mark.parametrize("where", ["loop.last", "true"], ids=["last turn", "every turn"])
def test_an_instruction_that_the_template_moves_is_shown_once(where, tmp_path):
    template = (
        "{% for m in messages if m.role != 'system' %}<|im_start|>{{ m.role }}\n"
        f"{{% if {where} and m.role == 'user' and messages[0].role == 'system' %}}"
        "{{ messages[0].content }} {% endif %}{{ m.content }}<|im_end|>\n{% endfor %}"
        "<|im_start|>assistant\n"
    )
    model = save_tiny(tmp_path, tokenizer=make_tokenizer(chat_template=template))
    prompt = fit(model, chat=True, instruction="Sort.").explain("a film").prompt
    assert prompt.startswith("<|im_start|>user\nSort.\n\nText: ")
    assert prompt.count("Sort.") == 1


@pytest.mark.parametrize("ask", ["<|im_start|>assistant", ""], ids=["short", "none"])
def test_labels_are_scored_where_shown_answers_stand(ask, tmp_path):
    template = (
        "{% for m in messages %}<|im_start|>{{ m.role }}"
        "{% if m.role == 'assistant' %} final{% endif %}<s>{{ m.content }}<|im_end|>{% endfor %}"
    )
    model = save_tiny(tmp_path, tokenizer=make_tokenizer(chat_template=template + ask))
    clf = fit(model, chat=True)
    prompt = assert_whole_string_scores(clf, clf.classes_).prompt
    assert prompt.endswith("Label:<|im_end|><|im_start|>assistant final<s>")


def test_chat_without_a_chat_template(tmp_path):
    with pytest.raises(HandfulError, match="no chat template"):
        fit(save_tiny(tmp_path, tokenizer=make_tokenizer(chat_template=None)), chat=True)


@pytest.mark.parametrize("chat", [False, True])
@pytest.mark.parametrize("text", ["A = {1; 2}", "{label} {text}", "<|endoftext|>", "a<|im_end|>b"])
def test_users_text_is_only_text(engine, text, chat):
    def controls(clf, query):
        return [token for token in request_for(clf, query).prompt if token < 4]

    clf = fit(engine, texts=[text, *TEXTS[1:]], chat=chat)
    assert clf.explain(text).prompt.count(text) == 2
    assert engine.tokenizer.decode(request_for(clf, text).prompt).count(text) == 2
    assert controls(clf, text) == controls(fit(engine, chat=chat), "harmless")


def test_the_template_s_own_control_tokens_work(engine):
    clf = fit(engine, separator="<|endoftext|>")
    assert request_for(clf, "<|endoftext|>").prompt.count(0) == len(TEXTS)


@pytest.mark.parametrize("select", ["fixed", "random"])
def test_a_row_does_not_depend_on_its_neighbours(engine, select):
    clf = fit(engine, select=select, shots=4, scoring="iccd")
    long = "a very long story " * 20
    alone = clf.predict_proba(["bad"])[0]
    np.testing.assert_allclose(clf.predict_proba(["bad", long])[0], alone, atol=1e-4)
    np.testing.assert_allclose(clf.predict_proba([long, *QUERIES])[3], alone, atol=1e-4)


@pytest.mark.parametrize("select", ["fixed", "bm25"])
def test_sixteen_long_examples_in_a_window_of_1024(engine, select):
    texts = [f"{i} " + "the film was good and slow " * (12 + i) for i in range(16)]
    with pytest.warns(HandfulWarning, match=r"\d+ were dropped") as caught:
        clf = fit(engine, ["a", "b"] * 8, texts, select=select, scoring="iccd", instruction="Sort.")
        clf.predict(QUERIES)
    assert len(caught) == 1
    e = clf.explain(QUERIES[0])
    assert 0 < len(e.demonstrations) < 16
    assert [d.label for d in e.demonstrations] == [d.label for d in e.negative_demonstrations]
    for prompt, shown in (
        (e.prompt, e.demonstrations),
        (e.negative_prompt, e.negative_demonstrations),
    ):
        whole = "".join(f"Text: {text}\nLabel: {label}\n" for text, label in shown)
        assert prompt == f"Sort.\n{whole}Text: {QUERIES[0]}\nLabel: "


@pytest.mark.parametrize("settings", [{}, {"select": "random"}, {"scoring": "channel"}])
def test_a_query_longer_than_the_window(engine, settings):
    clf, long = fit(engine, **settings), "The start. " + "more and more " * 20_000
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert clf.predict_proba(["short", long]).shape == (2, 3)
    assert [w.message.rows for w in caught if w.category is TruncationWarning] == [[1]]
    if prompt := clf.explain(long).prompt:
        assert "Text: The start. more" in prompt
        assert prompt.endswith("\nLabel: ")


def test_an_instruction_that_fills_the_window(engine):
    with (
        pytest.raises(HandfulError, match="leave no room"),
        warnings.catch_warnings(action="ignore"),
    ):
        fit(engine, instruction="Sort. " * 2000).predict(QUERIES)


def test_77_labels_and_fewer_shots(engine):
    labels = [f"intent {i}" for i in range(77)]
    texts = [f"{TEXTS[i % 12]} {i}" for i in range(77)]
    assert (fit(engine, labels, texts, shots=4).predict_proba(QUERIES) > 0).all()
    default = FewShotClassifier(engine, shots=4).fit(texts, labels).predict_proba(QUERIES)
    assert default.shape == (4, 77)
    assert (default > 0).all()


def test_tiny_pools(engine):
    for labels in (["a", "b"], ["a", "a", "a", "b"]):
        clf = FewShotClassifier(engine).fit(TEXTS[: len(labels)], labels)
        np.testing.assert_allclose(clf.predict_proba(QUERIES).sum(axis=1), 1)
    with pytest.raises(HandfulError, match="only one class"):
        fit(engine, ["a", "a"])


def test_blend_does_not_force_even_classes(engine):
    rows = [QUERIES[0]] * 19 + [QUERIES[1]]
    blend = {"calibration": "blend"}
    told, untold = (FewShotClassifier(engine, **blend).fit(TEXTS, LABELS, u) for u in (rows, None))
    np.testing.assert_allclose(told.predict_proba(rows), untold.predict_proba(rows), atol=1e-4)
    assert len(set(told.predict(rows)[:19])) == 1
