"""The list of sections, from which every form of the report is made."""

import pkgutil
from importlib import import_module

from pathjudge.diagnosis.report import sections
from pathjudge.diagnosis.report.schema import Report


def test_every_module_is_listed_once():
    modules = [each.name for each in pkgutil.iter_modules(sections.__path__)]
    declared = [import_module(f"{sections.__name__}.{name}").section for name in modules]
    assert len(sections.parts()) == sum(len(each.parts) for each in declared)


def test_no_numbers_are_dropped_for_want_of_a_field():
    assert {part.name for part in sections.parts("numbers")} <= Report.model_fields.keys()


def test_no_part_takes_the_name_of_another():
    named = [(part.kind, part.name) for part in sections.parts() if part.name]
    assert len(named) == len(set(named))
