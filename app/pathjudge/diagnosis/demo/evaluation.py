"""The bundled sample, with models small enough for any laptop."""

from pathlib import Path

from pathjudge.config import Choices
from pathjudge.diagnosis.config import load_config
from pathjudge.diagnosis.evaluate import Evaluation

SAMPLE = Path(__file__).parent / "sample" / "cases.csv"
MODEL = "hf:HuggingFaceTB/SmolVLM-256M-Instruct"
JUDGE = "offline"

OPENING = "The first run downloads two small models (2.2 GB) from Hugging Face."
CAVEAT = (
    "Models this small only show the workings: the figures say nothing about real "
    "models. pathjudge is a research tool, not a diagnostic device."
)


def demo_evaluation(out: Path) -> Evaluation:
    # The sample's sources state no diagnosis, so it asks about tissue and stain.
    model = {"name": MODEL, "max_tokens": 48, "prompt": "{context}\n\n{question} Answer briefly."}
    choices = Choices(models=[model], judges=[JUDGE])
    return Evaluation(SAMPLE, load_config(None, choices), out)
