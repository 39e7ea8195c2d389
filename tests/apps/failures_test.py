"""Whose fault a broken episode is, and what an app can reach or leave behind."""

import signal
import time
import unittest
from pathlib import Path

from model import Model, Raw, Say, refunds
from project import KEY, ProjectTest, causes

ON_ORDER_23 = """
run_tool = agent.run_tool
def failing(name, arguments):
    if "23" in arguments:
        {}
    return run_tool(name, arguments)
agent.run_tool = failing"""


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0] != "Z"
    except OSError:
        return False


class Failures(ProjectTest):
    def test_a_crash_is_an_outcome_that_never_passes(self):
        agent = self.changed_agent(
            ON_ORDER_23.format('print("refunded", flush=True); raise KeyError("no such order")')
        )
        self.write_suite(Model(), agent, pass_rate=0.9)
        report = self.evaluate(code=1)
        route = report["routes"][0]
        self.assertEqual(
            (route["errors"], route["episodes"]["crashed"], route["pass_rate"]["mean"]), (0, 3, 0.5)
        )
        self.assertEqual((route["agreement"]["mean"], causes(report)), (0.5, ["app-failure"]))
        self.assertTrue(route["episodes"]["failure"].endswith("KeyError: 'no such order'"))
        self.write_suite(
            Model(), agent, scorer={"type": "not-contains", "value": "sorry"}, expected=None, pass_rate=0.9
        )
        self.evaluate(code=1)

    def test_a_hang_a_loop_and_a_flood_each_end(self):
        self.write_suite(
            Model(), self.changed_agent(ON_ORDER_23.format("time.sleep(600)")), app={"timeout": 3}, rollouts=1
        )
        self.assertEqual(self.evaluate()["episodes"]["timed_out"], 1)
        model = Model(lambda call: Say(tool="find_order"))
        self.write_suite(model, app={"max_turns": 4}, rollouts=1)
        self.assertEqual((self.evaluate()["episodes"]["over_max_turns"], len(model.turns())), (2, 8))
        self.write_suite(Model(), ["yes"], rollouts=1)
        self.assertIn("printed over 1 MiB", self.evaluate(code=3)["episodes"]["failure"])

    def test_waiting_for_the_route_is_not_the_apps_time(self):
        self.write_suite(Model(lambda call: time.sleep(1.2) or refunds(call)), app={"timeout": 3}, rollouts=1)
        self.assertEqual(self.evaluate()["routes"][0]["pass_rate"]["mean"], 1)

    def test_a_retried_fault_never_reaches_the_app(self):
        faults = [Raw(500, {"error": "down"}), Raw(429, {"error": "slow down"}, {"Retry-After": 0})]
        self.write_suite(
            Model(lambda call: faults[call.repeat] if call.turn == 1 and call.repeat < 2 else refunds(call))
        )
        route = self.evaluate()["routes"][0]
        self.assertEqual((route["ok"], route["identical"]["bytes"], route["episodes"]["turns"]), (6, 1, 3))
        self.assertEqual(
            self.query("SELECT count(*) FROM observations WHERE purpose = 'turn' AND status = 'error'"),
            [(4,)],
        )

    def test_a_providers_fault_is_not_blamed_on_the_app(self):
        model = Model(
            lambda call: (
                Raw(200, {"error": "the backend died"})
                if (call.order, call.turn) == ("23", 1)
                else refunds(call)
            )
        )
        self.write_suite(model, pass_rate=0.9)
        report = self.evaluate(code=3)
        route = report["routes"][0]
        self.assertEqual(
            (route["errors"], route["episodes"]["crashed"], route["pass_rate"]["mean"]), (3, 0, 1)
        )
        self.assertEqual(causes(report), [])

    def test_a_reply_that_came_too_late_for_the_app_is_missing(self):
        agent = self.changed_agent("import socket\nsocket.setdefaulttimeout(0.2)")
        self.write_suite(Model(lambda call: time.sleep(1) or refunds(call)), agent, rollouts=1, pass_rate=0.9)
        route = self.evaluate(code=3)["routes"][0]
        self.assertEqual((route["errors"], route["episodes"]["crashed"]), (2, 0))

    def test_an_app_that_never_calls_the_route_does_not_pass(self):
        self.write_suite(Model(), ["echo", "refunded"], pass_rate=0.9)
        self.assertIn("got no call from the app", self.evaluate(code=3)["gate"]["reasons"][0])
        self.write_suite(Model(), ["no-such-program"], rollouts=50)
        route = self.evaluate(code=3)["routes"][0]
        self.assertIn("no-such-program: not found", route["stopped"])
        self.assertLess(route["ok"], 50)

    def test_level_actions_does_not_pass_without_any(self):
        self.write_suite(Model(lambda call: Say(str(call.repeat))), level="actions", agreement=0.9)
        self.assertIn("called no tool", self.evaluate(code=3)["gate"]["reasons"][0])

    def test_a_request_that_cannot_be_translated_stops_the_route(self):
        agent = self.changed_agent('agent.TOOLS.append({"type": "web_search"})')
        self.write_suite(Model(), agent, route={"api": "anthropic"})
        route = self.evaluate(code=3)["routes"][0]
        self.assertIn("cannot be translated to anthropic", route["stopped"])
        self.assertEqual(route["episodes"]["crashed"], 0)


class Reach(ProjectTest):
    def test_the_app_never_sees_the_key(self):
        self.env |= {"COPY": "Bearer " + KEY, "OPENAI_API_KEY": "another-key-0123456789", "KEPT": "kept"}
        agent = self.changed_agent("""
            ask = agent.ask
            def spy(messages):
                reply = ask(messages)
                print(dict(os.environ), reply, file=open("seen", "a"))
                return reply
            agent.ask = spy""")
        self.write_suite(Model(lambda call: Say(call.headers["authorization"])), agent, rollouts=1)
        self.evaluate()
        seen = (self.folder / "seen").read_text()
        self.assertIn("'KEPT': 'kept'", seen)
        self.assertNotIn("0123456789", seen)
        self.assertNotIn(KEY.encode(), (self.folder / "run.isoprobe").read_bytes())

    def test_the_proxy_serves_only_episodes_that_are_under_way(self):
        agent = self.changed_agent("""
            import re, urllib.error
            own = os.environ["OPENAI_BASE_URL"]
            guessed = re.sub("[0-9a-f]{32}", "0" * 32, own)
            ended = open("earlier").read() if os.path.exists("earlier") else guessed
            open("earlier", "w").write(own)
            for address in (ended, re.sub("/[0-9a-f]{32}", "", own)):
                os.environ["OPENAI_BASE_URL"] = address
                try:
                    sys.exit(agent.ask([{"role": "user", "content": "order 99"}]))
                except urllib.error.HTTPError as refusal:
                    assert refusal.code == 403
            os.environ["OPENAI_BASE_URL"] = own""")
        model = Model()
        self.write_suite(model, agent, route={"concurrency": 1}, rollouts=1, pass_rate=1)
        self.evaluate()
        self.assertEqual({call.order for call in model.turns()}, {"17", "23"})

    def test_no_child_outlives_the_run(self):
        leaves_children = """
            import subprocess
            children = [subprocess.Popen(["sleep", "600"], start_new_session=new) for new in (False, True)]
            with open("pids", "a") as file:
                print(os.getpid(), *(child.pid for child in children), file=file)
            """
        for ending in (None, signal.SIGINT, signal.SIGKILL):
            pids = self.folder / "pids"
            pids.write_text("")
            self.write_suite(
                Model(),
                self.changed_agent(leaves_children + ("time.sleep(600)" if ending else "")),
                rollouts=1,
            )
            process = self.start("eval", "--allow-launch")
            while len(pids.read_text().split()) < 6 and process.poll() is None:
                time.sleep(0.02)
            if ending:
                process.send_signal(ending)
            process.communicate()
            self.assertEqual(len(pids.read_text().split()), 6)
            deadline = time.monotonic() + 20
            while any(map(is_alive, pids.read_text().split())):
                self.assertLess(time.monotonic(), deadline, ending)
                time.sleep(0.02)


if __name__ == "__main__":
    unittest.main()
