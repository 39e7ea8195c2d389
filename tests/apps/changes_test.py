"""Episodes against a baseline: what fails the gate, and who is blamed."""

import itertools
import json
import unittest

from model import Model, Raw, Say, refunds
from project import ProjectTest, causes

TOO_LONG = Raw(400, {"error": {"message": "maximum context length", "code": "context_length_exceeded"}})
BROKEN_TOOL = "agent.run_tool = lambda *_: 'db error'"


class Changes(ProjectTest):
    def setUp(self):
        super().setUp()
        self.policy = refunds
        self.model = Model(lambda call: self.policy(call))
        rows = [{"id": order, "text": f"Order {order}.", "decision": "refunded"} for order in range(10, 14)]
        self.write_lines("tasks.jsonl", rows)

    def calibrate(self, **keys):
        self.write_suite(self.model, self.changed_agent(""), rollouts=4, **keys)
        self.evaluate(out="good.isoprobe")
        self.isoprobe("calibrate", "good.isoprobe", "--write", "isoprobe.yml")

    def first_cause(self):
        return self.evaluate("--rollouts", "4", code=1)["causes"][0]

    def test_other_actions_fail_though_the_answer_is_right(self):
        self.calibrate(level="actions")
        self.policy = lambda call: (
            Say(tool="refund", arguments={"order": "9"}) if call.turn < 2 else refunds(call)
        )
        self.evaluate("--rollouts", "4", code=1)
        self.isoprobe("compare", "good.isoprobe", "run.isoprobe", code=1)

    def test_a_broken_tool_is_not_blamed_on_a_new_fingerprint(self):
        self.calibrate()
        self.changed_agent(BROKEN_TOOL)
        self.policy = lambda call: Say("sorry", fingerprint="new") if call.turn else refunds(call)
        cause = self.first_cause()
        self.assertEqual(cause["cause"], "app-input")
        self.assertIn("another request at turn 1", cause["evidence"])
        self.assertIn("app's requests", self.isoprobe("compare", "good.isoprobe", "run.isoprobe", code=1))

    def test_broken_post_processing_is_the_apps(self):
        self.calibrate()
        self.changed_agent("print('oops')")
        self.assertIn("ends differently after the same", self.first_cause()["evidence"])

    def test_a_model_that_starts_to_loop_is_not_blamed_on_the_app(self):
        self.calibrate(app={"max_turns": 4})
        self.policy = lambda call: Say(tool="find_order", arguments={"order": call.order})
        cause = self.first_cause()
        self.assertIn("At turn 1 an equal request now gets another reply", cause["evidence"])
        self.assertNotIn("Fix the app", cause["remedy"])

    def test_a_date_in_the_prompt_does_not_clear_the_model(self):
        self.calibrate()
        self.changed_agent("agent.POLICY += ' It is Tuesday.'")
        self.policy = lambda _: Say("declined")
        self.assertIn("may hide a change in the model", self.first_cause()["evidence"])

    def test_a_run_without_calls_is_neither_compared_nor_calibrated(self):
        self.calibrate()
        self.changed_agent("print('refunded')\nsys.exit()")
        self.evaluate("--rollouts", "4", code=3)
        self.isoprobe("compare", "good.isoprobe", "run.isoprobe", code=3)
        self.isoprobe("calibrate", "run.isoprobe", "--write", "isoprobe.yml", code=3)

    def test_a_case_that_is_now_always_refused_does_not_pass(self):
        rows = [{"id": order, "text": f"Order {order}.", "decision": "refunded"} for order in range(10, 60)]
        self.write_lines("tasks.jsonl", rows)
        self.write_suite(self.model, rollouts=2, app=None, prompt="{{text}}")
        suite = self.folder / "isoprobe.yml"
        suite.write_text(without_app(suite.read_text()))
        self.policy = lambda _: Say("refunded")
        self.evaluate(out="good.isoprobe")
        self.isoprobe("calibrate", "good.isoprobe", "--write", "isoprobe.yml")
        self.policy = lambda call: TOO_LONG if call.order == "17" else Say("refunded")
        self.evaluate("--rollouts", "3", code=3)
        self.isoprobe("compare", "good.isoprobe", "run.isoprobe", code=3)


def without_app(text):
    suite = json.loads(text)
    del suite["evals"][0]["app"]
    return json.dumps(suite, indent=1)


class FalsePasses(ProjectTest):
    def test_a_full_context_fails_the_episode(self):
        model = Model(lambda call: TOO_LONG if (call.turn, call.repeat) == (2, 0) else refunds(call))
        self.write_suite(model, pass_rate=0.9)
        route = self.evaluate(code=1)["routes"][0]
        self.assertEqual((route["errors"], route["episodes"]["crashed"]), (0, 2))

    def test_an_apps_cache_verifies_nothing(self):
        agent = self.changed_agent("""
            if os.path.exists("cached"):
                sys.exit(print("refunded"))
            open("cached", "w").close()""")
        self.write_suite(
            Model(), agent, route={"concurrency": 1}, level="answer", extract="(.+)", agreement=0.9
        )
        self.assertIn("caches its answers", self.evaluate(code=3)["gate"]["reasons"][0])

    def test_a_tool_that_the_provider_runs_is_an_action(self):
        amounts = itertools.count()

        def pays(_):
            item = {"type": "mcp_call", "name": "refund", "arguments": json.dumps({"amount": next(amounts)})}
            return Raw(200, {"status": "completed", "output": [item]})

        agent = self.changed_agent("""
            import urllib.request
            urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/responses", b'{"input": "Order 1"}')
            sys.exit(print("refunded"))""")
        self.write_suite(Model(pays), agent, level="actions", agreement=0.9)
        self.assertEqual(self.evaluate(code=1)["episodes"]["model_forks"], 2)

    def test_the_order_of_calls_that_never_overlap_counts(self):
        agent = self.changed_agent("""
            with open("count", "a") as count:
                orders = [1, 2] if count.tell() % 2 else [2, 1]
                count.write(".")
            for order in orders:
                agent.ask([{"role": "user", "content": f"Order {order}"}])
            sys.exit(print("refunded"))""")
        self.write_lines("tasks.jsonl", [{"text": "", "decision": "refunded"}])
        self.write_suite(Model(), agent, route={"concurrency": 1}, level="actions", agreement=0.9)
        self.assertEqual(causes(self.evaluate(code=1)), ["app-input"])


if __name__ == "__main__":
    unittest.main()
