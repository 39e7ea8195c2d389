"""Small seeded checkpoints with the architecture, tokenizer steps and chat template of each family.

The templates are the publishers' own, from the copies in Hugging Face's trl package.
"""

import json
from dataclasses import dataclass, field
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import torch
from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)
from transformers import AutoConfig, AutoModelForCausalLM

from texts import varied_texts

LLAMA_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
BEGIN = "<|begin_of_text|>"
VOCABULARY = 2100


@dataclass
class Family:
    model_type: str
    templates: list[str]
    config: dict[str, Any] = field(default_factory=dict)


# A short original context puts all three of the scaling's frequency bands within reach of 400 tokens.
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500000.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 128,
}
EXPERTS = {"num_experts": 8, "num_experts_per_tok": 3, "moe_intermediate_size": 96}
FAMILIES = {
    "Llama 3.x": Family("llama", ["llama3", "llama3_1", "llama3_2"], {"rope_parameters": LLAMA3_ROPE}),
    "Qwen2.5": Family("qwen2", ["qwen2_5", "qwen2_5_v2"], {"tie_word_embeddings": True}),
    "Qwen3": Family("qwen3", ["qwen3", "qwen3_v2", "qwen3_instruct_2507"], {"head_dim": 128}),
    "Qwen3 MoE": Family("qwen3_moe", [], EXPERTS | {"norm_topk_prob": True}),
    "Qwen3 MoE, not renormalised": Family("qwen3_moe", [], EXPERTS),
}


def make_tokenizer(is_llama: bool) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE(ignore_merges=is_llama))
    pattern = LLAMA_PATTERN if is_llama else LLAMA_PATTERN.replace("{1,3}", "")
    split = pre_tokenizers.Split(Regex(pattern), "isolated")
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([split, as_bytes])
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=2000, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(varied_texts(2000, []), trainer)

    description = json.loads(tokenizer.to_str())
    del description["model"]["merges"][-300:]  # leaves tokens that only ignore_merges can reach
    tokenizer = Tokenizer.from_str(json.dumps(description))
    if is_llama:
        tokenizer.add_special_tokens([BEGIN, "<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"])
        begin = processors.TemplateProcessing(f"{BEGIN} $A", special_tokens=[(BEGIN, 2000)])
        tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), begin])
    else:
        tokenizer.normalizer = normalizers.NFC()
        tokenizer.add_special_tokens(["<|im_start|>", "<|im_end|>"])
        tokenizer.add_tokens([AddedToken(text, normalized=False) for text in ("<think>", "</think>")])
    return tokenizer


def write_checkpoint(family: Family, folder: Path) -> None:
    sizes = {"hidden_size": 256, "intermediate_size": 400, "num_hidden_layers": 3, "vocab_size": VOCABULARY}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    config = AutoConfig.for_model(family.model_type, **sizes, **heads, **family.config)
    torch.manual_seed(1)
    model = AutoModelForCausalLM.from_config(config)
    with torch.no_grad():  # the default biases of 0 and gains of 1 would hide their absence
        for name, values in model.named_parameters():
            values.normal_(1 if "norm" in name else 0, 0.07 if values.dim() >= 2 else 0.3)
    model.to(torch.bfloat16).save_pretrained(folder, max_shard_size="1MB")
    make_tokenizer(family.model_type == "llama").save(str(folder / "tokenizer.json"))
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": BEGIN}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))


def write_template(name: str, folder: Path) -> None:
    source = distribution("trl").locate_file(f"trl/chat_templates/{name}.jinja")
    (folder / "chat_template.jinja").write_text(source.read_text())
