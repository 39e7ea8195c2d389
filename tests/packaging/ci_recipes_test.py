"""Runs the commands of the CI recipes with the wheel that ISOPROBE_WHEEL names, as each service would."""

import os
import shutil
import subprocess
import sys
import unittest

import yaml
from model import Model, Raw, Say
from project import KEY, ROOT, ProjectTest

RECIPES = ROOT / "resources/deploy/ci"


class Recipes(ProjectTest):
    def setUp(self):
        super().setUp()
        self.broken = None
        model = Model(lambda call: self.broken if self.broken and call.order == "7" else Say("yes"))
        self.write_lines("cases.jsonl", [{"prompt": f"Order {n}", "label": "yes"} for n in range(20)])
        route = {"name": "us", "url": model.url, "model": "m", "key_env": "OPENAI_API_KEY"}
        evals = [{"dataset": "cases.jsonl", "expected": "label"}]
        (self.folder / "isoprobe.yml").write_text(
            yaml.dump({"function": "f", "routes": [route], "evals": evals})
        )
        self.env |= {name: value for name, value in os.environ.items() if name == "ISOPROBE_WHEEL"}
        self.env["OPENAI_API_KEY"] = KEY
        self.isoprobe("eval", "--rollouts=50", "--out=good.isoprobe")
        self.isoprobe("calibrate", "good.isoprobe", "--write=isoprobe.yml")

    def shell(self, script):
        """A regression is waited out for minutes, which only slows the test."""
        script = script.replace("--sequential", "--sequential --pause 0")
        return subprocess.run(
            ["bash", "-ec", script], cwd=self.folder, env=self.env, capture_output=True
        ).returncode

    def on_github(self):
        steps = yaml.safe_load((RECIPES / "github-actions.yml").read_text())["jobs"]["gate"]["steps"]
        summary, paths = self.folder / "summary.md", self.folder / "paths"
        self.env |= {
            "RUNNER_TEMP": str(self.folder),
            "GITHUB_PATH": str(paths),
            "GITHUB_STEP_SUMMARY": str(summary),
        }
        summary.write_text("")
        codes = []
        for step in filter(lambda step: "run" in step, steps):
            codes.append(self.shell(step["run"]))
            self.env["PATH"] = ":".join([*paths.read_text().splitlines(), os.environ["PATH"]])
        return max(codes), summary.read_text()

    def on_gitlab(self):
        job = yaml.safe_load((RECIPES / "gitlab-ci.yml").read_text())["isoprobe"]
        subprocess.run([sys.executable, "-m", "venv", self.folder / "image"], check=True)
        self.env["PATH"] = f"{self.folder}/image/bin:{os.environ['PATH']}"
        code = self.shell("\n".join(job["script"]))
        self.assertEqual(self.shell("\n".join(job["after_script"])), 0)
        junit = self.folder / job["artifacts"]["reports"]["junit"]
        self.assertEqual(junit.exists() and "<testsuite" in junit.read_text(), code != 2)
        return code, (self.folder / job["artifacts"]["paths"][0]).read_text()

    def test_each_verdict_decides_the_job_and_is_shown(self):
        for service in (self.on_github, self.on_gitlab):
            for self.broken, code, words in (
                (None, 0, "passed"),
                (Say("no"), 1, "failed"),
                (Raw(400, {"error": {"message": "no"}}), 3, "inconclusive"),
            ):
                with self.subTest(service=service.__name__, code=code):
                    found, summary = service()
                    self.assertEqual(found, code)
                    self.assertIn(words, summary.lower())

    def test_a_job_that_cannot_run_does_not_show_an_older_pass(self):
        del self.env["OPENAI_API_KEY"]
        for service in (self.on_github, self.on_gitlab):
            shutil.copy(self.folder / "good.isoprobe", self.folder / "run.isoprobe")
            self.assertEqual(service(), (2, "## isoprobe did not run. The job's log says why.\n"))


if __name__ == "__main__":
    unittest.main()
