"""Saves three DeepEval test runs, and copies the hidden files that each one overwrites."""

import shutil
import time
from pathlib import Path

from deepeval import evaluate
from deepeval.evaluate import AsyncConfig
from deepeval.metrics import BaseMetric
from deepeval.test_case import LLMTestCase
from openai import OpenAI

from scenario import CASES, PARAMETERS, REPEATS, SYSTEM, request


class Exact(BaseMetric):  # type: ignore[misc]
    __name__ = "Exact"
    threshold = 0.5

    def measure(self, test_case: LLMTestCase) -> float:
        self.success = test_case.actual_output == test_case.expected_output
        self.score = float(self.success)
        return self.score

    def is_successful(self) -> bool:
        return bool(self.success)


def ask(prompt: str) -> LLMTestCase:
    reply = OpenAI().chat.completions.create(**request(prompt))
    return LLMTestCase(input=prompt, actual_output=reply.choices[0].message.content, expected_output="Yes")


for repeat in range(1, REPEATS + 1):
    evaluate(
        [ask(prompt) for prompt in CASES.values()],
        [Exact()],
        hyperparameters={"model": "m", "system prompt": SYSTEM, **PARAMETERS},
        async_config=AsyncConfig(run_async=False),
    )
    for name in ("latest_test_run", "latest_run_full"):
        Path(name).mkdir(exist_ok=True)
        shutil.copy(f".deepeval/.{name}.json", f"{name}/{repeat}.json")
    time.sleep(1)  # A results file is named after the second.
