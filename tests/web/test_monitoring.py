import json
import logging

from prometheus_client.parser import text_string_to_metric_families

from pathjudge.cli.logs import JsonLines
from tests.support.grading import finished_run


def test_ready_needs_a_worker(idle_api):
    assert (idle_api.get("/health").status_code, idle_api.get("/ready").status_code) == (200, 503)


def test_metrics_count_what_is_stored(api, lab):
    finished_run(api, lab)
    families = text_string_to_metric_families(api.get("/metrics").text)
    values = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples if s.value}
    assert values == {
        ("pathjudge_workers",): 1,
        ("pathjudge_runs", "done"): 1,
        ("pathjudge_answers", "ok"): 24,
        ("pathjudge_verdicts", "ok"): 22,
    }
    assert api.get("/ready").status_code == 200


def test_an_errors_own_words_stay_out_of_the_log(caplog):
    try:
        int("Jane Doe")
    except ValueError:
        logging.getLogger("pathjudge").exception("Run %s failed.", 7)
    line = JsonLines().format(caplog.records[0])
    assert (json.loads(line)["message"], json.loads(line)["error"]) == (
        "Run 7 failed.",
        "ValueError",
    )
    assert "Jane" not in line
