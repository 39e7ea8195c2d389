"""Asks the stand-in the same question through isoprobe and through a vendor's SDK.

The two requests must have one address, key header and body, and the two must read one reply from the answer.
"""

import json
import os
import subprocess
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import anthropic
import botocore.auth
import botocore.awsrequest
import botocore.credentials
import botocore.session
import google.genai
import google.oauth2.credentials
import groq
import ollama
import openai
import pydantic

from stand_in import Json, Request, StandIn

KEY = "made-up-key-0123456789"
SCHEMA: Json = {"type": "object", "properties": {"why": {"type": "string"}, "city": {"type": "string"}}}
TOOL: Json = {"name": "weather", "description": "Today's", "parameters": SCHEMA}
TURNS: list[Any] = [
    {"role": "user", "content": "a"},
    {"role": "assistant", "content": "b"},
    {"role": "user", "content": "é?"},
]
MESSAGES: list[Any] = [{"role": "system", "content": "s"}, *TURNS]
SAMPLING: Json = {
    "temperature": 0.5,
    "top_p": 0.25,
    "top_k": 3,
    "seed": 7,
    "max_tokens": 32,
    "stop": ["END"],
    "logprobs": 2,
    "tools": [TOOL],
    "tool_choice": {"name": "weather"},
    "response_format": {"schema": SCHEMA},
}
STRICT: Json = {"api_key": KEY, "_strict_response_validation": True}


def require_type(params: object, body: Json) -> None:
    """These SDKs pass on whatever they are given, so their request types are asked separately."""

    def exhaust(value: object) -> None:  # pydantic checks an Iterable only as it is read
        if isinstance(value, dict | list | Iterator):
            for item in value.values() if isinstance(value, dict) else value:
                exhaust(item)

    adapter = pydantic.TypeAdapter(
        list[params], config=pydantic.ConfigDict(extra="forbid", arbitrary_types_allowed=True)
    )  # type: ignore[valid-type]
    exhaust(adapter.validate_python([body]))


def reading(
    text: str | None,
    thought: str,
    calls: list[tuple[str, Any]],
    tokens: tuple[int | None, int | None, int | None],
) -> Json:
    parsed = [(name, json.loads(given) if isinstance(given, str) else given) for name, given in calls]
    return {"text": text, "thought": thought, "calls": parsed, "tokens": tokens}


class Checks(unittest.TestCase):
    maxDiff = None
    server = StandIn()
    url = server.url
    stream = False

    def ours(
        self, route: Json, without: tuple[str, ...] = (), env: dict[str, str] | None = None
    ) -> tuple[Request, Json]:
        route = {
            "name": "a",
            "model": "m",
            "key_env": "KEY",
            "stream": self.stream,
            "sampling": dict.fromkeys(without),
        } | route
        with tempfile.TemporaryDirectory() as folder:
            suite = {
                "function": "f",
                "sampling": SAMPLING,
                "routes": [route],
                "evals": [{"dataset": "d.jsonl"}],
            }
            Path(folder, "isoprobe.yml").write_text(json.dumps(suite, ensure_ascii=False), "utf-8")
            Path(folder, "d.jsonl").write_text(json.dumps({"messages": MESSAGES}))
            done = subprocess.run(
                [os.environ["ISOPROBE"], "doctor", "--json"],
                cwd=folder,
                env={"KEY": KEY, "HOME": folder} | (env or {}),
                capture_output=True,
            )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        reply = json.loads(done.stdout)["routes"][0]["reply"]
        calls = [(call["name"], call["arguments"]) for call in json.loads(reply["tool_calls"] or "[]")]
        return self.server.seen[-1], reading(
            reply["text"],
            reply["reasoning"],
            calls,
            (reply["prompt_tokens"], reply["cached_tokens"], reply["completion_tokens"]),
        )

    def compare(self, ours: tuple[Request, Json], read: Json, *headers: str) -> None:
        request, theirs = ours[0], self.server.seen[-1]
        self.assertIsNot(request, theirs)
        self.assertEqual(request.path, theirs.path)
        self.assertEqual(request.body, theirs.body)
        for name in ("content-type", *headers):
            self.assertEqual(request.headers[name], theirs.headers[name])
        self.assertEqual(ours[1], read)

    def streaming(self) -> Json:
        return {"stream": True} if self.stream else {}

    def chat(self, client: Any, **more: object) -> Json:  # noqa: ANN401
        reply = client.chat.completions.create(
            model="m",
            messages=MESSAGES,
            temperature=0.5,
            top_p=0.25,
            seed=7,
            stop=["END"],
            tools=[{"type": "function", "function": TOOL}],
            tool_choice={"type": "function", "function": {"name": "weather"}},
            response_format={"type": "json_schema", "json_schema": {"name": "reply", "schema": SCHEMA}},
            **self.streaming(),
            **more,
        )
        chunks = list(reply) if self.stream else [reply]
        said = [
            choice.delta if self.stream else choice.message for chunk in chunks for choice in chunk.choices
        ]
        pieces = [call.function for part in said for call in part.tool_calls or []]
        usage = chunks[-1].usage
        return reading(
            "".join(part.content or "" for part in said),
            said[0].reasoning,
            [(pieces[0].name, "".join(piece.arguments for piece in pieces))],
            (usage.prompt_tokens, usage.prompt_tokens_details.cached_tokens, usage.completion_tokens),
        )

    def openai_chat(self, client: openai.OpenAI, cap: str) -> Json:
        usage = {"stream_options": {"include_usage": True}} if self.stream else {}
        read = self.chat(client, logprobs=True, top_logprobs=2, **{cap: 32}, **usage)
        require_type(openai.types.chat.CompletionCreateParams, self.server.seen[-1].body)
        return read

    def test_chat(self) -> None:
        ours = self.ours({"url": self.url + "/v1"}, ("top_k",))
        self.compare(
            ours,
            self.openai_chat(openai.OpenAI(base_url=self.url + "/v1", **STRICT), "max_tokens"),
            "authorization",
        )

    def test_azure(self) -> None:
        ours = self.ours({"api": "azure", "url": self.url, "api_version": "2024-10-21"})
        client = openai.AzureOpenAI(azure_endpoint=self.url, api_version="2024-10-21", **STRICT)
        self.compare(ours, self.openai_chat(client, "max_completion_tokens"), "api-key")

    def test_groq(self) -> None:
        ours = self.ours({"api": "groq", "url": self.url + "/openai/v1"})
        self.compare(
            ours,
            self.chat(groq.Groq(base_url=self.url, api_key=KEY), max_completion_tokens=32),
            "authorization",
        )
        require_type(
            groq.types.chat.CompletionCreateParams,
            {key: value for key, value in ours[0].body.items() if key != "stream"},
        )

    def test_completions(self) -> None:
        ours = self.ours(
            {"api": "openai-completions", "url": self.url + "/v1"},
            ("top_k", "tools", "tool_choice", "response_format"),
        )
        more: Json = {"stream": True, "stream_options": {"include_usage": True}} if self.stream else {}
        reply = openai.OpenAI(base_url=self.url + "/v1", **STRICT).completions.create(
            model="m",
            prompt="s\n\na\n\nb\n\né?",
            temperature=0.5,
            top_p=0.25,
            seed=7,
            stop=["END"],
            max_tokens=32,
            logprobs=2,
            **more,
        )
        last = list(reply)[-1] if self.stream else reply
        self.compare(
            ours,
            reading(
                last.choices[0].text, "", [], (last.usage.prompt_tokens, None, last.usage.completion_tokens)
            ),
            "authorization",
        )
        require_type(openai.types.CompletionCreateParams, ours[0].body)

    def responses(self, client: openai.OpenAI) -> Json:
        reply = client.responses.create(
            model="m",
            input=MESSAGES,
            store=False,
            temperature=0.5,
            top_p=0.25,
            max_output_tokens=32,
            top_logprobs=2,
            include=["message.output_text.logprobs"],
            tools=[TOOL | {"type": "function", "strict": False}],
            tool_choice={"type": "function", "name": "weather"},
            text={"format": {"type": "json_schema", "name": "reply", "schema": SCHEMA}},
            **self.streaming(),
        )
        whole = list(reply)[-1].response if self.stream else reply
        require_type(openai.types.responses.ResponseCreateParams, self.server.seen[-1].body)
        usage, call = whole.usage, whole.output[2]
        return reading(
            whole.output_text,
            whole.output[0].summary[0].text,
            [(call.name, call.arguments)],
            (usage.input_tokens, usage.input_tokens_details.cached_tokens, usage.output_tokens),
        )

    def test_responses(self) -> None:
        ours = self.ours({"api": "openai-responses", "url": self.url + "/v1"})
        self.compare(
            ours, self.responses(openai.OpenAI(base_url=self.url + "/v1", **STRICT)), "authorization"
        )

    def test_azure_responses(self) -> None:
        ours = self.ours({"api": "azure-responses", "url": self.url, "api_version": "2025-04-01-preview"})
        self.compare(
            ours,
            self.responses(
                openai.AzureOpenAI(azure_endpoint=self.url, api_version="2025-04-01-preview", **STRICT)
            ),
            "api-key",
        )

    def messages(self, client: Any) -> Json:  # noqa: ANN401
        asked: Json = {
            "model": "m",
            "system": "s",
            "messages": TURNS,
            "max_tokens": 32,
            "temperature": 0.5,
            "top_p": 0.25,
            "top_k": 3,
            "stop_sequences": ["END"],
            "tools": [{"name": "weather", "description": "Today's", "input_schema": SCHEMA}],
            "tool_choice": {"type": "tool", "name": "weather"},
            "output_config": {"format": {"type": "json_schema", "schema": SCHEMA}},
        }
        require_type(anthropic.types.MessageCreateParams, asked)
        if self.stream:
            with client.messages.stream(**asked) as stream:
                reply = stream.get_final_message()
        else:
            reply = client.messages.create(**asked)
        thought, text, call = reply.content
        usage = reply.usage
        prompt = usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens
        return reading(
            text.text,
            thought.thinking,
            [(call.name, call.input)],
            (prompt, usage.cache_read_input_tokens, usage.output_tokens),
        )

    def test_anthropic(self) -> None:
        ours = self.ours({"api": "anthropic", "url": self.url})
        self.compare(
            ours,
            self.messages(anthropic.Anthropic(base_url=self.url, **STRICT)),
            "x-api-key",
            "anthropic-version",
        )

    def test_anthropic_on_vertex(self) -> None:
        ours = self.ours({"api": "vertex-anthropic", "url": self.url, "project": "p", "region": "us-east5"})
        client = anthropic.AnthropicVertex(
            base_url=self.url + "/v1", project_id="p", region="us-east5", access_token=KEY
        )
        self.compare(ours, self.messages(client), "authorization")

    def generate(self, client: google.genai.Client) -> Json:
        contents = [
            {"role": "model" if turn["role"] == "assistant" else "user", "parts": [{"text": turn["content"]}]}
            for turn in TURNS
        ]
        config = {
            "system_instruction": {"parts": [{"text": "s"}]},
            "temperature": 0.5,
            "top_p": 0.25,
            "top_k": 3,
            "seed": 7,
            "max_output_tokens": 32,
            "stop_sequences": ["END"],
            "response_logprobs": True,
            "logprobs": 2,
            "response_mime_type": "application/json",
            "response_json_schema": SCHEMA,
            "tools": [
                {
                    "function_declarations": [
                        {"name": "weather", "description": "Today's", "parameters_json_schema": SCHEMA}
                    ]
                }
            ],
            "tool_config": {
                "function_calling_config": {"mode": "ANY", "allowed_function_names": ["weather"]}
            },
        }
        asked: Json = {"model": "m", "contents": contents, "config": config}
        chunks = (
            list(client.models.generate_content_stream(**asked))
            if self.stream
            else [client.models.generate_content(**asked)]
        )
        # The API takes both spellings of a field, and the SDK leaves some in Python's.
        sent = self.server.seen[-1]
        sent.body = json.loads(
            sent.raw.decode()
            .replace("parameters_json_schema", "parametersJsonSchema")
            .replace("function_calling_config", "functionCallingConfig")
            .replace("allowed_function_names", "allowedFunctionNames")
        )
        parts = [part for chunk in chunks for part in chunk.candidates[0].content.parts]
        usage, call = chunks[-1].usage_metadata, parts[-1].function_call
        return reading(
            "".join(part.text or "" for part in parts if not part.thought),
            parts[0].text,
            [(call.name, call.args)],
            (
                usage.prompt_token_count,
                usage.cached_content_token_count,
                usage.candidates_token_count + usage.thoughts_token_count,
            ),
        )

    def test_gemini(self) -> None:
        ours = self.ours({"api": "gemini", "url": self.url})
        self.compare(
            ours,
            self.generate(
                google.genai.Client(api_key=KEY, http_options={"base_url": self.url, "api_version": "v1beta"})
            ),
            "x-goog-api-key",
        )

    def test_vertex(self) -> None:
        ours = self.ours({"api": "vertex", "url": self.url, "project": "p", "region": "europe-west4"})
        client = google.genai.Client(
            vertexai=True,
            project="p",
            location="europe-west4",
            credentials=google.oauth2.credentials.Credentials(KEY),
            http_options={"base_url": self.url, "api_version": "v1"},
        )
        self.compare(ours, self.generate(client), "authorization")

    def test_bedrock(self) -> None:
        keys = {
            "aws_access_key_id": "AKIDMADEUP",
            "aws_secret_access_key": KEY,
            "aws_session_token": "made/up+token=",
        }
        model = "arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.vendor.model-v1:0"
        route = {"api": "bedrock", "url": self.url, "region": "eu-west-1", "model": model, "key_env": None}
        ours = self.ours(route, env={name.upper(): value for name, value in keys.items()})
        client = botocore.session.Session().create_client(
            "bedrock-runtime", "eu-west-1", endpoint_url=self.url, **keys
        )
        reply = (client.converse_stream if self.stream else client.converse)(
            modelId=model,
            system=[{"text": "s"}],
            messages=[{"role": turn["role"], "content": [{"text": turn["content"]}]} for turn in TURNS],
            inferenceConfig={"temperature": 0.5, "topP": 0.25, "stopSequences": ["END"], "maxTokens": 32},
            toolConfig={
                "tools": [
                    {
                        "toolSpec": {
                            "name": "weather",
                            "description": "Today's",
                            "inputSchema": {"json": SCHEMA},
                        }
                    }
                ],
                "toolChoice": {"tool": {"name": "weather"}},
            },
            outputConfig={
                "textFormat": {
                    "type": "json_schema",
                    "structure": {
                        "jsonSchema": {"name": "reply", "schema": json.dumps(SCHEMA, separators=(",", ":"))}
                    },
                }
            },
        )
        if self.stream:
            events = list(reply["stream"])
            deltas = [event["contentBlockDelta"]["delta"] for event in events if "contentBlockDelta" in event]
            text, thought = (
                "".join(delta.get("text", "") for delta in deltas),
                deltas[0]["reasoningContent"]["text"],
            )
            name = next(
                event["contentBlockStart"]["start"]["toolUse"]["name"]
                for event in events
                if "contentBlockStart" in event
            )
            call, usage = (
                (name, "".join(delta["toolUse"]["input"] for delta in deltas if "toolUse" in delta)),
                events[-1]["metadata"]["usage"],
            )
        else:
            blocks, usage = reply["output"]["message"]["content"], reply["usage"]
            text, thought = blocks[1]["text"], blocks[0]["reasoningContent"]["reasoningText"]["text"]
            call = blocks[2]["toolUse"]["name"], blocks[2]["toolUse"]["input"]
        cached = usage["cacheReadInputTokens"]
        self.compare(
            ours,
            reading(text, thought, [call], (usage["inputTokens"] + cached, cached, usage["outputTokens"])),
            "x-amz-security-token",
        )

        sent = ours[0]
        scope, names, signature = (part.split("=")[1] for part in sent.headers["authorization"].split(", "))
        request = botocore.awsrequest.AWSRequest(
            "POST", self.url + sent.path, {name: sent.headers[name] for name in names.split(";")}, sent.raw
        )
        request.context["timestamp"] = sent.headers["x-amz-date"]
        signer = botocore.auth.SigV4Auth(
            botocore.credentials.Credentials(*keys.values()), "bedrock", "eu-west-1"
        )
        self.assertEqual(scope, signer.scope(request))
        self.assertEqual(
            signature,
            signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request),
        )

    def test_ollama(self) -> None:
        ours = self.ours(
            {"api": "ollama", "url": self.url, "key_env": None, "body": {"truncate": None}}, ("tool_choice",)
        )
        options = {
            "temperature": 0.5,
            "top_p": 0.25,
            "top_k": 3,
            "seed": 7,
            "stop": ["END"],
            "num_predict": 32,
        }
        self.assertLessEqual(options.keys(), ollama.Options.model_fields.keys())
        reply = ollama.Client(self.url).chat(
            "m",
            MESSAGES,
            tools=[{"type": "function", "function": TOOL}],
            format=SCHEMA,
            options=options,
            logprobs=True,
            top_logprobs=2,
            stream=self.stream,
        )
        lines = list(reply) if self.stream else [reply]
        call = lines[0].message.tool_calls[0].function
        self.compare(
            ours,
            reading(
                "".join(line.message.content for line in lines),
                lines[0].message.thinking,
                [(call.name, call.arguments)],
                (lines[-1].prompt_eval_count, None, lines[-1].eval_count),
            ),
        )


class StreamingChecks(Checks):
    stream = True


if __name__ == "__main__":
    # Nothing of the user's may reach an SDK: no key, profile or proxy.
    program = os.environ["ISOPROBE"]
    os.environ.clear()
    os.environ |= {
        "ISOPROBE": program,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    unittest.main()
