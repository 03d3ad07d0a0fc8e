"""Tiny random models of real architectures, with a real byte-level tokenizer. No download."""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
    PreTrainedTokenizerFast,
)

CORPUS = [
    "Text: the film was good and the food was bad\nLabel: positive",
    "Review: a dull and slow story, a great and warm story\nSentiment: negative",
    "my card lost card stolen billing issue login issue Label: card",
]
CHAT = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
SMALL = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 1024,
    "initializer_range": 0.2,  # large enough that a wrong mask or position shows in the scores
}
# Overrides that make a model wide enough for the fused layers, and so for int8.
WIDE = {"hidden_size": 64, "intermediate_size": 128, "head_dim": 64, "initializer_range": 0.15}
WINDOW = 24
SLIDING = {"sliding_window": WINDOW, "layer_types": ["sliding_attention", "full_attention"]}
ARCHITECTURES = {
    "llama": SMALL,
    "qwen2": SMALL | SLIDING | {"use_sliding_window": True},
    "mistral": SMALL | {"sliding_window": WINDOW},
    "gemma2": SMALL | SLIDING | {"final_logit_softcapping": 3.0, "attn_logit_softcapping": 0.2},
    "gemma3_text": SMALL | SLIDING,
    "gemma3n_text": SMALL
    | SLIDING
    | {
        "num_kv_shared_layers": 0,
        "vocab_size_per_layer_input": 400,
        "hidden_size_per_layer_input": 8,
        "laurel_rank": 4,
        "activation_sparsity_pattern": [0.0, 0.0],
    },
    "granite": SMALL | {"logits_scaling": 4.0},
    "gpt_oss": SMALL | SLIDING | {"num_local_experts": 2, "num_experts_per_tok": 2},
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 4, "initializer_range": 0.2},
    "gpt_neo": {
        "hidden_size": 32,
        "num_layers": 2,
        "num_heads": 4,
        "attention_types": [[["global", "local"], 1]],
        "window_size": WINDOW,
        "initializer_range": 0.2,
    },
    "bloom": {"hidden_size": 32, "n_layer": 2, "n_head": 4, "initializer_range": 0.2},
    "mamba": {"hidden_size": 32, "num_hidden_layers": 2, "state_size": 4},
    "lfm2": SMALL | {"layer_types": ["conv", "full_attention"], "block_multiple_of": 16},
}
FALL_BACK = {"gpt_neo", "bloom", "mamba", "lfm2", "gpt_oss"}  # these take plain passes


def make_tokenizer(bos=False, chat_template=CHAT, across_spaces=False):
    """With `across_spaces`, merges run over word boundaries, and so over a prompt's end."""
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(
        add_prefix_space=False, use_regex=not across_spaces
    )
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=400,
        special_tokens=["<|endoftext|>", "<s>", "<|im_start|>", "<|im_end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator(CORPUS, trainer)
    if bos:
        backend.post_processor = processors.TemplateProcessing(
            "<s> $A", special_tokens=[("<s>", 1)]
        )
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        bos_token="<s>",
        eos_token="<|endoftext|>",
        chat_template=chat_template,
    )


def save_tiny(folder, architecture="llama", tokenizer=None, seed=0, **overrides):
    """Write a model folder and return its path as a string."""
    tokenizer = tokenizer or make_tokenizer()
    ids = {"vocab_size": len(tokenizer), "bos_token_id": 1, "eos_token_id": 0, "pad_token_id": None}
    config = AutoConfig.for_model(architecture, **ids | ARCHITECTURES[architecture] | overrides)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def save_entailment(folder, kind="deberta-v2", labels=("entailment", "not_entailment"), **sizes):
    """A classifier of pairs. As DeBERTa it has the attention of version 3, with few buckets."""
    tokenizer = make_tokenizer(chat_template=None)
    tokenizer.pad_token = end = tokenizer.eos_token
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(
        pair=f"{end} $A {end} $B {end}", special_tokens=[(end, tokenizer.eos_token_id)]
    )
    settings = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    settings |= {"num_hidden_layers": 1, "pad_token_id": tokenizer.pad_token_id, **sizes}
    if kind == "deberta-v2":
        settings |= {"relative_attention": True, "share_att_key": True, "position_buckets": 16}
        settings |= {"pos_att_type": ["p2c", "c2p"], "norm_rel_ebd": "layer_norm"}
        settings |= {"position_biased_input": False, "pooler_hidden_size": settings["hidden_size"]}
    settings["id2label"] = dict(enumerate(labels))
    config = AutoConfig.for_model(kind, vocab_size=len(tokenizer), **settings)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
