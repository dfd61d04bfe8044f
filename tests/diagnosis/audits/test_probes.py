import csv
import subprocess
import sys
from collections import Counter

from pathjudge.diagnosis.audits.start import PROBES
from pathjudge.scale import Level
from tests.support.study import TRAPS


def test_the_probes_are_well_formed_and_evenly_split():
    with PROBES.open(encoding="utf-8", newline="") as file:
        probes = list(csv.DictReader(file))
    assert list(probes[0]) == ["id", "kind", "half", "reference", "answer", "verdict"]
    assert len({probe["id"] for probe in probes}) == len(probes) >= 200
    assert len({(probe["reference"], probe["answer"]) for probe in probes}) == len(probes)
    assert {probe["verdict"] for probe in probes} == set(Level)
    assert {probe["verdict"] for probe in probes if probe["kind"] in TRAPS} == {"incorrect"}
    tune, held_out = (
        Counter(probe["kind"] for probe in probes if probe["half"] == half)
        for half in ("tune", "held_out")
    )
    assert tune == held_out
    assert tune.total() * 2 == len(probes)
    assert set(TRAPS) <= set(tune)


def test_audits_need_nothing_from_the_local_extra():
    code = "from pathjudge.diagnosis.audits import start; "
    code += "import sys; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert {"torch", "transformers", "cellxgene_ontology_guide"}.isdisjoint(done.stdout.split())
