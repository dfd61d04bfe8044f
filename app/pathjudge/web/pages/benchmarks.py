"""The researcher's pages about benchmarks."""

from fastapi import Request, Response

from pathjudge.classifiers.report import sentences
from pathjudge.web.access import RESEARCHER, WATCH, router
from pathjudge.web.api.benchmarks import get_benchmark_report, list_benchmarks
from pathjudge.web.context import Id, Paging
from pathjudge.web.pages.render import render
from pathjudge.web.transactions import Reading

routes = router("", None)


@routes.get("/benchmarks", dependencies=WATCH)
def benchmarks_page(session: Reading, request: Request, window: Paging) -> Response:
    found = list_benchmarks(session, window)
    return render(request, "benchmarks", benchmarks=found, sentences=sentences)


@routes.get("/benchmarks/{id}", dependencies=RESEARCHER)
def benchmark_page(session: Reading, request: Request, id: Id) -> Response:
    report = get_benchmark_report(session, id)
    return render(request, "benchmark", report=report, sentences=sentences)
