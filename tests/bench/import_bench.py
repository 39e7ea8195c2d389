"""Imports a million records of a production shape, beside Python's json and sqlite3 on the same file.

Usage: python3 tests/bench/import_bench.py build/bin/isoprobe
"""

import json
import random
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RECORDS = 1_000_000


def write_log(path: Path) -> None:
    """Seven prompts in ten come once. The others follow a power law."""
    draw = random.Random(1)
    with path.open("w") as log:
        for number in range(RECORDS):
            question = (
                number + RECORDS
                if draw.random() < 0.7
                else int(draw.paretovariate(0.6))
            )
            record = {
                "time": 1_700_000_000 + number,
                "route": draw.choice(["us", "eu"]),
                "model": "m-1",
                "prompt": f"Ticket {question}: my parcel has not come, and I was charged twice. Which team takes it?",
                "output": f"Ticket {question} goes to {'delivery' if draw.random() < 0.02 else 'billing'}.",
                "score": int(draw.random() < 0.95),
            }
            log.write(json.dumps(record) + "\n")


def load_with_python(log: Path, database: Path) -> None:
    with sqlite3.connect(database) as tables, log.open() as lines:
        tables.execute("CREATE TABLE log (time, route, model, prompt, output, score)")
        tables.execute("CREATE INDEX by_prompt ON log (prompt)")
        tables.executemany(
            "INSERT INTO log VALUES (?, ?, ?, ?, ?, ?)",
            (list(json.loads(line).values()) for line in lines),
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.jsonl")
        write_log(log)
        began = time.monotonic()
        subprocess.run(
            [sys.argv[1], "import", log, "--out", Path(folder, "run.isoprobe")],
            check=True,
        )
        ours = time.monotonic() - began
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
        began = time.monotonic()
        load_with_python(log, Path(folder, "peer.sqlite"))
        peer = time.monotonic() - began
        print(
            f"{log.stat().st_size >> 20} MB: {ours:.1f} s and {peak} MB, {ours / peer:.1f} times Python's {peer:.1f} s"
        )


if __name__ == "__main__":
    main()
