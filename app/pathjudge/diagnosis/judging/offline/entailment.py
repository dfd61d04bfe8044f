"""Whether one diagnosis entails or contradicts another. Importing this module imports torch."""

from dataclasses import dataclass

import torch
import transformers

from pathjudge.inference.weights import best_device

MODEL = "facebook/bart-large-mnli"
REVISION = "d7645e127eaf1aefc7862fd59a17a5aa8558b8ce"
# Keeps the dearest pair within the CPU budget.
_MOST_TOKENS = 88


@dataclass(frozen=True)
class Inference:
    """Log-odds of each reading."""

    contradiction: float
    entailment: float


class Entailment:
    def __init__(self) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._device = best_device()
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL, revision=REVISION)
        network = transformers.AutoModelForSequenceClassification.from_pretrained(
            MODEL, revision=REVISION, dtype=torch.float32
        )
        self._network = network.to(self._device).eval()

    def infer(self, premise: str, hypothesis: str, definition: str = "") -> Inference:
        """One pair at a time: in a batch, padding would change the last digits of the result."""
        # Without angle brackets, a text cannot spell the model's control tokens.
        said = f"The diagnosis is {premise}. {definition}".strip()
        texts = [text.replace("<", " ") for text in (said, f"The diagnosis is {hypothesis}.")]
        inputs = self._tokenizer(
            *texts, truncation=True, max_length=_MOST_TOKENS, return_tensors="pt"
        )
        with torch.inference_mode():
            logits = self._network(**inputs.to(self._device)).logits[0]
        odds = logits.cpu().double().softmax(0).logit(eps=1e-9).tolist()
        labels = self._network.config.label2id
        return Inference(odds[labels["contradiction"]], odds[labels["entailment"]])
