"""A made-up language model behind vLLM's interface. Its logits are a hash of the tokens so far."""

import functools
import json
import math
import random
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# " on" and "ward" also make " onward", so a text does not always show its tokens.
WORDS = [" onward", " on", "ward", *(f" {letter}{letter}" for letter in "abcdefghi")]


@functools.cache
def drawn(*key):
    draw = random.Random(repr(key))
    return [draw.gauss(0, 1) for _ in WORDS]


def split(text):
    tokens = []
    while text:
        tokens.append(next(number for number, word in enumerate(WORDS) if text.startswith(word)))
        text = text[len(WORDS[tokens[-1]]) :]
    return tokens


class ToyServer:
    def __init__(self, weights="good", noise=0.0, temperature=0.0, extra_tokens=0, echoes=True, edit=None):
        self.weights, self.noise, self.temperature = weights, noise, temperature
        self.extra_tokens, self.echoes = extra_tokens, echoes
        self.draw = random.Random(1)
        self.edit, self.asked = edit, Counter()
        toy = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                paths = {
                    "/tokenize": toy.tokenize,
                    "/v1/completions": toy.echo,
                    "/v1/chat/completions": toy.chat,
                }
                reply = json.dumps(paths[self.path](body)).encode()
                self.send_response(200)
                self.end_headers()
                self.wfile.write(reply)

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.url = f"http://127.0.0.1:{server.server_port}/v1"

    def logits(self, tokens):
        context = sum(tokens), len(tokens)
        own, errors = drawn(self.weights, context), drawn(self.noise, context)
        return [3 * logit + self.noise * error for logit, error in zip(own, errors, strict=True)]

    def tokenize(self, body):
        if "prompt" in body:
            return {"tokens": split(body["prompt"])}
        return {"tokens": [100 + ord(letter) for letter in body["messages"][-1]["content"]]}

    def echo(self, body):
        columns = {"tokens": [], "token_logprobs": [], "top_logprobs": []}
        for at, token in enumerate(body["prompt"] if self.echoes else []):
            logits = self.logits(body["prompt"][:at]) if token < 100 else [0]
            total = math.log(sum(map(math.exp, logits)))
            top = {word: logit - total for word, logit in zip(WORDS, logits, strict=False)}
            word = WORDS[token] if token < 100 else "?"
            for column, value in zip(columns.values(), (word, top.get(word), top), strict=True):
                column.append(value)
        return {"choices": [{"logprobs": columns}]}

    def chat(self, body):
        prompt, reply = self.tokenize(body)["tokens"], []
        for _ in range(body["max_tokens"]):
            scores = [
                logit - self.temperature * math.log(self.draw.expovariate(1))
                for logit in self.logits(prompt + reply)
            ]
            reply.append(scores.index(max(scores)))
        message = {"role": "assistant", "content": "".join(WORDS[token] for token in reply)}
        self.asked[tuple(prompt)] += 1
        if self.edit:
            message["content"] = self.edit(message["content"], sum(prompt), self.asked[tuple(prompt)])
        usage = {"prompt_tokens": len(prompt) + self.extra_tokens}
        return {"choices": [{"message": message, "finish_reason": "length"}], "usage": usage}
