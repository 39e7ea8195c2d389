"""Commands that read several runs, or that ask a route again."""

import json
import unittest

from model import Model, Raw, Say, flips_on_second_turn
from project import ProjectTest


class Workflows(ProjectTest):
    def write_plain_suite(self, model, **keys):
        routes = [{"name": "us", "url": model.url, "model": "m"}]
        evals = [{"dataset": "tasks.jsonl", "rollouts": 10} | keys]
        suite = {"function": "f", "prompt": {"user": "{{text}}"}, "routes": routes, "evals": evals}
        (self.folder / "isoprobe.yml").write_text(json.dumps(suite, indent=1))

    def test_two_runs_of_an_app_calibrate_as_one(self):
        self.write_suite(Model(flips_on_second_turn), level="actions", rollouts=6)
        self.evaluate(out="a.isoprobe")
        self.evaluate(out="b.isoprobe")
        route = self.report("calibrate", "a.isoprobe", "b.isoprobe")["routes"][0]
        self.assertEqual((route["rollouts"], route["episodes"]["first_fork"]), (12, [0, 1]))

    def test_a_reply_that_was_grouped_with_another_is_no_new_variant(self):
        model = Model(lambda call: Say(json.dumps({"total": 1.001 if call.repeat in (3, 10) else 1})))
        self.write_plain_suite(model, level="json", fields={"/total": {"tolerance": 0.01}})
        self.evaluate()
        self.assertNotIn("never saw", self.isoprobe("repro", "run.isoprobe", "17", "--send"))

    def test_a_baseline_does_not_hold_under_another_judge(self):
        verdict = {"choices": [{"message": {"content": "PASS"}, "finish_reason": "stop"}]}
        judge = {"url": Model(lambda call: Raw(200, verdict)).url, "model": "strict"}
        self.write_plain_suite(
            Model(lambda call: Say("yes")), scorer={"type": "judge", "rubric": "Polite.", "route": judge}
        )
        self.evaluate()
        self.isoprobe("calibrate", "run.isoprobe", "--write", "isoprobe.yml")
        self.evaluate()
        suite = self.folder / "isoprobe.yml"
        suite.write_text(suite.read_text().replace("strict", "lenient"))
        self.evaluate(code=3)


if __name__ == "__main__":
    unittest.main()
