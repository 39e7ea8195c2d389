"""What every tool asks, and what it is told: 4 cases, 3 repeats, 11 right replies of 12."""

from typing import Any

SYSTEM = "Answer Yes or No."
CASES = {n: f"Is {n} a number?" for n in range(1, 5)}
REPEATS = 3
PARAMETERS: dict[str, Any] = {"temperature": 0.5, "max_tokens": 16}
LOOKUP = {"name": "lookup", "parameters": {"type": "object", "properties": {"n": {"type": "integer"}}}}


def answer(prompt: str, repeat: int) -> str:
    return "No" if prompt == CASES[4] and repeat == 2 else "Yes"


def request(prompt: str) -> dict[str, Any]:
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": prompt}]
    return {"model": "m", "messages": messages, **PARAMETERS}


def traffic() -> list[dict[str, Any]]:
    """The 12 requests, then one that fails and two that are answered with a tool call."""
    tools = {"tools": [{"type": "function", "function": LOOKUP}]}
    asked = [request(prompt) for _ in range(REPEATS) for prompt in CASES.values()]
    return [*asked, request("Fail"), request("Look up 7") | tools, request("Look up 7") | tools]
