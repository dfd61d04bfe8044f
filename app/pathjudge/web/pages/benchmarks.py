"""The researcher's pages about benchmarks."""

from fastapi import Request, Response

from pathjudge.classifiers.report import sentences
from pathjudge.web.access import RESEARCHER, WATCH, router
from pathjudge.web.api.benchmarks import get_benchmark_report, list_benchmarks
from pathjudge.web.context import Id, Paging, Serving
from pathjudge.web.pages.render import render

routes = router("", None)


@routes.get("/benchmarks", dependencies=WATCH)
def benchmarks_page(service: Serving, request: Request, window: Paging) -> Response:
    found = list_benchmarks(service, window)
    return render(request, "benchmarks", benchmarks=found, sentences=sentences)


@routes.get("/benchmarks/{id}", dependencies=RESEARCHER)
def benchmark_page(service: Serving, request: Request, id: Id) -> Response:
    report = get_benchmark_report(service, id)
    return render(request, "benchmark", report=report, sentences=sentences)
