"""The audit's verdicts on a toy model. tests/bench/audit_bench.py measures them on real ones."""

import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
import unittest
from contextlib import closing
from pathlib import Path

from toy_model import ToyServer


class Audits(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "cases.jsonl").write_text("".join(f'{{"prompt": "Case {n}"}}\n' for n in range(20)))

    def write_suite(self, temperature=0, **servers):
        servers = {"ref": ToyServer(), "honest": ToyServer(noise=0.06)} | servers
        routes = [{"name": name, "url": server.url, "model": "m"} for name, server in servers.items()]
        sampling = {"temperature": temperature, "max_tokens": 20}
        evals = [{"dataset": "cases.jsonl", "rollouts": 1}]
        suite = {"function": "f", "sampling": sampling, "routes": routes, "evals": evals}
        (self.folder / "isoprobe.yml").write_text(json.dumps(suite))

    def isoprobe(self, *arguments, code):
        command = [os.path.abspath(os.environ["ISOPROBE"]), *arguments]
        done = subprocess.run(
            command, cwd=self.folder, env={"HOME": str(self.folder)}, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, code, done.stdout + done.stderr)
        return done.stdout or done.stderr

    def audit(self, *arguments, code):
        """The verdict and the fault of each route."""
        report = self.isoprobe("audit", "--reference=ref", "--honest=honest", "--json", *arguments, code=code)
        routes = json.loads(report)["audit"]["routes"]
        return {route["name"]: (route["verdict"], route["fault"]) for route in routes}

    def test_honest_noise_matches_though_text_hides_its_tokens(self):
        self.write_suite(exact=ToyServer(), noisy=ToyServer(noise=0.055))
        found = self.audit("--tokens=4000", code=0)
        self.assertEqual(found, {"exact": ("matches", None), "noisy": ("matches", None)})

    def test_a_fault_is_named_only_where_a_rival_fits(self):
        self.write_suite(
            hot=ToyServer(temperature=0.4),
            rough=ToyServer(noise=0.6),
            other=ToyServer("cheap"),
            prompted=ToyServer("prompted", extra_tokens=9),
        )
        faults = {"hot": "sampling", "rough": None, "other": "other-model", "prompted": "prompt-template"}
        found = self.audit("--rival=other", "--out=run.isoprobe", code=1)
        self.assertEqual(found, {name: ("differs", fault) for name, fault in faults.items()})
        text = self.isoprobe("audit", "--reference=ref", "--honest=honest", "--from=run.isoprobe", code=1)
        self.assertIn("temperature of about 0.4", " ".join(text.split()))

    def test_the_finding_joins_the_report_and_the_receipts(self):
        self.write_suite(
            other=ToyServer("cheap"), twin=ToyServer("cheap", noise=0.06), rough=ToyServer(noise=0.9)
        )
        self.audit("--rival=other", "--tokens=1500", "--out=run.isoprobe", code=1)
        report = json.loads(self.isoprobe("report", "run.isoprobe", "--json", code=1))
        self.assertEqual(report["audit"]["verdict"], "fail")
        causes = {route["name"]: route["attribution"]["parts"] for route in report["routes"]}
        named = [cause for cause in report["causes"] if cause["cause"] == "model-version"]
        self.assertEqual(sorted(cause["routes"] for cause in named), [["other"], ["twin"]])
        self.assertEqual({cause["grade"] for cause in named}, {"shown"})
        for route in ("other", "twin"):  # they outnumber the honest route, and are still the unusual ones
            shares = {part["cause"]: part["share"] for part in causes[route]}
            self.assertGreater(shares["model-version"], 0.9)
        self.assertIn(
            "other differs (other-model)", " ".join(self.isoprobe("report", "run.isoprobe", code=1).split())
        )

        self.assertIn(
            "other: differs (other-model)", " ".join(self.isoprobe("verify", "run.isoprobe", code=0).split())
        )
        self.assertIn("So does its newest audit", self.isoprobe("verify", "run.isoprobe", code=0))
        self.isoprobe("redact", "run.isoprobe", "--out=copy.isoprobe", code=0)
        self.isoprobe("verify", "copy.isoprobe", code=0)
        self.isoprobe("report", "copy.isoprobe", code=1)
        self.assertIn("this is an audit", self.isoprobe("calibrate", "run.isoprobe", code=2))
        prompt = report["audit"]["routes"][0]["example"]["prompt"]
        self.assertNotIn(prompt.encode(), (self.folder / "copy.isoprobe").read_bytes())
        for edit in (
            "UPDATE meta SET value = replace(value, 'differs', 'matches') WHERE key = 'audit'",
            "DELETE FROM meta WHERE key = 'audit'",
            "DELETE FROM receipts WHERE kind = 'audit_receipt'",
        ):
            edited = shutil.copy(self.folder / "run.isoprobe", self.folder / "edited.isoprobe")
            with closing(sqlite3.connect(edited, isolation_level=None)) as database:
                database.execute(edit)
            self.assertIn("its audit", self.isoprobe("verify", "edited.isoprobe", code=1))

    def test_every_reply_can_count_against_a_route(self):
        self.write_suite(
            second=ToyServer(edit=lambda text, prompt, time: text if time == 1 else " aa" * 20),
            silent=ToyServer(edit=lambda text, prompt, time: text if prompt % 4 else ""),
            padded=ToyServer(edit=lambda text, prompt, time: "\n\n" + text),
        )
        verdicts = {name: verdict for name, (verdict, _) in self.audit("--tokens=4000", code=1).items()}
        self.assertEqual(verdicts, {"second": "differs", "silent": "unknown", "padded": "matches"})

    def test_an_honest_route_with_a_few_false_replies_clears_nothing(self):
        false_on = {}
        honest = ToyServer(
            noise=0.06,
            edit=lambda text, prompt, time: (
                " aa" * 12 if prompt == false_on.setdefault("prompt", prompt) else text
            ),
        )
        self.write_suite(honest=honest, rough=ToyServer(noise=0.1))
        said = self.isoprobe("audit", "--reference=ref", "--honest=honest", code=3)
        self.assertIn("three replies make up", " ".join(said.split()))

    def test_a_log_is_not_blamed_since_its_requests_are_not_known(self):
        servers = {"honest": ToyServer(noise=0.2), "logged": ToyServer(temperature=1)}
        self.write_suite(**servers)
        with (self.folder / "log.jsonl").open("w") as log:
            for name, server in servers.items():
                for case in range(60):
                    reply = server.chat({"messages": [{"content": f"Case {case}"}], "max_tokens": 30})
                    output = reply["choices"][0]["message"]["content"]
                    print(json.dumps({"route": name, "prompt": f"Case {case}", "output": output}), file=log)
        self.isoprobe("import", "log.jsonl", "--out=log.isoprobe", code=0)
        said = self.isoprobe("audit", "--reference=ref", "--honest=honest", "--from=log.isoprobe", code=3)
        self.assertIn("Audit the route live", " ".join(said.split()))

    def test_a_route_whose_requests_set_a_penalty_is_not_blamed(self):
        self.write_suite(penalised=ToyServer(noise=0.9))
        suite = json.loads((self.folder / "isoprobe.yml").read_text())
        suite["routes"][-1]["body"] = {"frequency_penalty": 1}
        (self.folder / "isoprobe.yml").write_text(json.dumps(suite))
        said = self.isoprobe("audit", "--reference=ref", "--honest=honest", code=3)
        self.assertIn("set a penalty", " ".join(said.split()))

    def test_a_key_that_cannot_be_read_ends_the_audit_of_a_stored_run(self):
        self.write_suite(exact=ToyServer())
        self.isoprobe("eval", "--out=run.isoprobe", code=0)
        flags = ("--reference=ref", "--honest=honest", "--from=run.isoprobe", "--key=absent.pem")
        self.assertIn("absent.pem", self.isoprobe("audit", *flags, code=2))

    def test_too_little_evidence_is_no_match(self):
        self.write_suite(exact=ToyServer())
        self.assertEqual(self.audit("--tokens=100", code=3), {"exact": ("unknown", None)})

    def test_an_honest_route_that_is_far_off_clears_nothing(self):
        self.write_suite(honest=ToyServer(noise=0.7), rough=ToyServer(noise=0.6))
        self.assertEqual(self.audit("--tokens=1500", code=3), {"rough": ("unknown", None)})

    def test_a_run_that_asked_for_sampling_is_not_judged(self):
        self.write_suite(temperature=1, hot=ToyServer(temperature=1))
        self.isoprobe("eval", "--out=run.isoprobe", code=0)
        self.assertEqual(self.audit("--from=run.isoprobe", code=3), {"hot": ("unknown", None)})

    def test_a_reference_that_cannot_serve_as_one_is_refused(self):
        self.write_suite(ref=ToyServer(echoes=False), exact=ToyServer())
        self.assertIn("needs --honest", self.isoprobe("audit", "--reference=ref", code=2))
        said = self.isoprobe("audit", "--reference=ref", "--honest=honest", "--tokens=100", code=2)
        self.assertIn("gives no logprobs for a prompt", said)


if __name__ == "__main__":
    unittest.main()
