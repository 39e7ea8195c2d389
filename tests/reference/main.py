"""Compares the runner with Hugging Face's libraries and OpenAI's client."""

import argparse
import sys
import tempfile
from datetime import datetime
from pathlib import Path
from unittest import mock

from huggingface_hub import snapshot_download
from transformers.utils import logging

from client import check_client
from compare import check_chats, check_logits, check_tokens
from families import FAMILIES, Family, write_checkpoint, write_template
from templates import check_templates


def check_model(model: str) -> bool:
    print(model)
    wanted = ["*.json", "*.jinja", "model*.safetensors"]
    folder = Path(model if Path(model).is_dir() else snapshot_download(model, allow_patterns=wanted))
    return all([check(folder) for check in (check_tokens, check_chats, check_logits, check_client)])


def check_family(name: str, family: Family) -> bool:
    print(f"{name}, seeded")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_checkpoint(family, folder)
        results = [check_tokens(folder), check_logits(folder)]
        for template in family.templates:
            write_template(template, folder)
            results.append(check_chats(folder, f"chats with {template}"))
    return all(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="check this id or folder, not SmolLM2 and the seeded families")
    model = parser.parse_args().model
    logging.disable_progress_bar()
    # The runner's templates always see this date.
    today = mock.Mock(now=lambda: datetime(2024, 7, 26))
    mock.patch("transformers.utils.chat_template_utils.datetime", today).start()
    results = [check_model(model or "HuggingFaceTB/SmolLM2-135M-Instruct")]
    if not model:
        results += [check_family(name, family) for name, family in FAMILIES.items()]
        results.append(check_templates())
    print("passed" if all(results) else "FAILED")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
