"""What the last release's docs told users to do still works, and what it stored still opens."""

import io
import json
import os
import re
import shlex
import shutil
import subprocess
import tarfile
import unittest
from pathlib import Path

from model import Model, Raw, Say
from project import ROOT, ProjectTest

RELEASE = "8503b1e"
BIN = Path(os.environ["ISOPROBE"]).resolve().parent
PAGES_OF_COMMANDS = ("budgets", "causes", "clusters", "guard", "import", "providers", "receipts", "scorers")
# The flags that those docs show of other programs, such as CMake, kubectl and vLLM.
FOREIGN_FLAGS = """
    --build --component --install --no-qt --parallel --prefix --preset --tool --profile --follow --for
    --from-file --from-literal --timeout --disable-radix-cache --enable-deterministic-inference
    --generation-config --model-path --no-cache-prompt --no-enable-prefix-caching
"""


def keys_in(value):
    if isinstance(value, dict):
        return set(value) | keys_in(list(value.values()))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


class Released(ProjectTest):
    def setUp(self):
        super().setUp()
        command = ["git", "archive", RELEASE, "docs", "resources", "tests/receipts/format-1", "tests/store"]
        archive = shutil.which("git") and subprocess.run(command, cwd=ROOT, capture_output=True).stdout
        if not archive:
            self.skipTest(f"git cannot show the commit {RELEASE}")
        self.release = self.folder / "release"
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(self.release)

    def page(self, name):
        return (self.release / f"docs/{name}.md").read_text()

    def start_project(self):
        model = Model(lambda call: Say("no" if call.order == "3" and call.repeat % 7 == 0 else "yes"))
        self.steady = Model(lambda call: Say("yes"))
        self.write_lines(
            "cases.jsonl", [{"id": n, "text": f"Order {n}", "label": "yes"} for n in range(1, 31)]
        )
        self.write_project(model)
        rows = [f'{n % 5},{n // 5},"{{""Answer"": ""a""}}",a,navigate\n' for n in range(20)]
        (self.folder / "log.csv").write_text("rubric_id,run,response,gt,task\n" + "".join(rows))
        export = (ROOT / "tests/fuzz/corpus/import/good-promptfoo").read_text()
        (self.folder / "promptfoo-results.json").write_text(export.partition("\n")[2])

    def write_project(self, model, more=""):
        (self.folder / "isoprobe.yml").write_text(
            f"""function: classify
prompt: {{system: Answer with one label., user: "{{{{text}}}}"}}
sampling: {{temperature: 0, seed: 7, max_tokens: 16}}
routes:
  - {{name: us, region: us-east-1, url: "{model.url}", model: m, key_env: MY_KEY}}
  - {{name: eu, url: "{model.url}", model: m}}
evals:
  - {{dataset: cases.jsonl, expected: label, rollouts: 10, pass_rate: 0.9}}
{more}"""
        )

    def test_the_commands_in_the_docs_succeed(self):
        self.start_project()
        placeholders = {
            "RUN": "first.isoprobe",
            "SUITE": "isoprobe.yml",
            "CASE": "3",
            "TEXT": "yes",
            "DIR": "export",
        }
        placeholders["KEY.pem"] = ".config/isoprobe/signing-key.pem"
        # One never ends, and the other downloads a model. Each has tests of its own.
        left_out = (["watch"], ["diagnose", "--lab"])
        count = 0
        for page in PAGES_OF_COMMANDS:
            self.write_project(self.steady, "determinism: {required: true}" * (page == "guard"))
            for path in self.folder.glob("?*.isoprobe"):
                path.unlink()
            self.isoprobe("eval", "--out=first.isoprobe")
            for line in re.findall(r"^isoprobe (.*)", self.page(page).replace("\\\n", " "), re.MULTILINE):
                words = [placeholders.get(word, word) for word in shlex.split(line, comments=True)]
                if words not in left_out:
                    with self.subTest(page=page, command=line):
                        self.isoprobe(*words)
                        count += 1
        self.assertGreaterEqual(count, 28)

    def test_every_flag_in_the_docs_is_still_known(self):
        programs = [path for path in BIN.glob("isoprobe*") if path.name != "isoprobe-kernels"]
        if len(programs) < 3:
            self.skipTest("the dashboard was not built")
        manuals = "".join(subprocess.check_output([path, "--man"], text=True) for path in programs)
        flag = r"(?<![\w-])--[a-z][a-z-]+"
        shown = {
            name for page in self.release.glob("docs/*.md") for name in re.findall(flag, page.read_text())
        }
        known = set(re.findall(flag, manuals.replace("\\-", "-").replace("\\fB", " ")))
        self.assertEqual(shown - known, set(FOREIGN_FLAGS.split()))

    def judged_report(self):
        reply = {"provider": "p", "choices": [{"message": {"content": "PASS"}, "finish_reason": "stop"}]}
        model = Model(lambda call: Raw(200, reply))
        self.write_project(model)
        scorer = (
            f'scorer: {{type: judge, rubric: Polite., repeats: 2, route: {{url: "{model.url}", model: m}}}}'
        )
        suite = self.folder / "isoprobe.yml"
        suite.write_text(suite.read_text().replace("pass_rate: 0.9", scorer))
        return self.report("eval", "--rollouts=2")

    def test_every_json_key_in_the_docs_is_still_printed(self):
        self.start_project()
        sample = self.release / "resources/sample"
        commands = [
            ("report", sample / "bad.isoprobe"),
            ("report", sample / "diagnosis.isoprobe"),
            ("compare", sample / "good.isoprobe", sample / "bad.isoprobe"),
            ("history", sample),
            ("eval", "--dry-run"),
            ("eval", "--shard=1/2"),
            ("doctor",),
        ]
        printed = keys_in(
            [
                json.loads(line)
                for each in commands
                for line in self.start(*each, "--json").communicate()[0].splitlines()
            ]
        )
        section = self.page("commands").partition("## JSON")[2].partition("## The local lab")[0]
        shown = set(re.findall(r"`([a-z_0-9]+)(?:\[\])?`", section))
        values = {"finished", "cancelled", "unfinished", "null", "pass", "fail", "inconclusive", "none"}
        values |= {"token", "word", "stable", "varying", "extract", "weights", "engine"}
        printed |= keys_in(self.judged_report())
        self.assertEqual(shown - printed - values, set())

    def test_its_suites_are_read(self):
        shutil.copy(self.release / "resources/demo/tickets.csv", self.release / "resources/sample")
        for suite in ("resources/demo", "resources/sample", "tests/receipts/format-1"):
            self.assertGreater(
                self.report("eval", self.release / suite / "isoprobe.yml", "--dry-run")["requests"], 0
            )

    def test_its_run_files_open_whole(self):
        runs = sorted(self.release.rglob("*.isoprobe"))
        self.assertEqual(len(runs), 6)
        for run in runs:
            with self.subTest(run=run.name):
                before = run.read_bytes()
                reports = map(json.loads, self.start("report", run, "--json").communicate()[0].splitlines())
                replies = sum(
                    route["ok"] + route["cached"] for report in reports for route in report["routes"]
                )
                self.assertEqual(run.read_bytes(), before)
                stored = "SELECT count(*) FROM observations WHERE purpose = 'measure' AND status != 'error'"
                self.assertEqual([(replies,)], self.query(stored, run))
                if self.query("SELECT 1 FROM sqlite_schema WHERE name = 'receipts'", run):
                    verified = self.report("verify", run, "--integrity-only")
                    self.assertEqual(
                        [(len(verified["receipts"]),)], self.query("SELECT count(*) FROM receipts", run)
                    )

    def test_its_ledger_opens_whole_and_takes_new_runs(self):
        self.start_project()
        old = self.release / "tests/receipts/format-1"
        (self.folder / ".isoprobe").mkdir()
        ledger = shutil.copy(old / "ledger.sqlite", self.folder / ".isoprobe")
        before = self.report("verify", "isoprobe.yml", "--trust", old / "signer.pem")["receipts"]
        self.assertEqual([(len(before),)], self.query("SELECT count(*) FROM receipts", ledger))
        self.isoprobe("eval")
        after = self.report("verify", "isoprobe.yml", "--integrity-only")["receipts"]
        self.assertGreater(len(after), len(before))


if __name__ == "__main__":
    unittest.main()
