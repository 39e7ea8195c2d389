"""Conversations and traces, imported as episodes."""

import ast
import itertools
import json
import os
import unittest
import uuid
from pathlib import Path

from project import ROOT, ProjectTest, causes

DATA = Path(os.environ.get("ISOPROBE_TEST_DATA", ROOT.parent / "shared/data")) / "cache-divergence"
FORKED = [
    4,
    5,
    6,
    8,
    9,
    10,
    14,
    19,
    22,
    27,
    30,
    31,
    33,
    36,
    39,
    41,
    44,
    53,
    55,
    60,
    61,
    63,
    64,
    65,
    67,
    70,
    72,
    78,
    79,
]


def tool_call(name, arguments):
    return {"id": uuid.uuid4().hex, "type": "function", "function": {"name": name, "arguments": arguments}}


def step_as_message(text):
    """The study's tool calls are Python-like text."""
    try:
        tree = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        tree = None
    calls = tree.elts if isinstance(tree, ast.List) else [tree]
    if not all(isinstance(call, ast.Call) for call in calls):
        calls = []
    made = [tool_call(ast.unparse(call.func), ast.unparse(call)) for call in calls]
    return {"role": "assistant", "content": text, "tool_calls": made}


def conversation(order, flips=False):
    messages = [{"role": "user", "content": f"Refund order {order}."}]
    for name in ["find_order", "escalate" if flips else "refund"]:
        call = tool_call(name, json.dumps({"order": order}))
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": "ok"})
    return [*messages, {"role": "assistant", "content": "done"}]


def episodes():
    """Two orders three times, with one flip on the second turn."""
    return [
        (order, repeat, conversation(order, (order, repeat) == (23, 1)))
        for order in (17, 23)
        for repeat in range(3)
    ]


def calls():
    """Each with its trace, time, request and reply. The traces are interleaved and out of order."""
    found = [
        (f"{order:016x}{repeat:016x}", 1_700_000_000 + 10 * at + repeat, messages[:at], messages[at])
        for order, repeat, messages in episodes()
        for at in (1, 3, 5)
    ]
    return sorted(found, key=lambda call: -call[1])


def as_parts(message):
    parts = [
        {"type": "tool_call", "id": call["id"], **call["function"]} for call in message.get("tool_calls", [])
    ]
    if message["role"] == "tool":
        parts = [
            {"type": "tool_call_response", "id": message["tool_call_id"], "response": message["content"]}
        ]
    return {"role": message["role"], "parts": parts or [{"type": "text", "content": message["content"]}]}


def as_span(trace, time, request, reply):
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "m",
        "gen_ai.input.messages": json.dumps([as_parts(message) for message in request]),
        "gen_ai.output.messages": json.dumps([as_parts(reply)]),
    }
    listed = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    span = {"traceId": trace, "startTimeUnixNano": str(time * 10**9), "attributes": listed}
    return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}


def as_litellm(trace, time, request, reply):
    response = {"choices": [{"message": reply, "finish_reason": "stop"}]}
    return {"trace_id": trace, "startTime": time, "model": "m", "messages": request, "response": response}


def as_langfuse(trace, time, request, reply):
    return {
        "type": "GENERATION",
        "traceId": trace,
        "startTime": time,
        "model": "m",
        "input": request,
        "output": reply,
    }


class Imports(ProjectTest):
    def imported(self, records, *flags, code=0):
        self.write_lines("log.jsonl", records)
        (self.folder / "run.isoprobe").unlink(missing_ok=True)
        return self.report("import", "log.jsonl", "--out", "run.isoprobe", *flags, code=code)

    def check_one_flip(self, report):
        route = report["routes"][0]
        self.assertEqual((route["cases"], route["ok"], route["episodes"]["turns"]), (2, 6, 3))
        self.assertEqual((route["episodes"]["first_fork"], route["episodes"]["model_forks"]), ([0, 1], 1))
        self.assertEqual(route["identical"], {"bytes": 0.5, "json": 1, "answer": 1, "actions": 0.5})
        self.assertNotIn("app-input", causes(report))

    def test_conversations(self):
        records = [{"task": order, "messages": messages} for order, _, messages in episodes()]
        self.check_one_flip(self.imported(records, "--map", "messages=messages"))
        self.check_one_flip(self.imported(records, "--map", "case=task,messages=messages"))

    def test_traces_of_each_log_format(self):
        for write in (as_span, as_litellm, as_langfuse):
            with self.subTest(write.__name__):
                records = [write(*call) for call in calls()]
                self.check_one_flip(self.imported(records))
                self.assertIsNone(self.imported(records, "--map", "episode=")["episodes"])

    def test_a_table_of_calls(self):
        records = [
            {
                "trace": trace,
                "time": time,
                "prompt": request,
                "output": reply["content"],
                "tool_calls": reply.get("tool_calls"),
            }
            for trace, time, request, reply in calls()
        ]
        self.check_one_flip(self.imported(records, "--map", "episode=trace"))

    def test_an_agents_samples_in_inspect(self):
        def own_form(message):
            made = [
                {
                    "id": call["id"],
                    "function": call["function"]["name"],
                    "arguments": json.loads(call["function"]["arguments"]),
                }
                for call in message.get("tool_calls", [])
            ]
            return message | {"content": message["content"] or "", "tool_calls": made}

        output = {"choices": [{"message": {"content": "done"}, "stop_reason": "stop"}]}
        samples = [
            {
                "id": order,
                "epoch": repeat,
                "input": messages[0]["content"],
                "output": output,
                "messages": [own_form(each) for each in messages],
            }
            for order, repeat, messages in episodes()
        ]
        self.check_one_flip(
            self.imported([{"status": "success", "eval": {"task": "t", "model": "m"}, "samples": samples}])
        )

    def test_a_failed_call_counts_unless_it_was_repeated(self):
        records = [as_litellm(*call) for call in calls()]
        failed = records[8] | {
            "status": "failure",
            "error_str": "HTTP 500",
            "startTime": records[8]["startTime"] - 1,
        }
        self.check_one_flip(self.imported([*records, failed]))
        route = self.imported([*records[:8], failed, *records[9:]], code=3)["routes"][0]
        self.assertEqual((route["ok"], route["errors"]), (5, 1))

    def test_a_conversation_that_was_cut_off_is_missing(self):
        messages = [{"role": role, "content": "Hi"} for role in ("user", "assistant", "user")]
        report = self.imported([{"messages": messages}] * 2, "--map", "messages=messages", code=3)
        self.assertEqual(report["routes"][0]["errors"], 2)

    def test_calls_without_times_may_come_newest_first(self):
        first = [{"role": "user", "content": "Hi"}]
        second = [*first, {"role": "assistant", "content": "a"}, {"role": "user", "content": "Sure?"}]
        calls = [
            {"trace": trace, "prompt": prompt, "output": output}
            for trace in "xy"
            for prompt, output in ((second, trace), (first, "a"))
        ]
        report = self.imported(calls, "--map", "episode=trace")
        self.assertEqual(report["episodes"]["first_fork"], [0, 1])

    def test_a_cell_that_is_no_conversation_is_refused(self):
        self.write_lines("log.jsonl", [{"chat": "[{'role': 'user'}]"}])
        self.assertIn(
            "log.jsonl:1",
            self.isoprobe("import", "log.jsonl", "--map", "messages=chat", "--out", "r.isoprobe", code=2),
        )

    @unittest.skipUnless(DATA.exists(), "the public data is absent")
    def test_the_published_figures_of_the_prefix_cache_study(self):
        records = []
        for arm in ("on", "off"):
            folder = DATA / f"lcpp-qwen7b-f16/main/arm_{arm}"
            scores = json.loads((folder / "scores.json").read_text())
            for case, turns in json.loads((folder / "model_results.json").read_text()).items():
                steps = [step_as_message(step) for step in itertools.chain(*turns)]
                records.append({"case": case, "arm": arm, "steps": steps, "score": scores[case]["valid"]})
        for arms_are in ("rollout", "route"):
            report = self.imported(records, "--map", f"messages=steps,{arms_are}=arm")
            forks = {int(fork["case"].split("_")[-1]): fork["turn"] for fork in report["episodes"]["forks"]}
            self.assertEqual((sorted(forks), report["episodes"]["median_fork"]), (FORKED, 4))
            self.assertEqual([case for case, turn in forks.items() if turn == 0], [31])
            if arms_are == "rollout":
                identical = report["routes"][0]["identical"]
                self.assertEqual((identical["bytes"], identical["actions"]), (51 / 80, 60 / 80))
        self.assertEqual([route["episodes"]["turns"] for route in report["routes"]], [1050 / 80, 1004 / 80])
        self.assertEqual([route["pass_rate"]["mean"] for route in report["routes"]], [5 / 80, 4 / 80])


if __name__ == "__main__":
    unittest.main()
