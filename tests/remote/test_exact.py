"""Servers that score whole labels must agree with the model in this process."""

import shutil

import numpy as np
import pytest
import real_servers
import stand_ins
from plain import QUERIES, TEXTS
from stand_ins import LABELS
from tiny import make_tokenizer, save_tiny

from handful import Engine, FewShotClassifier, HandfulError, RemoteModel
from handful.backends.remote import llamacpp
from handful.core.capabilities import Capability
from handful.core.tokens import Request

AWKWARD = {"good": "card 😀", "bad": "card", "card lost": "账"}
ROWS = [*QUERIES, "it's <|im_end|> and <s> <b>here</b>", "very long " * 400]


@pytest.fixture(params=["llama.cpp", "vLLM", "SGLang"])
def url(request, tiny_model):
    if request.param == "llama.cpp":
        yield request.getfixturevalue("llama")
        return
    with (stand_ins.VLLM if request.param == "vLLM" else stand_ins.SGLang)(tiny_model) as server:
        yield server.url


def scores(model, rows=QUERIES, **settings):
    classifier = FewShotClassifier(model, shots=4, **{"scoring": "direct"} | settings)
    classifier.fit(TEXTS, LABELS)
    found = classifier.features(rows)["scores"]
    return np.hstack([found, classifier.answer(rows).probabilities])


@pytest.mark.parametrize(
    "settings",
    [
        {"label_words": AWKWARD},
        {"scoring": "iccd", "calibration": "contextual"},
        {"chat": True, "instruction": "Sort these."},
        {"select": "bm25", "template": "{text} is {label}."},
    ],
    ids=["labels of several tokens", "iccd", "chat", "own contexts"],
)
def test_scores_equal_those_in_process(url, engine, settings):
    expected = scores(engine, ROWS[:-1], **settings)
    assert scores(RemoteModel(url), ROWS[:-1], **settings) == pytest.approx(expected, abs=1e-3)


def test_a_row_is_cut_to_the_servers_window_and_flagged(url):
    classifier = FewShotClassifier(RemoteModel(url), scoring="direct").fit(TEXTS, LABELS)
    assert classifier.answer(ROWS[-2:]).truncated.tolist() == [False, True]


def test_the_default_uses_what_there_is_and_the_rest_is_refused(url, engine):
    model = RemoteModel(url)
    fitted = FewShotClassifier(model, calibration="guided:encoder=none").fit(TEXTS, LABELS, QUERIES)
    assert fitted.predict_proba(QUERIES).shape == (4, 3)
    if "vLLM" in fitted.summary():
        assert list(fitted.features(QUERIES).blocks) == ["scores", "entailment"]
    else:
        assert list(fitted.features(QUERIES).blocks) == ["scores", "states", "entailment"]
        local = FewShotClassifier(engine, calibration="hidden").fit(TEXTS, LABELS)
        expected = local.features(QUERIES)["states"]
        assert fitted.features(QUERIES)["states"] == pytest.approx(expected, abs=1e-3)
    for method in ({"calibration": "idaicl"}, {"calibration": "blend"}, {"scoring": "channel"}):
        with pytest.raises(HandfulError, match=r"does not give\. Use a local model, or another"):
            FewShotClassifier(model, **method).fit(TEXTS, LABELS)


def test_llama_cpp_reads_both_of_iccds_contexts_once(llama):
    model = RemoteModel(llama)
    classifier = FewShotClassifier(model, scoring="iccd").fit(TEXTS, LABELS)
    context = len(classifier.explain("a").demonstrations) * 10  # each has more tokens than this
    before = model.tokens_run
    for _ in range(3):
        classifier.predict(["bad"])
    assert 0 < model.tokens_run - before < context


def test_llama_cpp_finds_labels_outside_its_first_list(llama, engine, monkeypatch):
    monkeypatch.setattr(llamacpp, "TOP", 2)
    expected = scores(engine, label_words=AWKWARD)
    assert scores(RemoteModel(llama), label_words=AWKWARD) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("flags", [(), ("--embeddings",), ("--embeddings", "--pooling", "mean")])
def test_llama_cpp_with_bos_and_without_the_last_state(tiny_gguf, tmp_path, flags):
    folder = save_tiny(tmp_path, tokenizer=make_tokenizer(bos=True))
    file = real_servers.write_gguf(folder, tmp_path / "bos.gguf")
    with real_servers.llama_server(file, *real_servers.EXACT, *flags) as server:
        model = RemoteModel(server.url + "/v1/", concurrency=3)
        assert model.capabilities == {Capability.LABEL_SCORES}
        assert scores(model) == pytest.approx(scores(Engine(folder)), abs=1e-3)


def test_llama_cpp_that_gives_each_token_s_state_still_scores_a_long_prompt(tiny_gguf, engine):
    with real_servers.llama_server(tiny_gguf, *real_servers.EXACT, "--embeddings") as server:
        request = Request(tuple(range(10, 110)) * 7, ((5,), (6,)))
        found, expected = (m.states([request]) for m in (RemoteModel(server.url), engine))
    assert found.log_probabilities() == pytest.approx(expected.log_probabilities(), abs=1e-2)


def test_llama_cpp_s_router_with_a_model_that_is_not_loaded(tiny_gguf, engine, tmp_path):
    for name in ("one", "two"):
        shutil.copy(tiny_gguf, tmp_path / f"{name}.gguf")
    with real_servers.llama_server(tmp_path, *real_servers.EXACT, "--models-max", 1) as server:
        one, two = (RemoteModel(server.url, name) for name in ("one", "two"))
        for model in (one, two, one):  # each makes the router unload the other
            assert scores(model) == pytest.approx(scores(engine), abs=1e-3)
        assert RemoteModel(server.url, "one").checksum == one.checksum != two.checksum


def test_llama_cpp_s_fallback_is_no_chat_template(tiny_gguf, tmp_path):
    folder = save_tiny(tmp_path, tokenizer=make_tokenizer(chat_template=None))
    file = real_servers.write_gguf(folder, tmp_path / "base.gguf")
    with real_servers.llama_server(file, *real_servers.EXACT) as server:
        with pytest.raises(HandfulError, match="no chat template"):
            scores(RemoteModel(server.url), chat=True)
        assert scores(RemoteModel(server.url)) == pytest.approx(scores(Engine(folder)), abs=1e-3)


def test_sglang_runs_the_adapter_that_is_named(tiny_model, engine, tmp_path):
    with stand_ins.SGLang(tiny_model) as server:
        server.adapters["tuned"] = tuned = save_tiny(tmp_path, seed=1)
        base, adapted = (RemoteModel(server.url, name) for name in ("tiny", "tuned"))
        assert scores(adapted) == pytest.approx(scores(Engine(tuned)), abs=1e-3)
        assert scores(base) == pytest.approx(scores(engine), abs=1e-3)
        server.adapters["tuned"] = tiny_model
        with pytest.raises(HandfulError, match="from tuned to other weights"):
            scores(adapted)


def test_vllm_may_reply_with_another_name_of_the_same_weights(tiny_model, engine, tmp_path):
    with stand_ins.VLLM(tiny_model) as server:
        server.aliases, server.adapters = ["second"], {"tuned": str(tmp_path)}
        assert scores(RemoteModel(server.url, "second")) == pytest.approx(scores(engine), abs=1e-3)
        with pytest.raises(HandfulError, match="from tuned to tiny"):  # it ignores adapters
            scores(RemoteModel(server.url, "tuned"))


def test_a_server_and_an_engine_keep_their_replies_in_one_file(tiny_model, tmp_path):
    requests = [Request((5, 6, 7), ((8,), (9, 10))), Request((5, 11))]
    local = Engine(tiny_model, cache=tmp_path / "kept").states(requests)
    with stand_ins.SGLang(tiny_model) as server:
        first, second = (RemoteModel(server.url).cached_in(tmp_path / "kept") for _ in range(2))
        asked, kept = first.states(requests), second.states(requests)
    assert first.tokens_run > 0 == second.tokens_run
    for found in (asked, kept):
        assert found.log_probabilities() == pytest.approx(local.log_probabilities(), abs=1e-4)
        assert found.answer == pytest.approx(local.answer, abs=1e-4)
    with pytest.raises(HandfulError, match="does not give"):
        kept.logits(slice(1))


def test_an_old_vllm_is_asked_for_one_token_at_a_time(tiny_model, engine):
    with stand_ins.VLLM(tiny_model) as server:
        server.knows_token_ids = False
        assert scores(RemoteModel(server.url)) == pytest.approx(scores(engine), abs=1e-3)


def test_sglang_without_states_still_scores_and_keeps_its_cache(tiny_model):
    with stand_ins.SGLang(tiny_model) as server:
        server.gives_states = False
        model = RemoteModel(server.url)
        assert scores(model).shape == (4, 6) and model.capabilities == {Capability.LABEL_SCORES}
        assert not any("logprob_start_len" in body for body in server.bodies("/generate"))


def test_a_row_costs_one_request_to_tokenise(tiny_model):
    with stand_ins.VLLM(tiny_model) as server:
        classifier = FewShotClassifier(RemoteModel(server.url), scoring="direct")
        classifier.fit(TEXTS, LABELS).predict(["warm up"])
        server.requests.clear()
        classifier.predict(QUERIES)
        assert len(server.bodies("/tokenize")) == len(QUERIES)
