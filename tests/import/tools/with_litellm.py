"""Writes LiteLLM's StandardLoggingPayload of each call to litellm.jsonl."""

import asyncio
import contextlib
import json
import os
from typing import Any

import litellm
from litellm.integrations.custom_logger import CustomLogger

from scenario import traffic


class Lines(CustomLogger):  # type: ignore[misc]
    async def async_log_success_event(self, kwargs: dict[str, Any], *_: object, **__: object) -> None:
        with open("litellm.jsonl", "a") as file:
            print(json.dumps(kwargs["standard_logging_object"], default=str), file=file)

    async_log_failure_event = async_log_success_event


async def main() -> None:
    litellm.callbacks = [Lines()]
    upstream = {"model": "openai/m", "api_base": os.environ["OPENAI_BASE_URL"]}
    deployments = [
        {"model_name": "group", "litellm_params": dict(upstream), "model_info": {"id": name}}
        for name in ("east", "west")
    ]
    router = litellm.Router(model_list=deployments, num_retries=0)
    for request in traffic():
        with contextlib.suppress(litellm.BadRequestError):
            await router.acompletion(**request | {"model": "group"})
        await asyncio.sleep(0.3)  # The logger runs in the background.


asyncio.run(main())
