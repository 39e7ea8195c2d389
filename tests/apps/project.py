"""A folder with a suite, in which the tests run the program that ISOPROBE names."""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import textwrap
import unittest
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "resources/agent"
KEY = "made-up-key-0123456789"


class ProjectTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "MY_KEY": KEY}
        self.write_lines(
            "tasks.jsonl",
            [
                {"id": order, "text": f"Refund order {order}.", "decision": "refunded"}
                for order in ("17", "23")
            ],
        )

    def write_lines(self, name, records):
        (self.folder / name).write_text("".join(json.dumps(record) + "\n" for record in records))

    def changed_agent(self, code):
        """The example agent, as `agent`, after this code has run. It may also end the program itself."""
        start = f"import json, os, sys, time\nsys.path.append({str(EXAMPLE)!r})\nimport agent\n"
        (self.folder / "changed.py").write_text(start + textwrap.dedent(code) + "\nagent.main()\n")
        return [sys.executable, "-BS", "changed.py"]

    def write_suite(self, models, command=None, route=None, app=None, top=None, **keys):
        """`models` is one, or several by their routes' names."""
        models = models if isinstance(models, dict) else {"us": models}
        routes = [
            {"name": name, "url": model.url, "model": "m", "key_env": "MY_KEY"} | (route or {})
            for name, model in models.items()
        ]
        app = {"command": command or [sys.executable, "-S", str(EXAMPLE / "agent.py")]} | (app or {})
        eval_keys = {"dataset": "tasks.jsonl", "app": app, "rollouts": 3, "expected": "decision"} | keys
        suite = {
            "function": "refunds",
            "sampling": {"temperature": 0},
            "routes": routes,
            "evals": [eval_keys],
        }
        (self.folder / "isoprobe.yml").write_text(json.dumps(suite | (top or {}), indent=1))

    def start(self, *arguments):
        command = [os.path.abspath(os.environ["ISOPROBE"]), *arguments]
        return subprocess.Popen(
            command, cwd=self.folder, env=self.env, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )

    def isoprobe(self, *arguments, code=0):
        """Its stdout and stderr."""
        process = self.start(*arguments)
        out, err = process.communicate(timeout=300)
        self.assertEqual(process.returncode, code, out[-3000:] + err)
        return out + err

    def report(self, *arguments, code=0):
        return json.loads(self.isoprobe(*arguments, "--json", code=code).splitlines()[0])

    def evaluate(self, *arguments, out="run.isoprobe", code=0):
        if out == "run.isoprobe":
            (self.folder / out).unlink(missing_ok=True)
        return self.report("eval", "--allow-launch", "--out", out, *arguments, code=code)

    def query(self, sql, run="run.isoprobe"):
        with closing(sqlite3.connect(self.folder / run)) as database:
            return database.execute(sql).fetchall()


def causes(report):
    return [cause["cause"] for cause in report["causes"]]
