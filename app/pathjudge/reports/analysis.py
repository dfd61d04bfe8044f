"""What should be declared before any result is seen."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator

from pathjudge.errors import InputError, Problem
from pathjudge.inference.model import Name, validation_messages
from pathjudge.tables.columns import attribute_name
from pathjudge.text import group_key

Attribute = Annotated[Name, AfterValidator(attribute_name)]


class Analysis(BaseModel):
    """Choices that shape a report, and no answer or verdict. All are optional."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # The lower limits refuse 0.1 where ten points are meant.
    margin_points: float | None = Field(
        None, ge=1, le=50, description="Cohorts this close, in points of accuracy, are comparable."
    )
    width_points: float | None = Field(
        None, ge=1, le=50, description="The width of interval to plan the grading for."
    )
    cohorts: Attribute | None = Field(
        None, description="The attribute whose values are compared. By default `region`."
    )
    adjust_for: Attribute | None = Field(
        None, description="The attribute whose mix is adjusted for. By default `organ`."
    )
    difficulty_order: list[Name] | None = Field(
        None, min_length=2, max_length=30, description="The levels of `difficulty`, easiest first."
    )
    crossed: list[tuple[Attribute, Attribute]] | None = Field(
        None, max_length=20, description="More pairs of attributes to cross."
    )
    groups: dict[Name, Name] | None = Field(
        None, description="The group of each model, by its reported name, in place of its own."
    )
    image_controls: dict[Name, Name] | None = Field(
        None, description="For a model that saw images, the same model without them."
    )

    @field_validator("difficulty_order")
    @classmethod
    def _each_level_once(cls, levels: list[str] | None) -> list[str] | None:
        if levels and len({group_key(level) for level in levels}) < len(levels):
            raise ValueError("a level is named twice")
        return levels

    @field_validator("crossed")
    @classmethod
    def _two_attributes(cls, pairs: list[tuple[str, str]] | None) -> list[tuple[str, str]] | None:
        if any(first == second for first, second in pairs or ()):
            raise ValueError("an attribute cannot be crossed with itself")
        return pairs

    @property
    def stated(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


def read_analysis(*layers: Mapping[str, Any], file: str | None = None) -> Analysis:
    """What a later layer states takes the place of an earlier one's. None means not stated."""
    stated = {name: v for layer in layers for name, v in layer.items() if v is not None}
    try:
        return Analysis.model_validate(stated)
    except ValidationError as error:
        raise InputError(Problem(each, file) for each in validation_messages(error)) from None
