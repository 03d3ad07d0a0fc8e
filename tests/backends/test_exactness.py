"""The engine against one plain forward pass for each prompt and label."""

import warnings

import numpy as np
import plain
import pytest
import torch
from exact import assert_exact, requests_of_length
from hypothesis import given
from hypothesis import strategies as st
from tiny import ARCHITECTURES, FALL_BACK, WINDOW, save_tiny

from handful import Engine, FewShotClassifier, HandfulError, HandfulWarning
from handful.backends.local import onednn
from handful.core.tokens import Request


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_architectures_inside_and_past_their_window(architecture, tmp_path):
    with warnings.catch_warnings(record=True, action="always") as notices:
        engine = Engine(save_tiny(tmp_path, architecture), device="cpu", pack_size=128)
        for length in (3, WINDOW - 4, 4 * WINDOW):
            assert_exact(engine, requests_of_length(length))
        assert_exact(engine, requests_of_length(4 * WINDOW)[::-1])  # now from the cache
    falls_back = architecture in FALL_BACK
    assert engine.packs != falls_back
    assert sum(n.category is HandfulWarning for n in notices) == falls_back


@pytest.mark.skipif(not onednn.available(), reason="this PyTorch has no oneDNN")
@pytest.mark.parametrize("faster", [False, True])
@pytest.mark.parametrize("architecture", ["llama", "qwen2"])
def test_either_library_of_matrix_products(architecture, faster, tmp_path, monkeypatch):
    monkeypatch.setattr(onednn, "is_faster_here", lambda: faster)
    engine = Engine(save_tiny(tmp_path, architecture), device="cpu")
    assert isinstance(engine.model.lm_head, onednn.OneDnnLinear) == faster
    assert engine.packs
    assert_exact(engine, requests_of_length(40))


def test_longrope_rows_do_not_depend_on_their_neighbours(tmp_path):
    rope = {"rope_type": "longrope", "rope_theta": 1e4, "original_max_position_embeddings": 50}
    rope |= {"short_factor": [1.0] * 4, "long_factor": [4.0] * 4, "factor": 4.0}
    engine = Engine(save_tiny(tmp_path, rope_parameters=rope, max_position_embeddings=200))
    assert_exact(engine, requests_of_length(5) + requests_of_length(80))


def test_a_window_that_the_model_hides_is_caught_when_first_crossed(tmp_path, monkeypatch):
    from handful.backends.local.attention import Pack

    attend = Pack.attend
    monkeypatch.setattr(Pack, "attend", lambda *arguments, softcap: attend(*arguments[:-1], None))
    engine = Engine(save_tiny(tmp_path, "mistral"), device="cpu")
    with pytest.warns(HandfulWarning, match=f"past {WINDOW} tokens"):
        assert_exact(engine, requests_of_length(3 * WINDOW))


tokens = st.lists(st.integers(4, 6), min_size=1, max_size=9).map(tuple)
requests = st.builds(Request, tokens, st.lists(tokens, min_size=1, max_size=3).map(tuple))


@given(st.lists(requests, min_size=1, max_size=5), st.integers(1, 12))
def test_any_tree_in_any_pack_size(engine, requests, pack_size):
    usual, engine._packed.pack_size = engine._packed.pack_size, pack_size
    try:
        assert_exact(engine, requests)
    finally:
        engine._packed.pack_size = usual


def test_hidden_states_and_inner_layers(engine):
    requests = [r._replace(pooled=3) for r in requests_of_length(20)]
    states = engine.states(requests, layers=[1])
    for i, request in enumerate(requests):
        model = plain.load(engine.name)[0]
        with torch.no_grad():
            layers = model(torch.tensor([request.prompt]), output_hidden_states=True).hidden_states
        expected = torch.stack([layers[1][0, -1], layers[1][0, -3:].mean(dim=0)])
        np.testing.assert_allclose(states.answer[i], layers[-1][0, -1], atol=1e-4)
        np.testing.assert_allclose(states.inner[i], expected, atol=1e-4)


def test_gemma_3n_gives_the_inner_states_of_its_active_stream(tmp_path):
    engine = Engine(save_tiny(tmp_path, "gemma3n_text", altup_active_idx=1), device="cpu")
    request = requests_of_length(5)[0]
    with torch.no_grad():
        output = plain.load(engine.name)[0](
            torch.tensor([request.prompt]), output_hidden_states=True
        )
    found = engine.states([request], layers=[1]).inner[0, 0]
    np.testing.assert_allclose(found, output.hidden_states[1][1, 0, -1], atol=1e-4)
    clf = FewShotClassifier(engine).fit(plain.TEXTS, plain.LABELS)
    np.testing.assert_allclose(clf.predict_proba(plain.QUERIES).sum(axis=1), 1)


def test_inner_states_of_an_unknown_shape_are_refused(tiny_model):
    def add_streams(_model, _inputs, output):
        if output.hidden_states:
            output.hidden_states = [torch.stack([s, s], dim=2) for s in output.hidden_states]

    engine = Engine(tiny_model, device="cpu")
    engine.model.register_forward_hook(add_streams)
    with pytest.raises(HandfulError, match=r"inner layers .* calibration"):
        FewShotClassifier(engine).fit(plain.TEXTS, plain.LABELS)
    FewShotClassifier(engine, calibration="batch").fit(plain.TEXTS, plain.LABELS)


def test_capped_attention_is_applied_in_bfloat16_too(tmp_path):
    capped = Engine(save_tiny(tmp_path / "a", "gemma2"), device="cpu", dtype="bfloat16")
    uncapped = Engine(
        save_tiny(tmp_path / "b", "gemma2", attn_logit_softcapping=None), device="cpu"
    )
    requests = requests_of_length(20)
    exact = Engine(capped.name, device="cpu").states(requests).answer
    error, effect = ((e.states(requests).answer - exact).norm() for e in (capped, uncapped))
    assert capped.packs
    assert capped.model.config._attn_implementation == "eager"
    assert error < effect / 3


def test_an_unknown_attention_argument_is_not_left_to_the_self_check(tmp_path):
    with pytest.warns(HandfulWarning, match="its attention takes s_aux"):
        engine = Engine(save_tiny(tmp_path, "gpt_oss"), device="cpu", dtype="bfloat16")
    assert not engine.packs


@pytest.mark.parametrize("name", ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_pretrained_models(name):
    clf = FewShotClassifier(name, scoring="iccd", device="cpu").fit(plain.TEXTS, plain.LABELS)
    assert clf.engine_.packs
    found = clf.predict_proba(plain.QUERIES)
    for query, probabilities in zip(plain.QUERIES[:2], found, strict=False):
        e = clf.explain(query)
        positive, negative = (
            plain.scores(name, prompt, clf.classes_) for prompt in (e.prompt, e.negative_prompt)
        )
        np.testing.assert_allclose(list(e.scores.values()), positive, atol=1e-4, rtol=0)
        odds = np.exp(2 * positive - negative)
        np.testing.assert_allclose(probabilities, odds / odds.sum(), atol=1e-4, rtol=0)
