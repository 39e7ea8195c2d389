"""Runs `watch --light` against the local runner under load, and then switches that to 8-bit weights.

Usage: python3 tests/bench/light_bench.py build/bin [CALM_ROUNDS]
"""

import contextlib
import json
import random
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def ask(port: int, prompt: str, tokens: int) -> bool:
    body = {
        "model": "m",
        "messages": [{"role": "user", "content": prompt}],
        "max_tokens": tokens,
    }
    address = f"http://127.0.0.1:{port}/v1/chat/completions"
    try:
        with urllib.request.urlopen(address, json.dumps(body).encode()):
            return True
    except OSError:
        return False


@contextlib.contextmanager
def runner_under_load(programs: Path, port: int, weights: str) -> Iterator[None]:
    flags = [
        "--model",
        MODEL,
        "--device",
        "cpu",
        "--threads",
        "1",
        "--kernels",
        "standard",
        "--weights",
        weights,
    ]
    server = subprocess.Popen(
        [programs / "isoprobe-serve", *flags, "--port", str(port)],
        stderr=subprocess.DEVNULL,
    )

    def send_load() -> None:
        while server.poll() is None:
            ask(
                port,
                " ".join(
                    str(random.randrange(100)) for _ in range(random.randint(1, 5))
                ),
                random.randint(2, 12),
            )

    try:
        while server.poll() is None and not ask(port, "a", 1):
            time.sleep(0.3)
        for _ in range(2):
            threading.Thread(target=send_load).start()
        yield
    finally:
        server.kill()
        server.wait()


def main() -> None:
    programs = Path(sys.argv[1]).resolve()
    calm_rounds = int(sys.argv[2]) if len(sys.argv) > 2 else 200
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "cases.csv").write_text("prompt\nHi\n")
        Path(folder, "isoprobe.yml").write_text(
            f"function: f\nroutes: [{{name: lab, url: 'http://127.0.0.1:{port}/v1', model: m, concurrency: 8}}]\n"
            "sampling: {max_tokens: 1}\ndeterminism: {min_cases: 1}\nevals: [{dataset: cases.csv, rollouts: 5}]\n"
        )

        def exit_codes(weights: str, rounds: int) -> list[int]:
            command = [str(programs / "isoprobe"), "watch", "--light", "--once"]
            with runner_under_load(programs, port, weights):
                return [
                    subprocess.run(
                        command, check=False, cwd=folder, stderr=subprocess.DEVNULL
                    ).returncode
                    for _ in range(rounds)
                ]

        calm = exit_codes("bf16", calm_rounds)
        switched = exit_codes("int8", 4)
        print(
            f"{calm.count(0)} of {calm_rounds} calm rounds had no alarm. Exit codes after the switch: {switched}"
        )


if __name__ == "__main__":
    main()
