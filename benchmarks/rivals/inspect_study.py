"""The study in Inspect AI, as its documentation would have it. Prints each model's correct count.

inspect_study.py CASES URL LOGS defaults|tuned MODEL...
"""

import csv
import json
import os
import sys
from pathlib import Path

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ContentImage, ContentText
from inspect_ai.scorer import model_graded_qa
from inspect_ai.solver import generate


def main(cases: str, url: str, logs: str, settings: str, *models: str) -> None:
    os.environ |= {"LAB_BASE_URL": url, "LAB_API_KEY": "none"}
    with Path(cases).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    samples = []
    for row in rows:
        content = [
            ContentText(text="Give the single most likely diagnosis."),
            ContentImage(image=str(Path(cases).parent / row["image"])),
            ContentText(text=f"Organ: {row['organ']}\nHistory: {row['history']}"),
        ]
        message = ChatMessageUser(content=content)
        samples.append(Sample(id=row["id"], input=[message], target=row["diagnosis"]))
    task = Task(samples, solver=generate(), scorer=model_graded_qa(model="openai-api/lab/judge"))
    tuning = {"log_images": False, "log_realtime": False} if settings == "tuned" else {}
    results = eval(task, [f"openai-api/lab/{name}" for name in models], log_dir=logs, **tuning)
    correct = {
        log.eval.model.rpartition("/")[2]: round(
            log.results.scores[0].metrics["accuracy"].value * len(rows)
        )
        for log in results
    }
    print(json.dumps(correct))


if __name__ == "__main__":
    main(*sys.argv[1:])
