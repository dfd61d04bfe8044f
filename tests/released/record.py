"""Record a release: what it stores, the figures that it gives, and all that it offers.

PYTHONPATH=CHECKOUT_OF_THE_RELEASE/app python -m tests.released.record NAME
"""

import json
import os
import shutil
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from tests.released.study import CASES, FIGURES, URL, bending, every, through
from tests.released.surface import surface
from tests.support.grading import by_the_book, grade_all, user
from tests.support.lab import Lab, finished, start_run, wait_for
from tests.support.standin import StandIn
from tests.support.study import case_number, write_study, write_table, zipped


def record(folder, server):
    kept = folder / "kept"
    lab, cases = Lab(folder, server), write_study(kept / "study", CASES)
    server.models |= {"alpha": every(2), "beta": every(3), "bent": bending, "slow": every(4)}
    server.delay = lambda call: 600 * (call.model == "slow" and case_number(call) >= 5)
    graded = [
        {"reference": f"Entity {n}", "answer": f"Entity {n - n % 2}", "human_verdict": verdict}
        for n, verdict in enumerate(["correct", "incorrect", "correct"] * 4)
    ]
    graded = write_table(kept / "graded.csv", graded)
    predictions = [
        {"id": n, "label": "ab"[n % 2], "prediction": "ab"[n % 3 % 2]} for n in range(20)
    ]
    predictions = write_table(kept / "predicted.csv", predictions)
    with lab.serve() as api:
        for name in server.models:
            api.post("/v1/models", json={"name": name, "base_url": URL})
        archive = zipped(cases.parent)
        finished(api, run := start_run(api, server, archive, models=("alpha", "beta")))
        api.post(f"{run}/reviews", json={"cases": 10, "seed": 1})
        grade_all(
            api,
            user(api, "Ana"),
            lambda case, text: "correct" if case["id"] == "C0001" else by_the_book(case, text),
        )
        api.patch("/v1/reviews/1", json={"open": False})
        api.put("/v1/datasets/1/opening", json={"judges": ["judge"]})
        answers = "".join(f"C{n:04},Entity {n % 7} disease\n" for n in range(CASES))
        api.post(
            "/v1/datasets/1/submissions",
            data={"name": "ours"},
            files={"file": ("a.csv", f"case_id,answer\n{answers}")},
            headers=user(api, "Team", "submitter"),
        )
        finished(api, "/v1/runs/2")
        table = {"file": ("graded.csv", graded.read_bytes())}
        api.post("/v1/audits", data={"judges": "judge"}, files=table)
        finished(api, "/v1/audits/1")
        api.post("/v1/benchmarks", files={"file": ("p.csv", predictions.read_bytes())})
        finished(api, start_run(api, server, archive, models=("bent",)))
        run = start_run(api, server, archive, models=("slow",))
        wait_for(lambda: [lane["done"] for lane in api.get(run).json()["progress"]] == [5, 5])
        figures = {path: api.get(path).raise_for_status().json() for path in FIGURES}
        (kept / "figures.json").write_text(json.dumps(figures))
        (kept / "token").write_text(api.headers["Authorization"])
        lab.run("backup", kept / "backup.db")
        with (
            closing(sqlite3.connect(folder / "home" / "pathjudge.db")) as live,
            closing(sqlite3.connect(kept / "pathjudge.db")) as copy,
        ):
            live.backup(copy)
        api.process.terminate()
    lab.close()
    os.environ["PATHJUDGE_HOME"] = str(folder / "another")
    os.chdir(kept)
    (kept / "rubric.txt").write_text(lab.run("rubric").stdout)
    who = [f"--model=alpha@{URL}", f"--judge=judge@{URL}"]
    for done in (
        lab.run("eval", "study/cases.csv", *who, "--exports", "--out=eval"),
        lab.run("score", predictions.name, "--exports", "--out=score"),
        lab.run("audit", graded.name, who[1], "--out=audit"),
    ):
        assert done.status == 0, done.text
    return kept


def main(name):
    here, folder = Path(__file__).resolve().parent, Path(tempfile.mkdtemp())
    (here / f"{name}.txt").write_text("".join(f"{line}\n" for line in sorted(surface())))
    with StandIn() as server:
        os.environ.update(through(server), PATHJUDGE_HOME=str(folder / "home"))
        kept = record(folder, server)
    with tarfile.open(here / f"{name}.tar.xz", "w:xz") as archive:
        archive.add(kept, ".")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main(sys.argv[1])
