"""Routes with `api: http`."""

import json
import unittest

from model import Model, Raw
from project import KEY, ProjectTest, causes


class Services(ProjectTest):
    def write_service(self, policy, body=None, top=None, **keys):
        self.model = Model(policy)
        route = {"name": "mine", "api": "http", "url": self.model.url + "/classify", "key_env": "MY_KEY"}
        route |= {"body": body or {"text": "{{text}}"}, "output": "/result/label"}
        eval_keys = {"dataset": "tasks.jsonl", "expected": "decision", "rollouts": 3} | keys
        suite = {"function": "f", "routes": [route], "evals": [eval_keys]} | (top or {})
        (self.folder / "isoprobe.yml").write_text(json.dumps(suite))

    def test_cells_reach_the_service_as_they_are(self):
        text = 'Order 17: "é" \\ {{sum}}\n'
        self.write_lines("tasks.jsonl", [{"text": text, "sum": 2.5, "tags": ["a"], "decision": "refunded"}])
        body = {
            "q": {"text": "{{text}}", "tags": "{{tags}}"},
            "note": "is {{sum}}",
            "sum": "{{sum}}",
            "seed": 1,
        }
        self.write_service(
            lambda call: Raw(201, {"result": {"label": "refunded"}}),
            body,
            {"determinism": {"required": True}},
        )
        self.assertEqual(self.evaluate()["gate"]["verdict"], "pass")
        expected = {"q": {"text": text, "tags": ["a"]}, "note": "is 2.5", "sum": 2.5, "seed": 1}
        self.assertEqual(
            [(call.path, call.body) for call in self.model.calls], [("/v1/classify", expected)] * 3
        )
        self.assertEqual(self.model.calls[0].headers["authorization"], "Bearer " + KEY)
        self.assertTrue(
            self.report("repro", "run.isoprobe", "1", "--send")["routes"][0]["sent"]["same_request"]
        )
        self.isoprobe("doctor")

    def test_its_variation_is_not_blamed_on_a_temperature(self):
        self.write_service(lambda call: Raw(200, {"result": {"label": call.repeat % 3 // 2}}))
        self.assertEqual(causes(self.evaluate()), ["not-observable"])
        report = self.report("diagnose", "--from", "run.isoprobe", "--rounds", "12")
        self.assertEqual([cause for cause in report["causes"] if cause["grade"] == "shown"], [])
        self.assertEqual(
            {call.body["text"] for call in self.model.calls}, {"Refund order 17.", "Refund order 23."}
        )

    def test_a_reply_without_the_answer_is_missing(self):
        self.write_service(lambda call: Raw(200, {"detail": "warming up"}), expected=None, agreement=0.9)
        route = self.evaluate(code=3)["routes"][0]
        self.assertIn("nothing at /result/label", next(iter(route["error_messages"])))

    def test_a_body_must_use_columns_that_exist(self):
        self.write_service(None, {"text": "{{txet}}"})
        self.assertIn('no "txet"', self.isoprobe("eval", code=2))
        self.write_service(None, {"text": "the same"})
        self.assertIn("uses no column", self.isoprobe("eval", code=2))


if __name__ == "__main__":
    unittest.main()
