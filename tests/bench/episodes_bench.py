"""What the proxy adds to a call, and what a report on 100,000 turns takes.

Usage: python3 tests/bench/episodes_bench.py build/bin/isoprobe
"""

import http.client
import json
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.parse
from pathlib import Path

CALLS = 200


def time_calls(address: str, size: int) -> float:
    """The median, in milliseconds, for a conversation of about so many bytes."""
    url = urllib.parse.urlsplit(address)
    connection = http.client.HTTPConnection(url.netloc)
    messages = [{"role": "user", "content": "word " * 200}] * (size // 1000)
    times = []
    for number in range(CALLS):
        last = {"role": "user", "content": str(number)}
        body = json.dumps({"model": "m", "messages": [*messages, last]}).encode()
        began = time.perf_counter()
        connection.request("POST", url.path + "/chat/completions", body)
        connection.getresponse().read()
        times.append(1000 * (time.perf_counter() - began))
        time.sleep(0.005)  # the app's own work
    return statistics.median(times)


def act_as_app() -> None:
    task = json.load(sys.stdin)
    direct = time_calls(task["direct"], task["size"])
    proxied = time_calls(os.environ["OPENAI_BASE_URL"], task["size"])
    with open("times", "a") as times:
        print(
            f"{task['size'] // 1000} kB: the proxy adds {proxied - direct:.2f} ms, {proxied / direct:.1f} times a direct call",
            file=times,
        )


def bench_proxy(program: str, folder: Path) -> None:
    sys.path.append(str(Path(__file__).parents[1] / "apps"))
    from model import Model

    url = Model().url
    tasks = [{"direct": url, "size": size} for size in (2_000, 20_000, 200_000)]
    (folder / "tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    app = {"command": [sys.executable, os.path.abspath(__file__)], "max_turns": CALLS}
    suite = {
        "function": "bench",
        "routes": [{"name": "a", "url": url, "model": "m", "concurrency": 1}],
        "evals": [{"dataset": "tasks.jsonl", "app": app, "rollouts": 1}],
    }
    (folder / "isoprobe.yml").write_text(json.dumps(suite))
    subprocess.run(
        [program, "eval", "--allow-launch"], cwd=folder, check=True, capture_output=True
    )
    print((folder / "times").read_text(), end="")


def write_conversations(path: Path) -> None:
    """1,000 cases, 10 episodes and 10 turns. One turn in 20 flips, and all after it differ."""
    draw = random.Random(1)
    with path.open("w") as log:
        for number in range(10_000):
            case, way = number // 10, 0
            messages: list[object] = [{"role": "user", "content": f"Task {case}."}]
            for turn in range(10):
                way = number if draw.random() < 0.05 else way
                place = f"{case}/{turn}/{way}"
                function = {"name": "read", "arguments": json.dumps({"path": place})}
                call = {"id": str(draw.random()), "function": function}
                thought = f"I will read {place} next. " * 8
                messages += [
                    {"role": "assistant", "content": thought, "tool_calls": [call]},
                    {"role": "tool", "content": f"A line of {place}.\n" * 40},
                ]
            log.write(json.dumps({"case": case, "messages": messages}) + "\n")


def bench_report(program: str, folder: Path) -> None:
    log, run = folder / "log.jsonl", folder / "run.isoprobe"
    write_conversations(log)
    importing = ["import", str(log), "--map", "messages=messages", "--out", str(run)]
    subprocess.run([program, *importing], check=True, capture_output=True)
    began = time.monotonic()
    report = subprocess.Popen([program, "report", run], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(report.pid, 0)
    ours = time.monotonic() - began
    assert status == 0
    began = time.monotonic()
    replies = "SELECT * FROM observations JOIN bodies ON bodies.id = output"
    sqlite3.connect(run).execute(replies).fetchall()
    peer = time.monotonic() - began
    print(
        f"100,000 turns: {ours:.1f} s and {usage.ru_maxrss // 1024} MB, {ours / peer:.1f} times Python reading the replies"
    )
    print(
        f"The log has {log.stat().st_size >> 20} MB, and the run {run.stat().st_size >> 20} MB."
    )


if __name__ == "__main__":
    if len(sys.argv) == 1:
        act_as_app()
    else:
        with tempfile.TemporaryDirectory() as scratch:
            bench_proxy(os.path.abspath(sys.argv[1]), Path(scratch))
            bench_report(sys.argv[1], Path(scratch))
