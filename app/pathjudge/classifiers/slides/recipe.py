"""How networks are built and trained."""

from enum import StrEnum

from pydantic import BaseModel, ConfigDict, Field


class Pooling(StrEnum):
    """How a slide's tiles become one vector."""

    MEAN = "mean"
    ATTENTION = "attention"
    MULTI_BRANCH = "multi-branch"


CONTRASTIVE_WITH_PAIRS = 0.5
INNER_PARTS = 5
"""A fold's training patients are dealt into so many parts, and each network stops on one."""


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    networks: int = Field(INNER_PARTS, ge=1, le=INNER_PARTS)
    width: int = Field(256, ge=2, le=8192)
    dropout: float = Field(0.25, ge=0, lt=1)
    learning_rate: float = Field(1e-3, gt=0, le=1)
    weight_decay: float = Field(1e-2, ge=0)
    batch: int = Field(16, ge=1)
    max_tiles: int = Field(4096, ge=1)
    """Drawn from a slide for one step of training. Predictions use every tile."""
    epochs: int = Field(100, ge=1)
    patience: int = Field(10, ge=1)
    class_weights: bool = True
    contrastive: float = Field(0, ge=0)
    """The weight of the contrastive loss."""
    temperature: float = Field(0.1, gt=0)
