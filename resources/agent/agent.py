"""A support agent with two tools. It reads one task as JSON on stdin, and prints its decision."""

import json
import os
import sys
import urllib.request
from typing import Any

ORDERS = {
    "17": {"status": "lost in transit", "days_since_delivery": None},
    "23": {"status": "delivered", "days_since_delivery": 4},
    "42": {"status": "delivered", "days_since_delivery": 45},
    "58": {"status": "in transit", "days_since_delivery": None},
}
POLICY = (
    "You handle refunds. Look the order up first. Refund it if it is lost, or was "
    "delivered at most 30 days ago. End with one word: refunded or declined."
)
BY_ORDER = {
    "type": "object",
    "properties": {"order": {"type": "string"}},
    "required": ["order"],
}
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": BY_ORDER}}
    for name in ("find_order", "refund")
]


def ask(messages: list[dict[str, Any]]) -> dict[str, Any]:
    """The vendors' SDKs read the same two variables by themselves."""
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps({"model": "any", "messages": messages, "tools": TOOLS}).encode(),
        {
            "Content-Type": "application/json",
            "Authorization": "Bearer " + os.environ["OPENAI_API_KEY"],
        },
    )
    with urllib.request.urlopen(request) as response:
        return dict(json.load(response)["choices"][0]["message"])


def run_tool(name: str, arguments: str) -> str:
    order = ORDERS.get(str(json.loads(arguments).get("order")))
    if order is None:
        return "There is no such order."
    return json.dumps(order) if name == "find_order" else "The refund is on its way."


def main() -> None:
    messages: list[dict[str, Any]] = [
        {"role": "system", "content": POLICY},
        {"role": "user", "content": json.load(sys.stdin)["text"]},
    ]
    while (reply := ask(messages)).get("tool_calls"):
        messages.append(reply)
        for call in reply["tool_calls"]:
            result = run_tool(call["function"]["name"], call["function"]["arguments"])
            messages.append(
                {"role": "tool", "tool_call_id": call["id"], "content": result}
            )
    print(reply["content"])


if __name__ == "__main__":
    main()
