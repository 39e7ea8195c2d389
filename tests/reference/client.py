"""Talks to a runner through OpenAI's own client."""

import json
import subprocess
from pathlib import Path

import openai

from texts import ROOT


def check_client(folder: Path) -> bool:
    command = [str(ROOT / "build/bin/isoprobe-serve"), "--supervised", "--port=0", f"--model={folder}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdout is not None
        port = json.loads(server.stdout.readline())["port"]
        client = openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="unused")
        model = client.models.list().data[0].id
        messages = [{"role": "user", "content": "Name the capital of France."}]
        request = {"model": model, "messages": messages, "temperature": 0, "max_tokens": 12}
        reply = client.chat.completions.create(**request, logprobs=True, top_logprobs=2)
        raw = client.completions.create(model=model, prompt="One, two,", temperature=0, logprobs=1)
        for body in (reply, raw):  # the client itself builds its objects without checking them
            type(body).model_validate(body.to_dict())
        stream = client.chat.completions.create(**request, stream=True)
        streamed = "".join(chunk.choices[0].delta.content for chunk in stream)
        try:
            client.chat.completions.create(**request, n=2)
            refused = None
        except openai.BadRequestError as error:
            refused = error.param
    print(f"  openai {openai.__version__}: streamed {streamed!r}, refused {refused!r}")
    return bool(streamed == reply.choices[0].message.content and refused == "n")
