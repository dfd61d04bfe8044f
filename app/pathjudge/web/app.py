"""The application, and its OpenAPI page."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from pathjudge.web.api import datasets, health, models, runs, users
from pathjudge.web.context import Service
from pathjudge.web.headers import SafeHeaders
from pathjudge.web.problems import ProblemDetails, handle_errors

_DESCRIPTION = """\
How often a vision-language model names the right diagnosis on your cases. A research tool, not a
diagnostic device.

1. `POST /v1/datasets` with a zip of your table and images.
2. `POST /v1/models` for each model and judge (an admin's job).
3. `POST /v1/runs`, then follow `GET /v1/runs/{id}`.
4. `GET /v1/runs/{id}/report`.

Get a token with `pathjudge user add NAME --role ROLE`, and paste it under **Authorize**. Lists take
`offset` and `limit`. Errors are RFC 9457 problems.
"""
_TAGS = {
    "datasets": "Named sets of cases. A run freezes the cases it saw.",
    "models": "The models and judges that runs may call. Only an admin decides where images go.",
    "runs": "A dataset, models and judges; their answers and the report.",
    "users": "Roles and tokens.",
    "service": "Whether the service is up.",
}


def create_app(service: Service) -> FastAPI:
    # The page's scripts are served from here, because lab servers are often offline.
    app = FastAPIOffline(
        title="pathjudge",
        version=version("pathjudge"),
        description=_DESCRIPTION,
        openapi_tags=[{"name": name, "description": text} for name, text in _TAGS.items()],
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"defaultModelsExpandDepth": 0},
    )
    app.state.service = service
    app.add_middleware(SafeHeaders)
    handle_errors(app)
    for part in datasets, models, runs, users, health:
        app.include_router(part.routes)
    _add_problem_schema(app)
    return app


def _add_problem_schema(app: FastAPI) -> None:
    """FastAPI collects only the schemas of plain JSON responses."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        problem = ProblemDetails.model_json_schema(ref_template="#/components/schemas/{model}")
        document["components"]["schemas"] |= {**problem.pop("$defs"), "ProblemDetails": problem}
        return document

    app.openapi = openapi  # type: ignore[method-assign]
