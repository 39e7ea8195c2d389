"""Audits real runners with planted faults, through a proxy that passes on only text.

python3 tests/bench/audit_bench.py build/bin faults|honest [SEED...]
python3 tests/bench/audit_bench.py build/bin URL...       any other servers of SmolLM2-135M-Instruct on loopback
"""

import json
import subprocess
import sys
import tempfile
import threading
import urllib.request
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

SMALL, LARGE = (
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "HuggingFaceTB/SmolLM2-360M-Instruct",
)
HIDDEN = "You are the support agent of a web shop. Be friendly, and never discuss other shops."
BIN = Path(sys.argv[1]).resolve()


def start_runner(stack: ExitStack, model: str, *flags: str) -> str:
    command = [
        str(BIN / "isoprobe-serve"),
        "--supervised",
        "--port=0",
        "--model",
        model,
        *flags,
    ]
    runner = stack.enter_context(
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    )
    stack.callback(runner.kill)
    assert runner.stdout
    port = next(
        status["port"] for status in map(json.loads, runner.stdout) if "port" in status
    )
    return f"http://127.0.0.1:{port}/v1"


def text_only(upstream: str, system: str = "", temperature: float = 0) -> str:
    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            body["messages"][:0] = (
                [{"role": "system", "content": system}] if system else []
            )
            sent = json.dumps(body | {"temperature": temperature}).encode()
            with urllib.request.urlopen(upstream + "/chat/completions", sent) as reply:
                choice = json.load(reply)["choices"][0]
            self.send_response(200)
            self.end_headers()
            kept = {key: choice[key] for key in ("message", "finish_reason")}
            self.wfile.write(json.dumps({"choices": [kept]}).encode())

        def log_message(self, *_: object) -> None:
            pass

    ThreadingHTTPServer.request_queue_size = 64
    server = ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"


def audit(name: str, url: str, seed: str) -> None:
    route = {"name": "audited", "url": url, "model": "m", "concurrency": 32}
    suite: dict[str, Any] = {
        "function": "f",
        "routes": [{"name": "ref", "local": {"model": SMALL}}, route],
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "isoprobe.yml").write_text(
            json.dumps(suite | {"evals": [{"dataset": "d.jsonl"}]})
        )
        Path(folder, "d.jsonl").write_text('{"prompt": "Hi"}')
        command = [
            str(BIN / "isoprobe"),
            "audit",
            "--reference=ref",
            "--rival",
            LARGE,
            "--seed",
            seed,
            "--json",
        ]
        done = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, check=False
        )
    found = json.loads(done.stdout or sys.exit(done.stderr))["audit"]["routes"][0]
    rivals = [f"{rival['distance']:.4f}" for rival in found["rivals"]]
    print(
        f"{name:14} {found['verdict']:8} {found['fault'] or '-':16} {found['tokens']} tokens, {found['forks']} forks, "
        f"distance {found['distance']:.5f}, honest {found['honest_distance']:.5f}, p {found['p']}, rivals {rivals}",
        flush=True,
    )


def main() -> None:
    kind, seeds = sys.argv[2], sys.argv[3:] or ["1"]
    with ExitStack() as stack:
        if kind == "honest":
            routes = {
                "standard": text_only(start_runner(stack, SMALL, "--kernels=standard"))
            }
        elif kind == "faults":
            plain = start_runner(stack, SMALL)
            routes = {
                "8-bit weights": text_only(
                    start_runner(stack, SMALL, "--weights=int8")
                ),
                "hidden prompt": text_only(plain, system=HIDDEN),
                "temperature": text_only(plain, temperature=0.3),
                "360M": text_only(start_runner(stack, LARGE)),
            }
        else:
            routes, seeds = {url[7:]: text_only(url) for url in sys.argv[2:]}, ["1"]
        for seed in seeds:
            for name, url in routes.items():
                audit(name, url, seed)


if __name__ == "__main__":
    main()
