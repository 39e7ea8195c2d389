"""Runs the command in the arguments with a fresh OpenAI-compatible server at $OPENAI_BASE_URL.

The server is also the command's proxy, so a tool that calls out is refused and fails the run.
"""

import json
import os
import subprocess
import sys
import threading
import time
import uuid
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from scenario import answer

seen: Counter[str] = Counter()
refused: list[str] = []


def chat(prompt: str) -> dict[str, Any]:
    seen[prompt] += 1
    message: dict[str, Any] = {"role": "assistant", "content": answer(prompt, seen[prompt])}
    if prompt == "Look up 7":
        function = {"name": "lookup", "arguments": '{"n":7}'}
        call = {"id": f"call_{seen[prompt]}", "type": "function", "function": function}
        message |= {"content": None, "tool_calls": [call]}
    reason = "stop" if message["content"] else "tool_calls"
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex[:12]}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": "m-1",
        "system_fingerprint": "fp_1",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 1, "total_tokens": 11},
    }


def likelihoods(tokens: list[int]) -> dict[str, Any]:
    """A token is a byte, and a text that ends in Yes is the likelier."""
    values = [-0.125 if bytes(tokens).endswith(b"Yes") else -1.0] * (len(tokens) + 1)
    logprobs = {"token_logprobs": values, "top_logprobs": [{"Y": -0.125}] * len(values)}
    return {"choices": [{"index": 0, "logprobs": logprobs}]}


class Handler(BaseHTTPRequestHandler):
    def send(self, status: int, body: dict[str, Any]) -> None:
        data = json.dumps(body).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_CONNECT(self) -> None:
        refused.append(self.path)
        self.send(403, {})

    def do_GET(self) -> None:
        if self.path != "/tokenizer_info":
            return self.do_CONNECT()
        self.send(200, {"eos_token": "\n"})

    def do_POST(self) -> None:
        if self.path not in ("/tokenize", "/v1/completions", "/v1/chat/completions"):
            return self.do_CONNECT()
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/tokenize":
            self.send(200, {"tokens": list(body["prompt"].encode())})
        elif self.path == "/v1/completions":
            self.send(200, likelihoods(body["prompt"][0]))
        elif body["messages"][-1]["content"] == "Fail":
            self.send(400, {"error": {"message": "Bad prompt", "type": "invalid_request_error"}})
        else:
            self.send(200, chat(body["messages"][-1]["content"]))


server = HTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
url = f"http://127.0.0.1:{server.server_port}"
os.environ.update(OPENAI_BASE_URL=f"{url}/v1", http_proxy=url, https_proxy=url, no_proxy="127.0.0.1")
status = subprocess.call(sys.argv[1:])
sys.exit(f"Refused calls to {refused}" if refused else status)
