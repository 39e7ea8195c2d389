"""Writes a Langfuse observations page and a workbook. The values are made up here: no service runs."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from langfuse.api import ObservationsV2Meta, ObservationsV2Response, ObservationV2
from openpyxl import Workbook

from scenario import CASES, PARAMETERS, REPEATS, answer, request

book = Workbook()
sheet = book.active
sheet.append(["Replies of m-1"])
sheet.append([])
sheet.append(["case", "output", "time", "score", "repeat", "latency"])
observations = []
for index, (repeat, prompt) in enumerate((r, p) for r in range(1, REPEATS + 1) for p in CASES.values()):
    output = answer(prompt, repeat)
    time = datetime(2026, 1, 2, 3, 4, 5) + timedelta(minutes=index)
    sheet.append([prompt, output, time, output == "Yes", repeat, 0.25])
    observations.append(
        ObservationV2(
            id=f"observation-{index}",
            trace_id=f"trace-{index}",
            project_id="project",
            parent_observation_id=None,
            type="GENERATION",
            name="OpenAI-generation",
            level="DEFAULT",
            start_time=time.replace(tzinfo=UTC),
            end_time=time.replace(tzinfo=UTC) + timedelta(seconds=0.25),
            latency=0.25,
            # The API's reference says that these two are always strings.
            input=json.dumps(request(prompt)["messages"]),
            output=json.dumps({"role": "assistant", "content": output}),
            model="m-1",
            model_parameters=PARAMETERS,
            usage_details={"input": 10, "output": 1, "total": 11},
        )
    )
book.save("openpyxl.xlsx")
page = ObservationsV2Response(data=observations, meta=ObservationsV2Meta())
Path("langfuse-observations.json").write_text(page.json())
