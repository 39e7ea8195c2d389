"""Writes OpenTelemetry spans to otlp.jsonl, otlp-protojson.jsonl and console.txt."""

import base64
import contextlib
import json

import openai
from google.protobuf import json_format
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from scenario import traffic

provider = TracerProvider()
memory = InMemorySpanExporter()
with open("console.txt", "w") as console:
    provider.add_span_processor(SimpleSpanProcessor(memory))
    provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(out=console)))
    OpenAIInstrumentor().instrument(tracer_provider=provider)
    client = openai.OpenAI()
    for request in traffic():
        with contextlib.suppress(openai.BadRequestError):
            client.chat.completions.create(**request)

spans = memory.get_finished_spans()
with open("otlp-protojson.jsonl", "w") as plain, open("otlp.jsonl", "w") as otlp:
    for start in range(0, len(spans), 4):
        export = encode_spans(spans[start : start + 4])
        print(json_format.MessageToJson(export, indent=None), file=plain)
        # OTLP JSON departs from protobuf's own mapping: its enums are numbers and its ids are hex.
        tree = json_format.MessageToDict(export, use_integers_for_enums=True)
        for span in tree["resourceSpans"][0]["scopeSpans"][0]["spans"]:
            for key in ("traceId", "spanId"):
                span[key] = base64.b64decode(span[key]).hex()
        print(json.dumps(tree, separators=(",", ":")), file=otlp)
