"""Every published chat template that trl holds, rendered by the runner and by transformers."""

import json
import random
import subprocess
import tempfile
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from transformers.utils.chat_template_utils import render_jinja_template

from texts import ROOT, mixed_text

SPECIAL = {"bos_token": "<s>", "eos_token": "</s>"}
Request = dict[str, Any]


def varied_request(rng: random.Random) -> Request:
    def text() -> str:
        return mixed_text(rng, ["<think>\n", "\n</think>\n\n", "<|im_end|>", "'", '"'])

    def tool(name: str) -> dict[str, Any]:
        properties = {"q": {"type": "string", "description": text()}, "n": {"type": "integer"}}
        parameters = {"type": "object", "properties": properties, "required": ["q"]}
        return {
            "type": "function",
            "function": {"name": name, "description": text(), "parameters": parameters},
        }

    tools = [tool(name) for name in ("search", "add")[: rng.randint(0, 2)]]
    messages: list[dict[str, Any]] = [{"role": "system", "content": text()}][: rng.randint(0, 1)]
    for _ in range(rng.randint(1, 3)):
        messages.append({"role": "user", "content": text()})
        if tools and rng.random() < 0.5:
            arguments = {"q": text(), "n": rng.choice([3, 0.5, None, True, [1, "a"], {"b": 1e-7}])}
            call = {
                "id": "abcdef123",
                "type": "function",
                "function": {"name": "search", "arguments": arguments},
            }
            messages.append({"role": "assistant", "content": rng.choice(["", text()]), "tool_calls": [call]})
            messages.append(
                {"role": "tool", "tool_call_id": "abcdef123", "name": "search", "content": text()}
            )
        messages.append({"role": "assistant", "content": text()})
    variables = rng.choice([{}, {"enable_thinking": False}, {"date_string": "1 Jan 2030"}])
    return {"messages": messages[:-1], "tools": tools, "chat_template_kwargs": variables}


def as_transformers_renders(source: str, request: Request) -> str | None:
    variables = SPECIAL | request["chat_template_kwargs"]
    try:
        texts, _ = render_jinja_template(
            [request["messages"]],
            request["tools"] or None,
            None,
            source,
            add_generation_prompt=True,
            **variables,
        )
    except Exception:  # a template may refuse a chat, and the runner must then do so too
        return None
    return str(texts[0])


def check_template(name: str, source: str) -> bool:
    rng = random.Random(3)
    requests = [varied_request(rng) for _ in range(500)]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "chat_template.jinja").write_text(source)
        Path(folder, "tokenizer_config.json").write_text(json.dumps(SPECIAL))
        lines = "".join(json.dumps(request) + "\n" for request in requests)
        command = [str(ROOT / "build/test-bin/reference_probe"), folder, "text"]
        output = subprocess.run(command, input=lines.encode(), stdout=subprocess.PIPE, check=True).stdout
    ours = [json.loads(line) for line in output.splitlines()]
    theirs = [as_transformers_renders(source, request) for request in requests]
    wrong = [(a, b) for a, b in zip(ours, theirs, strict=True) if (a if isinstance(a, str) else None) != b]
    print(f"  {name}: {500 - len(wrong)} of 500 are the same, of which both refuse {theirs.count(None)}")
    for a, b in wrong[:1]:
        print(f"    runner       {a!a}\n    transformers {b!a}")
    return not wrong


def check_templates() -> bool:
    print("chat templates")
    folder = Path(str(distribution("trl").locate_file("trl/chat_templates")))
    published = [path for path in sorted(folder.glob("*.jinja")) if "training" not in path.stem]
    return all([check_template(path.stem, path.read_text()) for path in published])
