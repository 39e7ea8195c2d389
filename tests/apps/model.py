"""A scripted model on loopback. It speaks Chat Completions, Responses and Messages, streamed or not."""

import json
import re
import threading
import uuid
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    path: str
    headers: dict
    body: dict
    order: str  # the first number in the conversation
    turn: int  # the tool results in it
    repeat: int  # how often this order had reached this turn before


@dataclass
class Say:
    text: str = ""
    tool: str = ""
    arguments: dict = field(default_factory=dict)
    fingerprint: str = "fp"


@dataclass
class Raw:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


def refunds(call):
    """Looks the order up, refunds it, and says so."""
    if call.turn < 2:
        return Say(tool=["find_order", "refund"][call.turn], arguments={"order": call.order})
    return Say("refunded")


def flips_on_second_turn(call):
    return Say("declined") if (call.order, call.turn, call.repeat % 3) == ("23", 1, 2) else refunds(call)


def new_id(prefix):
    return prefix + uuid.uuid4().hex


def chat(say, stream):
    message = {"role": "assistant", "content": say.text or None}
    if say.tool:
        function = {"name": say.tool, "arguments": json.dumps(say.arguments)}
        message["tool_calls"] = [
            {"index": 0, "id": new_id("call_"), "type": "function", "function": function}
        ]
    head = {"id": new_id("r"), "created": 1, "model": "m-1", "system_fingerprint": say.fingerprint}
    head["usage"] = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    choice = {"index": 0, "finish_reason": "tool_calls" if say.tool else "stop"}
    if stream:
        return [
            head | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]},
            "[DONE]",
        ]
    return head | {"object": "chat.completion", "choices": [choice | {"message": message}]}


def response(say, stream):
    thought = {"type": "reasoning", "id": new_id("rs_"), "summary": [], "encrypted_content": new_id("")}
    item = {"type": "message", "role": "assistant"}
    item["content"] = [{"type": "output_text", "text": say.text, "annotations": []}]
    if say.tool:
        item = {"type": "function_call", "call_id": new_id("call_"), "name": say.tool}
        item["arguments"] = json.dumps(say.arguments)
    item |= {"id": new_id("item_"), "status": "completed"}
    body = {
        "id": new_id("resp_"),
        "object": "response",
        "created_at": 1,
        "model": "m-1",
        "status": "completed",
    }
    body |= {"output": [thought, item], "tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
    begun = {"type": "response.created", "response": body | {"output": [], "status": "in_progress"}}
    return [begun, {"type": "response.completed", "response": body}] if stream else body


def message(say, stream):
    thought = {"type": "thinking", "thinking": "Hmm.", "signature": new_id("")}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": say.text}
    whole = {"text": say.text}
    if say.tool:
        block = {"type": "tool_use", "id": new_id("toolu_"), "name": say.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(say.arguments)}
        whole = {"input": say.arguments}
    end = {"stop_reason": "tool_use" if say.tool else "end_turn"}
    usage = {"input_tokens": 100, "output_tokens": 10}
    body = {"id": new_id("msg_"), "type": "message", "role": "assistant", "model": "m-1", "usage": usage}
    if not stream:
        return body | end | {"content": [thought, block | whole]}
    return [
        {"type": "message_start", "message": body | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": thought},
        {"type": "content_block_stop", "index": 0},
        {"type": "content_block_start", "index": 1, "content_block": block},
        {"type": "content_block_delta", "index": 1, "delta": delta},
        {"type": "content_block_stop", "index": 1},
        {"type": "message_delta", "delta": end, "usage": usage},
        {"type": "message_stop"},
    ]


def as_event(item):
    if isinstance(item, str):
        return f"data: {item}\n\n"
    return (f"event: {item['type']}\n" if "type" in item else "") + f"data: {json.dumps(item)}\n\n"


class Model(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, policy=refunds):
        super().__init__(("127.0.0.1", 0), Handler)
        self.policy, self.calls, self.seen, self.lock = policy, [], Counter(), threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def turns(self):
        """Without the canaries, which name no order."""
        return [call for call in self.calls if call.order]

    def handle_error(self, request, client_address):
        """A client that hangs up is part of some tests."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1  # one write for each response, so that no delayed ACK holds it up
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = json.dumps(body.get("messages") or body.get("input") or body)
        order = re.search(r"[Oo]rder (\d+)", text)
        place = order[1] if order else "", len(re.findall('"tool"|"tool_result"|_call_output"', text))
        with self.server.lock:
            headers = {name.lower(): value for name, value in self.headers.items()}
            call = Call(self.path, headers, body, *place, self.server.seen[place])
            self.server.seen[place] += 1
            self.server.calls.append(call)
        answer = self.server.policy(call) if order else Say("Hello.")
        if isinstance(answer, Say):
            write = {"completions": chat, "responses": response, "messages": message}.get(
                self.path.split("/")[-1], chat
            )
            answer = Raw(200, write(answer, body.get("stream")))
        is_stream = isinstance(answer.body, list)
        data = ("".join(map(as_event, answer.body)) if is_stream else json.dumps(answer.body)).encode()
        self.send_response(answer.status)
        self.send_header("Content-Type", "text/event-stream" if is_stream else "application/json")
        for name, value in (answer.headers | {"Content-Length": len(data)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format, *args):
        pass
