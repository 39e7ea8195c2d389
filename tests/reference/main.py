"""Compares the runner with Hugging Face's libraries and OpenAI's client."""

import argparse
import sys
from pathlib import Path

from huggingface_hub import snapshot_download
from transformers.utils import logging

from client import check_client
from compare import check_chats, check_logits, check_tokens

CHECKS = {"tokens": check_tokens, "chats": check_chats, "logits": check_logits, "client": check_client}


def folder_of(model: str) -> Path:
    wanted = ["*.json", "*.jinja", "model*.safetensors"]
    return Path(model if Path(model).is_dir() else snapshot_download(model, allow_patterns=wanted))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="an id or a folder")
    parser.add_argument("--only", nargs="+", choices=CHECKS, default=list(CHECKS))
    arguments = parser.parse_args()
    logging.disable_progress_bar()
    folder = folder_of(arguments.model)
    print(arguments.model)
    failed = [name for name in arguments.only if not CHECKS[name](folder)]
    print(f"FAILED: {', '.join(failed)}" if failed else "passed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
