"""One agent, written with each real SDK and framework. Usage: sdk_agents.py KIND [stream]

Nothing here knows of isoprobe.
"""

import json
import sys

POLICY = "You handle refunds."
SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
NAMES = ["find_order", "refund"]


def find_order(order: str) -> str:
    """Looks an order up."""
    return "lost"


def refund(order: str) -> str:
    """Refunds an order."""
    return "done"


def chat(task, stream):
    import openai

    completions = openai.OpenAI().chat.completions
    messages = [{"role": "system", "content": POLICY}, {"role": "user", "content": task}]
    tools = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in NAMES]
    while True:
        if stream:
            with completions.stream(model="theirs", messages=messages, tools=tools) as events:
                reply = events.get_final_completion().choices[0].message
        else:
            reply = completions.create(model="theirs", messages=messages, tools=tools).choices[0].message
        if not reply.tool_calls:
            return reply.content
        messages.append(reply.to_dict())
        messages += [{"role": "tool", "tool_call_id": call.id, "content": "ok"} for call in reply.tool_calls]


def responses(task, stream):
    import openai

    client = openai.OpenAI().responses
    items = [{"role": "user", "content": task}]
    tools = [{"type": "function", "name": name, "parameters": SCHEMA} for name in NAMES]
    while True:
        asked = {"model": "theirs", "instructions": POLICY, "input": items, "tools": tools}
        if stream:
            with client.stream(**asked) as events:
                reply = events.get_final_response()
        else:
            reply = client.create(**asked)
        calls = [item for item in reply.output if item.type == "function_call"]
        if not calls:
            return reply.output_text
        items += [item.to_dict() for item in reply.output]
        items += [{"type": "function_call_output", "call_id": call.call_id, "output": "ok"} for call in calls]


def messages(task, stream):
    import anthropic

    client = anthropic.Anthropic().messages
    turns = [{"role": "user", "content": task}]
    tools = [{"name": name, "input_schema": SCHEMA} for name in NAMES]
    while True:
        asked = {"model": "theirs", "max_tokens": 99, "system": POLICY, "messages": turns, "tools": tools}
        if stream:
            with client.stream(**asked) as events:
                reply = events.get_final_message()
        else:
            reply = client.create(**asked)
        if reply.stop_reason != "tool_use":
            return reply.content[-1].text
        results = [{"type": "tool_result", "tool_use_id": reply.content[-1].id, "content": "ok"}]
        turns += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]


def agents_sdk(task, stream):
    from agents import Agent, Runner, function_tool

    tools = [function_tool(find_order), function_tool(refund)]
    return Runner.run_sync(
        Agent("refunds", instructions=POLICY, model="theirs", tools=tools), task
    ).final_output


def langgraph(task, stream):
    from langchain_openai import ChatOpenAI
    from langgraph.prebuilt import create_react_agent

    graph = create_react_agent(
        ChatOpenAI(model="theirs", streaming=stream), [find_order, refund], prompt=POLICY
    )
    return graph.invoke({"messages": [("user", task)]})["messages"][-1].content


if __name__ == "__main__":
    print(globals()[sys.argv[1]](json.load(sys.stdin)["text"], "stream" in sys.argv))
