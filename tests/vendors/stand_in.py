"""A loopback server that records each request, and answers in the protocol that its path names.

The answers are ours. They count as a vendor's only because its SDK reads the same from them.
"""

import binascii
import json
import struct
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
TEXT, THOUGHT, ARGUMENTS = "Café 🙂", "Hmm.", '{"city":"Oslo"}'
PIECES, ARGUMENT_PIECES = [TEXT[:3], TEXT[3:]], [ARGUMENTS[:5], ARGUMENTS[5:]]
LOGPROB: Json = {"token": "Caf", "logprob": -0.5, "bytes": [67, 97, 102]}
LOGPROBS: list[Json] = [LOGPROB | {"top_logprobs": [LOGPROB]}]


def events(items: list[Json], named: bool = False, end: str = "") -> bytes:
    lines = [
        (f"event: {item['type']}\r\n" if named else "") + f"data: {json.dumps(item)}\r\n\r\n"
        for item in items
    ]
    return ("".join(lines) + end).encode()


def chat(stream: bool) -> Json | bytes:
    head: Json = {"id": "r1", "created": 1, "model": "served", "system_fingerprint": "fp"}
    usage: Json = {
        "prompt_tokens": 30,
        "completion_tokens": 7,
        "total_tokens": 37,
        "prompt_tokens_details": {"cached_tokens": 10},
    }
    call: Json = {"id": "c", "type": "function", "function": {"name": "weather", "arguments": ARGUMENTS}}
    logprobs: Json = {"content": LOGPROBS, "refusal": None}
    if not stream:
        message = {"role": "assistant", "content": TEXT, "reasoning": THOUGHT, "tool_calls": [call]}
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls", "logprobs": logprobs}
        return head | {"object": "chat.completion", "choices": [choice], "usage": usage}
    deltas: list[Json] = [
        {"role": "assistant", "reasoning": THOUGHT},
        *({"content": piece} for piece in PIECES),
    ]
    deltas.append({"tool_calls": [call | {"index": 0, "function": {"name": "weather", "arguments": ""}}]})
    deltas += [{"tool_calls": [{"index": 0, "function": {"arguments": piece}}]} for piece in ARGUMENT_PIECES]
    choices: list[Json] = [{"index": 0, "delta": delta} for delta in deltas]
    choices[1]["logprobs"] = logprobs
    choices[-1]["finish_reason"] = "tool_calls"
    head["object"] = "chat.completion.chunk"
    chunks = [head | {"choices": [choice]} for choice in choices] + [head | {"choices": [], "usage": usage}]
    return events(chunks, end=": keep alive\n\ndata: [DONE]\n\n")


def completion(stream: bool) -> Json | bytes:
    logprobs = {
        "tokens": ["Caf"],
        "token_logprobs": [-0.5],
        "top_logprobs": [{"Caf": -0.5}],
        "text_offset": [0],
    }
    choice: Json = {"index": 0, "text": TEXT, "finish_reason": "length", "logprobs": logprobs}
    usage = {"prompt_tokens": 30, "completion_tokens": 7, "total_tokens": 37}
    body: Json = {
        "id": "r1",
        "created": 1,
        "model": "served",
        "object": "text_completion",
        "choices": [choice],
        "usage": usage,
    }
    return events([body], end="data: [DONE]\n\n") if stream else body


def response(stream: bool) -> Json | bytes:
    part = {"type": "output_text", "text": TEXT, "annotations": [], "logprobs": LOGPROBS}
    body: Json = {
        "id": "r1",
        "object": "response",
        "created_at": 1,
        "model": "served",
        "status": "completed",
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "output": [
            {"type": "reasoning", "id": "t", "summary": [{"type": "summary_text", "text": THOUGHT}]},
            {"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": [part]},
            {"type": "function_call", "call_id": "c", "name": "weather", "arguments": ARGUMENTS},
        ],
        "usage": {
            "input_tokens": 30,
            "output_tokens": 7,
            "total_tokens": 37,
            "input_tokens_details": {"cached_tokens": 10, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 2},
        },
    }
    first = {
        "type": "response.created",
        "sequence_number": 0,
        "response": body | {"status": "in_progress", "output": []},
    }
    return (
        events([first, {"type": "response.completed", "sequence_number": 1, "response": body}], named=True)
        if stream
        else body
    )


def message(stream: bool) -> Json | bytes:
    usage = {
        "input_tokens": 15,
        "cache_read_input_tokens": 10,
        "cache_creation_input_tokens": 5,
        "output_tokens": 7,
    }
    blocks: list[Json] = [
        {"type": "thinking", "thinking": THOUGHT, "signature": "s"},
        {"type": "text", "text": TEXT},
        {"type": "tool_use", "id": "c", "name": "weather", "input": json.loads(ARGUMENTS)},
    ]
    body: Json = {
        "id": "r1",
        "type": "message",
        "role": "assistant",
        "model": "served",
        "content": blocks,
        "stop_reason": "tool_use",
        "usage": usage,
    }
    if not stream:
        return body
    start = body | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    items: list[Json] = [{"type": "message_start", "message": start}, {"type": "ping"}]
    parts: list[tuple[Json, str, str, list[str]]] = [
        ({"thinking": ""}, "thinking_delta", "thinking", [THOUGHT]),
        ({"text": ""}, "text_delta", "text", PIECES),
        ({"input": {}}, "input_json_delta", "partial_json", ARGUMENT_PIECES),
    ]
    for index, (empty, kind, key, pieces) in enumerate(parts):
        items.append({"type": "content_block_start", "index": index, "content_block": blocks[index] | empty})
        items += [
            {"type": "content_block_delta", "index": index, "delta": {"type": kind, key: piece}}
            for piece in pieces
        ]
        items.append({"type": "content_block_stop", "index": index})
    items += [
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 7}},
        {"type": "message_stop"},
    ]
    return events(items, named=True)


def candidates(stream: bool) -> Json | bytes:
    token = {"token": "Caf", "logProbability": -0.5}
    ending: Json = {
        "finishReason": "STOP",
        "logprobsResult": {"chosenCandidates": [token], "topCandidates": [{"candidates": [token]}]},
    }
    usage = {
        "promptTokenCount": 30,
        "candidatesTokenCount": 5,
        "thoughtsTokenCount": 2,
        "cachedContentTokenCount": 10,
    }
    parts: list[Json] = [
        {"text": THOUGHT, "thought": True},
        *({"text": piece} for piece in PIECES),
        {"functionCall": {"name": "weather", "args": json.loads(ARGUMENTS)}},
    ]

    def body(some: list[Json], more: Json) -> Json:
        return {
            "candidates": [{"content": {"role": "model", "parts": some}} | more],
            "modelVersion": "served",
            "responseId": "r1",
            "usageMetadata": usage,
        }

    return events([body(parts[:2], {}), body(parts[2:], ending)]) if stream else body(parts, ending)


def frame(name: str, payload: Json) -> bytes:
    fields = {":event-type": name, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(k)]) + k.encode() + struct.pack(">BH", 7, len(v)) + v.encode() for k, v in fields.items()
    )
    data = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(data), len(headers))
    start = prelude + struct.pack(">I", binascii.crc32(prelude)) + headers + data
    return start + struct.pack(">I", binascii.crc32(start))


def conversation(stream: bool) -> Json | bytes:
    usage = {"inputTokens": 20, "cacheReadInputTokens": 10, "outputTokens": 7, "totalTokens": 37}
    tool: Json = {"toolUseId": "c", "name": "weather"}
    if not stream:
        blocks = [
            {"reasoningContent": {"reasoningText": {"text": THOUGHT}}},
            {"text": TEXT},
            {"toolUse": tool | {"input": json.loads(ARGUMENTS)}},
        ]
        return {
            "output": {"message": {"role": "assistant", "content": blocks}},
            "stopReason": "tool_use",
            "usage": usage,
        }

    def delta(index: int, piece: Json) -> bytes:
        return frame("contentBlockDelta", {"contentBlockIndex": index, "delta": piece})

    return b"".join(
        [
            frame("messageStart", {"role": "assistant"}),
            delta(0, {"reasoningContent": {"text": THOUGHT}}),
            *(delta(1, {"text": piece}) for piece in PIECES),
            frame("contentBlockStart", {"contentBlockIndex": 2, "start": {"toolUse": tool}}),
            *(delta(2, {"toolUse": {"input": piece}}) for piece in ARGUMENT_PIECES),
            frame("messageStop", {"stopReason": "tool_use"}),
            frame("metadata", {"usage": usage, "metrics": {"latencyMs": 1}}),
        ]
    )


def ollama_chat(stream: bool) -> Json | bytes:
    calls = [{"function": {"name": "weather", "arguments": json.loads(ARGUMENTS)}}]
    said: Json = {"role": "assistant", "content": TEXT, "thinking": THOUGHT, "tool_calls": calls}
    end: Json = {
        "model": "served",
        "done": True,
        "done_reason": "stop",
        "prompt_eval_count": 30,
        "eval_count": 7,
        "logprobs": LOGPROBS,
    }
    if not stream:
        return end | {"message": said}
    lines = [
        {"model": "served", "done": False, "message": said | {"content": PIECES[0]}},
        end | {"message": {"role": "assistant", "content": PIECES[1]}},
    ]
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


ANSWERS = {
    "/chat/completions": chat,
    "/completions": completion,
    "/responses": response,
    "/messages": message,
    "rawpredict": message,
    "generatecontent": candidates,
    "/converse": conversation,
    "/api/chat": ollama_chat,
}


@dataclass
class Request:
    path: str
    headers: dict[str, str]
    raw: bytes
    body: Json


class StandIn(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.seen: list[Request] = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: StandIn

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers["content-length"]))
        request = Request(
            self.path, {name.lower(): value for name, value in self.headers.items()}, raw, json.loads(raw)
        )
        self.server.seen.append(request)
        path = self.path.lower()
        answer = next(make for part, make in ANSWERS.items() if part in path)(
            "stream" in path or request.body.get("stream", False)
        )
        data = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(200)
        self.send_header(
            "content-type", "text/event-stream" if isinstance(answer, bytes) else "application/json"
        )
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: object) -> None:
        pass
