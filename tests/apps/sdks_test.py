"""Runs agents that use the real SDKs, and checks tool calls against each SDK's own request types.

tests/vendors/check installs them, and runs this.
"""

import json
import sys
import unittest
from collections.abc import Iterator
from pathlib import Path

import anthropic
import botocore.session
import botocore.validate
import google.genai.types
import ollama
import openai
import pydantic

from model import Model, Raw, Say, refunds
from project import ProjectTest, causes

AGENTS = str(Path(__file__).with_name("sdk_agents.py"))


class RealAgents(ProjectTest):
    def run_agent(self, kind, api, rollouts):
        """Its second episode flips on the second turn."""
        self.env |= {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false"}
        self.write_lines("tasks.jsonl", [{"text": "Refund order 17.", "decision": "refunded"}])
        model = Model(lambda call: Say("declined") if (call.turn, call.repeat) == (1, 1) else refunds(call))
        self.write_suite(
            model, [sys.executable, AGENTS, *kind.split()], route={"api": api}, rollouts=rollouts
        )
        report = self.evaluate()
        self.assertEqual((report["episodes"]["failure"], report["routes"][0]["ok"]), (None, rollouts))
        self.assertEqual(
            {(call.body["model"], bool(call.body.get("stream"))) for call in model.turns()},
            {("m", "stream" in kind)},
        )
        return report, {call.path for call in model.turns()}

    def test_each_sdk_on_its_own_protocol(self):
        for kind, api, path in [
            ("chat", "openai", "/v1/chat/completions"),
            ("chat stream", "openai", "/v1/chat/completions"),
            ("responses stream", "openai-responses", "/v1/responses"),
            ("messages", "anthropic", "/v1/messages"),
            ("messages stream", "anthropic", "/v1/messages"),
            ("agents_sdk", "openai", "/v1/responses"),
            ("langgraph", "openai", "/v1/chat/completions"),
        ]:
            with self.subTest(kind):
                report, paths = self.run_agent(kind, api, 3)
                self.assertEqual((paths, causes(report)), ({path}, ["not-observable"]))
                self.assertEqual(report["episodes"]["forks"], [{"case": "1", "turn": 1, "by": "model"}])
                # The other two are the same, whatever ids and signatures they were given.
                self.assertEqual(
                    [sum(each["counts"].values()) for each in report["varying_cases"][0]["variants"]], [2, 1]
                )

    def test_each_sdk_reads_translated_replies(self):
        for kind in ("chat", "chat stream", "responses stream", "agents_sdk", "messages", "messages stream"):
            with self.subTest(kind):
                report, _ = self.run_agent(kind, "openai" if "messages" in kind else "anthropic", 1)
                self.assertEqual(
                    (report["episodes"]["turns"], report["routes"][0]["pass_rate"]["mean"]), (3, 1)
                )


def strictly(params, value):
    def exhaust(value):  # pydantic checks an Iterable only as it is read
        if isinstance(value, dict):
            return {key: exhaust(item) for key, item in value.items()}
        return [exhaust(item) for item in value] if isinstance(value, list | Iterator) else value

    adapter = pydantic.TypeAdapter(
        list[params], config=pydantic.ConfigDict(extra="forbid", arbitrary_types_allowed=True)
    )
    return exhaust(adapter.validate_python(value))


class ToolHistory(ProjectTest):
    def sent_to(self, api):
        calls = [
            {"id": name[0], "type": "function", "function": {"name": name, "arguments": '{"z":1,"a":"x"}'}}
            for name in ("find", "check")
        ]
        messages = [
            {"role": "user", "content": "Order 17?"},
            {"role": "assistant", "content": None, "tool_calls": calls},
        ]
        messages += [{"role": "tool", "tool_call_id": call["id"], "content": "van"} for call in calls]
        self.write_lines("tasks.jsonl", [{"messages": messages}])
        model = Model(lambda call: Raw(400, {"error": "recorded"}))
        route = {
            "name": "a",
            "api": api,
            "url": model.url,
            "model": "m",
            "key_env": "MY_KEY",
            "region": "us-east-1",
        }
        suite = {"function": "f", "routes": [route], "evals": [{"dataset": "tasks.jsonl"}]}
        (self.folder / "isoprobe.yml").write_text(json.dumps(suite))
        self.start("doctor").communicate()
        return model.calls[0].body

    def test_openai(self):
        sent = strictly(openai.types.chat.ChatCompletionMessageParam, self.sent_to("openai")["messages"])
        self.assertEqual([each.get("tool_call_id") for each in sent], [None, None, "f", "c"])
        sent = strictly(
            openai.types.responses.ResponseInputItemParam, self.sent_to("openai-responses")["input"]
        )
        self.assertEqual([each.get("call_id") for each in sent], [None, "f", "c", "f", "c"])

    def test_anthropic(self):
        sent = strictly(anthropic.types.MessageParam, self.sent_to("anthropic")["messages"])
        self.assertEqual([list(block["input"]) for block in sent[1]["content"]], [["z", "a"]] * 2)
        self.assertEqual([block["tool_use_id"] for block in sent[2]["content"]], ["f", "c"])

    def test_gemini(self):
        sent = [
            google.genai.types.Content.model_validate_json(json.dumps(each))
            for each in self.sent_to("gemini")["contents"]
        ]
        self.assertEqual([part.function_call.args for part in sent[1].parts], [{"z": 1, "a": "x"}] * 2)
        self.assertEqual([part.function_response.name for part in sent[2].parts], ["find", "check"])

    def test_bedrock(self):
        sent = self.sent_to("bedrock")
        shape = (
            botocore.session.Session()
            .get_service_model("bedrock-runtime")
            .operation_model("Converse")
            .input_shape
        )
        botocore.validate.validate_parameters(sent | {"modelId": "m"}, shape)
        self.assertEqual(
            [block["toolResult"]["toolUseId"] for block in sent["messages"][2]["content"]], ["f", "c"]
        )

    def test_ollama(self):
        sent = [ollama.Message.model_validate(each) for each in self.sent_to("ollama")["messages"]]
        self.assertEqual([call.function.arguments for call in sent[1].tool_calls], [{"z": 1, "a": "x"}] * 2)
        self.assertEqual([each.tool_name for each in sent[2:]], ["find", "check"])


if __name__ == "__main__":
    unittest.main()
