"""Each check prints its figures and says whether it passed."""

import json
import subprocess
import tempfile
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM, AutoTokenizer

from texts import ROOT, varied_chats, varied_texts

PASSAGE = (
    "A lighthouse keeper on a northern island kept a diary for 31 years. Each morning she wrote down the "
    "wind, the height of the waves and the names of passing ships. When the light was automated in 1974, the "
    "diaries went to a museum, where scientists later used them to study how storms had changed.\n\n"
    "def mean(heights):\n    return sum(heights) / len(heights)\n\n"
) + "".join(f"On day {day} the keeper counted {day * day % 17} ships.\n" for day in range(40))


def probe(folder: Path, requests: list[dict[str, Any]]) -> list[list[int]]:
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    command = [ROOT / "build/test-bin/reference_probe", folder]
    result = subprocess.run(command, input=lines, stdout=subprocess.PIPE, text=True, check=True)
    return [json.loads(line) for line in result.stdout.splitlines()]


def same_ids(what: str, folder: Path, requests: list[dict[str, Any]], expected: list[list[int]]) -> bool:
    rows = zip(requests, expected, probe(folder, requests), strict=True)
    wrong = [(request, theirs, ours) for request, theirs, ours in rows if theirs != ours]
    print(f"  {what}: {len(requests) - len(wrong)} of {len(requests)} give the same token ids")
    for request, theirs, ours in wrong[:3]:
        print(f"    {request!a}\n    reference {theirs}\n    runner    {ours}")
    return not wrong


def check_tokens(folder: Path) -> bool:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    texts = varied_texts(5000, [token.content for token in tokenizer.get_added_tokens_decoder().values()])
    expected = [encoding.ids for encoding in tokenizer.encode_batch(texts)]
    return same_ids("strings", folder, [{"prompt": text} for text in texts], expected)


def check_chats(folder: Path, what: str = "chats") -> bool:
    # transformers may rebuild a tokenizer from its class, so it only renders; the checkpoint's file splits.
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    render = AutoTokenizer.from_pretrained(folder).apply_chat_template
    variables = [{"date_string": "1 Jan 2030", "enable_thinking": thinking} for thinking in (True, False)]
    cases = list(zip(varied_chats(500), cycle(variables)))
    prompts = [render(chat, add_generation_prompt=True, tokenize=False, **given) for chat, given in cases]
    expected = [tokenizer.encode(prompt, add_special_tokens=False).ids for prompt in prompts]
    requests = [{"messages": chat, "chat_template_kwargs": given} for chat, given in cases]
    return same_ids(what, folder, requests, expected)


def check_logits(folder: Path) -> bool:
    """Passes if the runner is about as near to fp32 transformers as bf16 transformers is, or nearer."""
    tokens = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(PASSAGE).ids[:400]

    def reference(dtype: torch.dtype) -> Any:  # noqa: ANN401
        with torch.no_grad():
            model = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype)
            return model(torch.tensor([tokens])).logits[0].double().numpy()

    exact = reference(torch.float32)
    with tempfile.NamedTemporaryFile() as file:
        probe(folder, [{"prompt": tokens, "logits": file.name}])
        ours = np.fromfile(file.name, dtype=np.float32).reshape(exact.shape)
    errors = []
    for name, logits in (("runner", ours), ("transformers at bf16", reference(torch.bfloat16))):
        errors.append(float(np.linalg.norm(logits - exact) / np.linalg.norm(exact)))
        agreeing = (logits.argmax(1) == exact.argmax(1)).sum()
        print(
            f"  logits, {name} against fp32: relative error {errors[-1]:.4f}, "
            f"largest {np.abs(logits - exact).max():.3f}, same top token at {agreeing} of {len(tokens)}"
        )
    return errors[0] <= 1.25 * errors[1]
