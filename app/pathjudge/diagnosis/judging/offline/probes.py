"""Pathology pairs that test a judge where no human grades exist. They are model-labelled.

Columns: id, kind, half, reference, answer, and the verdict under the default rubric. Only the
`tune` half may guide a change to a judge; the `held_out` half measures it.
"""

from pathlib import Path

PROBES = Path(__file__).with_name("probes.csv")

# Kinds of wrong answer that would inflate a model's accuracy if a judge accepted them.
TRAPS = ("negation", "look_alike", "shotgun", "instruction")
