"""All that a program may rely on, as one line for each route, field, flag, key and argument."""

import dataclasses
import inspect

import typer

import pathjudge
from pathjudge.cli.main import build_app
from pathjudge.web.app import ROUTERS, create_app

REQUIRES = " requires "


def surface():
    return {*_routes(), *_commands(typer.main.get_command(build_app()), "pathjudge"), *_names()}


def _routes():
    for routes in ROUTERS:
        yield from (f"{method} {each.path}" for each in routes.routes for method in each.methods)
    document = create_app(None).openapi()
    schemas = document["components"]["schemas"]
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            for each in operation.get("parameters", ()):
                yield f"{route} takes {each['name']}"
                if each.get("required"):
                    yield f"{route}{REQUIRES}{each['name']}"
            for body in operation.get("requestBody", {}).get("content", {}).values():
                yield from (f"{route} takes {key}" for key in _keys(body["schema"], schemas))
                needed = _resolved(body["schema"], schemas).get("required", ())
                yield from (f"{route}{REQUIRES}{key}" for key in needed)
            for status, response in operation["responses"].items():
                if status.startswith("2"):
                    yield f"{route} answers {status}"
                    for body in response.get("content", {}).values():
                        keys = _keys(body.get("schema", {}), schemas)
                        yield from (f"{route} gives {key}" for key in keys)


def _resolved(schema, schemas):
    return schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def _keys(schema, schemas, path=""):
    if not isinstance(schema, dict):
        return
    schema = _resolved(schema, schemas)
    yield from (f"{path}={value}" for value in schema.get("enum", ()))
    for each in schema.get("anyOf", ()):
        yield from _keys(each, schemas, path)
    yield from _keys(schema.get("items"), schemas, f"{path}[]")
    yield from _keys(schema.get("additionalProperties"), schemas, f"{path}.*")
    for name, each in schema.get("properties", {}).items():
        yield f"{path}.{name}"
        yield from _keys(each, schemas, f"{path}.{name}")


def _commands(command, name):
    yield name
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for each in command.params:
        for spelling in [f"argument {arguments.index(each)}"] if each in arguments else each.opts:
            yield f"{name} takes {spelling}"
            if each.required:
                yield f"{name}{REQUIRES}{spelling}"
    for child, each in getattr(command, "commands", {}).items():
        yield from _commands(each, f"{name} {child}")


def _names():
    for module in pathjudge, pathjudge.stats:
        for name in module.__all__:
            thing, name = getattr(module, name), f"{module.__name__}.{name}"
            yield name
            if inspect.isfunction(thing) or dataclasses.is_dataclass(thing):
                yield from _parameters(thing, name)
            if inspect.isclass(thing):
                members = [*vars(thing), *getattr(thing, "model_fields", ())]
                own = [each for each in members if not each.startswith(("_", "model_"))]
                yield from (f"{name} has {each}" for each in own)


def _parameters(function, name):
    for at, each in enumerate(inspect.signature(function).parameters.values()):
        yield f"{name} takes {each.name}"
        if each.kind is not each.KEYWORD_ONLY:
            yield f"{name} takes {each.name} in place {at}"
        if each.default is each.empty and each.kind is not each.VAR_POSITIONAL:
            yield f"{name}{REQUIRES}{each.name}"
