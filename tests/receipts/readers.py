"""Reads our receipts and metrics with libraries that we did not write."""

import json
import sys
from pathlib import Path

from cryptography.hazmat.primitives.serialization import load_pem_public_key
from prometheus_client.parser import text_string_to_metric_families
from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey


def verify_folder(folder: Path) -> None:
    key = SSlibKey.from_crypto(load_pem_public_key((folder / "signer.pem").read_bytes()))
    for path in sorted(folder.glob("*.dsse.json")):
        envelope = Envelope.from_dict(json.loads(path.read_text()))
        envelope.verify([key], 1)
        print(json.loads(envelope.payload)["predicate"]["kind"])


def list_samples(page: Path) -> None:
    for family in text_string_to_metric_families(page.read_text()):
        for sample in family.samples:
            print(family.type, sample.name, *sample.labels.values(), f"{sample.value:g}")


if __name__ == "__main__":
    {"receipts": verify_folder, "metrics": list_samples}[sys.argv[1]](Path(sys.argv[2]))
