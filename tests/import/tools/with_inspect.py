"""Writes an Inspect log: with_inspect.py FORMAT FOLDER [long]."""

import os
import sys

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.scorer import match
from inspect_ai.solver import generate, system_message

from scenario import CASES, PARAMETERS, REPEATS, SYSTEM

long = "long" in sys.argv[3:]
cases = {1: "Think it over with care. " * 10 + CASES[1]} if long else CASES
task = inspect_ai.Task(
    name="numbers",
    dataset=[Sample(id=n, input=prompt, target="Yes") for n, prompt in cases.items()],
    solver=[system_message(SYSTEM), generate()],
    scorer=match(),
    epochs=1 if long else REPEATS,
)
os.environ["LOCAL_API_KEY"] = "none"
(log,) = inspect_ai.eval(
    task,
    model="openai-api/local/m",
    model_base_url=os.environ["OPENAI_BASE_URL"],
    log_format=sys.argv[1],
    log_dir=sys.argv[2],
    max_samples=1,
    display="none",
    **PARAMETERS,
)
assert log.status == "success", log.error
