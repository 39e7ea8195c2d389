"""Forks, and the commands that work on them."""

import itertools
import json
import random
import shutil
import subprocess
import threading
import time
import unittest

from model import Model, Say, flips_on_second_turn, refunds
from project import KEY, ProjectTest, causes

CLOCK = 'agent.POLICY += f" It is now {time.time_ns()}."'


class Forks(ProjectTest):
    def test_random_call_ids_are_no_difference(self):
        model = Model()
        self.write_suite(model, top={"determinism": {"required": True}})
        report = self.evaluate()
        route = report["routes"][0]
        self.assertEqual((route["identical"]["bytes"], route["episodes"]["turns"]), (1, 3))
        self.assertEqual((route["episodes"]["first_fork"], causes(report)), ([], []))
        self.assertEqual(report["gate"]["verdict"], "pass")
        sent = {
            (call.body["model"], call.body["temperature"], call.headers["authorization"])
            for call in model.turns()
        }
        self.assertEqual(sent, {("m", 0, "Bearer " + KEY)})

    def test_a_flip_on_the_second_turn_is_the_models(self):
        model = Model(flips_on_second_turn)
        self.write_suite(model, level="actions", pass_hat={"k": 3, "at_least": 0.9})
        report = self.evaluate(code=1)
        route = report["routes"][0]
        self.assertEqual(report["episodes"]["forks"], [{"case": "23", "turn": 1, "by": "model"}])
        self.assertEqual((route["episodes"]["first_fork"], route["identical"]["actions"]), ([0, 1], 0.5))
        self.assertEqual(route["pass_hat"][2], 0.5)
        self.assertAlmostEqual(route["episodes"]["still_identical"][1], 2 / 3)
        self.assertEqual(causes(report), ["not-observable"])
        fork = report["causes"][0]["fork"]
        self.assertEqual((fork["turn"], fork["texts"]), (1, ['refund({"order": "23"})', "declined"]))

        repro = self.report("repro", "run.isoprobe", "23", "--send")
        self.assertEqual((repro["turn"], repro["routes"][0]["counts"]), (1, [2, 1]))
        self.assertEqual(
            (repro["routes"][0]["sent"]["variant"], repro["routes"][0]["sent"]["same_request"]), (0, True)
        )
        body = json.loads(repro["routes"][0]["body"])
        self.assertIn(body, [call.body for call in model.calls[:-1]])
        if not shutil.which("curl"):
            self.skipTest("curl is not installed")
        subprocess.run(
            ["sh", "-c", repro["routes"][0]["curl"]], env=self.env, check=True, capture_output=True
        )
        self.assertEqual(model.calls[-1].body, body)

    def test_a_clock_in_the_prompt_is_the_apps(self):
        self.write_suite(Model(), self.changed_agent(CLOCK))
        report = self.evaluate()
        route = report["routes"][0]
        self.assertEqual((route["identical"]["bytes"], route["identical"]["actions"]), (0, 1))
        self.assertEqual((route["episodes"]["first_fork"], causes(report)), ([2], ["app-input"]))
        self.assertEqual([part["cause"] for part in route["attribution"]["parts"]], ["app-input"])
        for text in report["causes"][0]["fork"]["texts"]:
            self.assertRegex(text, r"It is now \d+\.$")

    def test_a_tools_result_that_varies_is_the_apps(self):
        agent = self.changed_agent("agent.run_tool = lambda *_: str(time.time_ns())")
        self.write_suite(Model(), agent)
        report = self.evaluate()
        self.assertEqual((report["episodes"]["first_fork"], causes(report)), ([0, 2], ["app-input"]))

    def test_a_harmless_clock_does_not_hide_a_bad_backend(self):
        draw = random.Random(1)

        def balanced(call):
            is_bad = draw.random() < 0.35
            say = Say("declined") if is_bad and call.turn == 1 else refunds(call)
            say.fingerprint = "bad" if is_bad else "good"
            return say

        self.write_suite(Model(balanced), self.changed_agent(CLOCK), level="actions", rollouts=25)
        report = self.evaluate()
        self.assertEqual(report["routes"][0]["attribution"]["parts"][0]["cause"], "hidden-routing")
        self.assertEqual(report["causes"][0]["fork"]["turn"], 1)

    def test_the_apps_own_temperature_counts_where_the_suite_sets_none(self):
        for temperature, cause in ((0, "not-observable"), (0.8, "sampling")):
            code = f"dumps = json.dumps\njson.dumps = lambda v: dumps(v | {{'temperature': {temperature}}})"
            self.write_suite(Model(flips_on_second_turn), self.changed_agent(code), top={"sampling": {}})
            self.assertEqual(causes(self.evaluate()), [cause])

    def test_parallel_calls_are_matched_by_content(self):
        agent = self.changed_agent("""
            import random
            from concurrent.futures import ThreadPoolExecutor
            def handle(order):
                time.sleep(random.random() / 20)
                messages = [{"role": "user", "content": f"Refund order {order}."}]
                while (reply := agent.ask(messages)).get("tool_calls"):
                    call = reply["tool_calls"][0]["id"]
                    messages += [reply, {"role": "tool", "tool_call_id": call, "content": "ok"}]
                return reply["content"]
            print(*ThreadPoolExecutor(3).map(handle, [17, 42, 58]))
            sys.exit()""")
        for delay in (0, 0.03):
            self.write_suite(
                Model(lambda call, delay=delay: time.sleep(delay) or refunds(call)), agent, rollouts=4
            )
            route = self.evaluate()["routes"][0]
            self.assertEqual((route["identical"]["bytes"], route["identical"]["actions"]), (1, 1))
            self.assertEqual((route["episodes"]["turns"], route["episodes"]["first_fork"]), (9, []))

    def test_a_reply_that_the_app_asks_for_again_is_a_fork_of_the_model(self):
        agent = self.changed_agent("""
            task = [{"role": "user", "content": json.load(sys.stdin)["text"]}]
            while (reply := agent.ask(task)["content"]) != "refunded":
                pass
            sys.exit(print(reply))""")
        model = Model(lambda call: Say("garbled" if call.repeat == 1 else "refunded"))
        self.write_suite(model, agent, route={"concurrency": 1})
        episodes = self.evaluate()["episodes"]
        self.assertEqual((episodes["first_fork"], episodes["model_forks"]), ([2], 2))

    def test_actions_keep_their_order_and_lose_their_spelling(self):
        def respelt(call):
            arguments = [("order", call.order), ("sum", 5 if call.repeat % 2 else 5.0)]
            tools = (
                ["refund", "find_order"]
                if call.order == "23" and call.repeat == 1
                else ["find_order", "refund"]
            )
            if call.turn == 2:
                return Say("refunded")
            return Say(tool=tools[call.turn], arguments=dict(arguments[:: 1 if call.repeat % 2 else -1]))

        self.write_suite(Model(respelt), level="actions", route={"concurrency": 1})
        report = self.evaluate()
        self.assertEqual(
            report["routes"][0]["identical"], {"bytes": 0, "json": 1, "answer": 1, "actions": 0.5}
        )
        self.assertEqual([case["case"] for case in report["varying_cases"]], ["23"])


class Commands(ProjectTest):
    def test_an_app_needs_consent(self):
        self.write_suite(Model(), ["touch", "ran"])
        self.assertIn("--allow-launch", self.isoprobe("eval", code=2))
        self.assertIn("up to 30 calls", self.isoprobe("eval", "--dry-run"))
        self.assertFalse((self.folder / "ran").exists())

    def test_a_baseline_catches_other_actions_with_the_same_answer(self):
        self.write_lines("tasks.jsonl", [{"text": f"Refund order {order}."} for order in range(10, 22)])
        model = Model()
        self.write_suite(model, level="actions", expected=None, rollouts=5)
        self.evaluate()
        self.isoprobe("calibrate", "run.isoprobe", "--write", "isoprobe.yml")
        self.assertEqual(self.evaluate("--rollouts", "3")["gate"]["verdict"], "pass")
        model.policy = lambda call: Say("refunded") if call.turn == 1 else refunds(call)
        self.evaluate("--rollouts", "3", code=1)
        self.evaluate("--sequential", "--pause", "0", code=1)

    def test_diagnose_repeats_the_request_at_the_fork(self):
        busy, lock = set(), threading.Lock()

        def moved_by_load(call):
            with lock:
                busy.add(id(call))
            time.sleep(0.02)
            is_loaded = len(busy) > 1
            time.sleep(0.005)
            busy.discard(id(call))
            return Say("declined") if is_loaded and call.turn == 1 else refunds(call)

        model = Model(flips_on_second_turn)
        self.write_suite(model, self.changed_agent("open('ran', 'a').close()"))
        self.assertIn("--from", self.isoprobe("diagnose", code=2))
        self.evaluate()
        (self.folder / "ran").unlink()
        model.policy, before = moved_by_load, len(model.calls)
        report = self.report("diagnose", "--from", "run.isoprobe", "--rounds", "20")
        self.assertEqual(
            (report["causes"][0]["cause"], report["causes"][0]["grade"]), ("batch-load", "shown")
        )
        self.assertEqual(
            {(call.order, call.turn) for call in model.calls[before:] if call.order}, {("23", 1)}
        )
        self.assertFalse((self.folder / "ran").exists())

    def test_shards_merge_and_a_redacted_copy_keeps_the_forks(self):
        self.write_suite(Model(flips_on_second_turn), self.changed_agent(CLOCK), level="actions")
        for shard in "12":
            self.evaluate("--shard", shard + "/2", out=shard + ".isoprobe")
        whole = self.report("merge", "1.isoprobe", "2.isoprobe", "--out", "run.isoprobe")
        self.assertEqual(self.query("SELECT count(*) FROM observations WHERE purpose = 'turn'"), [(17,)])
        self.assertEqual(self.report("repro", "run.isoprobe", "23")["turn"], 1)
        self.isoprobe("redact", "run.isoprobe", "--out", "copy.isoprobe")
        copy = self.report("report", "copy.isoprobe")
        for key in ("episodes", "identical", "agreement", "pass_rate"):
            self.assertEqual(copy["routes"][0][key], whole["routes"][0][key])
        for text in (b"find_order", b"It is now", b"lost in transit", b"changed.py", b"declined"):
            self.assertNotIn(text, (self.folder / "copy.isoprobe").read_bytes())
        self.isoprobe("verify", "copy.isoprobe")

    def test_verify_finds_an_edited_or_missing_turn(self):
        self.write_suite(Model())
        self.evaluate()
        self.isoprobe("verify", "run.isoprobe")
        original = (self.folder / "run.isoprobe").read_bytes()
        for old, new in ((b"lost in transit", b"lost in Transit"), (b"turn2", b"turn7")):
            self.assertIn(old, original)
            (self.folder / "run.isoprobe").write_bytes(original.replace(old, new))
            self.isoprobe("verify", "run.isoprobe", code=1)

    def test_a_long_conversation_is_stored_once(self):
        agent = self.changed_agent("""
            ask = agent.ask
            agent.ask = lambda messages: ask([{"role": "system", "content": str(time.time())}, *messages])
            agent.run_tool = lambda *_: os.urandom(2500).hex()""")
        model = Model(lambda call: Say(tool="read") if call.turn < 60 else Say("refunded"))
        self.write_suite(model, agent, app={"max_turns": 100}, rollouts=1)
        self.evaluate()
        [(stored,)] = self.query(
            "SELECT total(length(content)) FROM bodies WHERE id IN (SELECT request FROM observations)"
        )
        self.assertLess(stored, 1.15 * 2 * 60 * 5000)
        self.assertGreater(sum(len(json.dumps(call.body)) for call in model.calls), 25 * stored)

    def test_a_cap_counts_turns_and_a_resumed_run_is_whole(self):
        model = Model()
        self.write_suite(model, pass_rate=1, route={"concurrency": 2})
        self.evaluate("--max-requests", "10", code=3)
        self.assertEqual(len(model.calls), 10)
        report = self.report("eval", "--allow-launch", "--resume", "run.isoprobe")
        route = report["routes"][0]
        self.assertEqual((route["ok"], route["episodes"]["turns"], route["identical"]["bytes"]), (6, 3, 1))
        self.isoprobe("verify", "run.isoprobe")

    def test_a_route_of_another_protocol_gets_the_requests_translated(self):
        models = {"chat": Model(), "claude": Model()}
        self.write_suite(models, level="actions", top={"determinism": {"required": True}})
        suite = json.loads((self.folder / "isoprobe.yml").read_text())
        suite["routes"][1]["api"] = "anthropic"
        (self.folder / "isoprobe.yml").write_text(json.dumps(suite))
        report = self.evaluate()
        self.assertEqual(report["compatible"], [["chat", "claude"]])
        self.assertEqual([route["pass_rate"]["mean"] for route in report["routes"]], [1, 1])
        last = models["claude"].turns()[-1].body
        kinds = [
            block["type"] for block in itertools.chain(*(turn["content"] for turn in last["messages"][1:]))
        ]
        self.assertEqual(kinds, ["tool_use", "tool_result"] * 2)


if __name__ == "__main__":
    unittest.main()
