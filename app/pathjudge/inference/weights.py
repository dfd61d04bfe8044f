"""A transformers model loaded in this process. Importing this module imports torch."""

import inspect
import io
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image

from pathjudge.inference.calls import CallError, Message, Reply
from pathjudge.inference.model import Model
from pathjudge.text import storable


class Weights:
    """Not safe to use from two threads at once."""

    def __init__(self, model: Model) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        source = {
            "pretrained_model_name_or_path": model.source,
            "revision": model.revision or "main",
        }
        config = transformers.AutoConfig.from_pretrained(**source)
        self._sees = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
        if self._sees:
            self._processor = transformers.AutoProcessor.from_pretrained(**source)
            self._tokenizer = self._processor.tokenizer
            loader = transformers.AutoModelForImageTextToText
        else:
            self._processor = self._tokenizer = transformers.AutoTokenizer.from_pretrained(**source)
            loader = transformers.AutoModelForCausalLM
        self._device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        # Most CPUs only emulate half precision, several times slower.
        dtype = torch.float32 if self._device == "cpu" else "auto"
        self._network = loader.from_pretrained(**source, dtype=dtype).to(self._device).eval()
        self._longest = getattr(config.get_text_config(), "max_position_embeddings", None)
        self._served_by = ", ".join(
            [
                _with_commit(model),
                f"transformers {transformers.__version__}",
                f"{str(self._network.dtype).removeprefix('torch.')} on {self._device}",
            ]
        )
        # transformers is renaming this argument, model by model.
        renamed = "cache" in inspect.signature(self._network.forward).parameters
        self._cache_argument = "cache" if renamed else "past_key_values"
        self._cache: Any = None
        self._cached: list[int] = []

    def generate(self, message: Message, model: Model, stop: threading.Event) -> Reply:
        started = time.perf_counter()
        inputs = self._inputs(message, model)
        length = inputs["input_ids"].shape[1]
        self._check_length(length + model.token_limit)
        sampling: dict[str, Any] = {"do_sample": False}
        if model.temperature > 0:
            sampling = {"do_sample": True, "temperature": model.temperature, "top_p": model.top_p}
        if model.seed is not None:
            torch.manual_seed(model.seed)

        def stopped(ids: Any, *_: Any, **__: Any) -> Any:
            return torch.full((len(ids),), stop.is_set(), device=ids.device)

        with torch.inference_mode():
            ids = self._network.generate(
                **inputs,
                **(sampling | model.extra),
                max_new_tokens=model.token_limit,
                stopping_criteria=transformers.StoppingCriteriaList([stopped]),
            )[0, length:].tolist()
        ends = self._network.generation_config.eos_token_id
        ended = ids[-1] in (ends if isinstance(ends, list) else [ends])
        return Reply(
            content=storable(self._tokenizer.decode(ids, skip_special_tokens=True)),
            finish_reason="length" if len(ids) >= model.token_limit and not ended else "stop",
            prompt_tokens=length,
            completion_tokens=len(ids),
            seconds=time.perf_counter() - started,
            served_by=self._served_by,
        )

    def weigh(self, text: str, opening: str, endings: Sequence[str]) -> tuple[list[float], Reply]:
        """The probability of each ending, among them, for a reply that starts with ``opening``."""
        started = time.perf_counter()
        prompt = self._chat([text]) + opening
        rows = [self._tokenizer.encode(prompt + end, add_special_tokens=False) for end in endings]
        self._check_length(max(map(len, rows)))
        # Tokens can merge across the joint, so the endings begin where the rows first differ.
        start = min(_shared_length(rows[0], row) for row in rows)
        with torch.inference_mode():
            scores = torch.stack([self._log_likelihood(row, start) for row in rows])
        seconds = time.perf_counter() - started
        reply = Reply("", prompt_tokens=start, seconds=seconds, served_by=self._served_by)
        return scores.softmax(0).tolist(), reply

    def _log_likelihood(self, row: list[int], start: int) -> Any:
        """Of ``row[start:]``. What the last row shared with this one, the rubric, is not redone."""
        keep = min(_shared_length(self._cached, row), start - 1)
        cache, known = self._cache, len(self._cached)
        self._cache, self._cached = None, []
        # Only plain attention can be rewound; positions in VLMs depend on more than the cache.
        rewinds = keep > 0 and not self._sees
        if rewinds and all(type(layer) is transformers.DynamicLayer for layer in cache.layers):
            if keep < known:
                cache.crop(keep - known)
        else:
            cache, keep = None, 0
        targets = torch.tensor(row[start:], device=self._device)
        output = self._network(
            input_ids=torch.tensor([row[keep:-1]], device=self._device),
            use_cache=True,
            logits_to_keep=len(targets),
            **{self._cache_argument: cache},
        )
        for value in output.values():
            if isinstance(value, transformers.DynamicCache):
                self._cache, self._cached = value, row[:-1]
        logits = output.logits[0, -len(targets) :].float()
        return logits.log_softmax(-1).gather(1, targets[:, None]).sum()

    def _inputs(self, message: Message, model: Model) -> Any:
        images = [Image.open(io.BytesIO(p)).convert("RGB") for p in message if isinstance(p, bytes)]
        if images and not self._sees:
            raise CallError("this model takes no images; use --images none")
        options: dict[str, Any] = {"images": [images]} if images else {}
        if images and hasattr(self._processor.image_processor, "do_image_splitting"):
            options["do_image_splitting"] = model.split_images
        prompt = self._chat(message)
        # As transformers does: only a processor's template may leave the opening token to us.
        opens = not self._sees or prompt.startswith(self._tokenizer.bos_token or "")
        inputs = self._processor(
            text=[prompt], add_special_tokens=not opens, return_tensors="pt", **options
        )
        return (
            inputs.to(self._device, dtype=self._network.dtype)
            if images
            else inputs.to(self._device)
        )

    def _chat(self, message: Message) -> str:
        content: Any = [
            {"type": "text", "text": self._inert(part)}
            if isinstance(part, str)
            else {"type": "image"}
            for part in message
        ]
        if not self._sees:
            content = "\n\n".join(part["text"] for part in content)
        turn = [{"role": "user", "content": content}]
        return str(
            self._processor.apply_chat_template(turn, add_generation_prompt=True, tokenize=False)
        )

    def _inert(self, text: str) -> str:
        """Break up the model's control tokens, with which a text could end its own turn."""
        for token in self._tokenizer.added_tokens_decoder.values():
            if token.special and len(token.content) > 2 and token.content in text:
                text = text.replace(token.content, f"{token.content[0]} {token.content[1:]}")
        return text

    def _check_length(self, tokens: int) -> None:
        if self._longest and tokens > self._longest:
            raise CallError(
                f"the prompt and reply need {tokens:,} tokens and the model takes "
                f"{self._longest:,}; lower --max-tokens or shorten the text"
            )


def _with_commit(model: Model) -> str:
    """The hub's cache names a snapshot's folder after its commit."""
    config = transformers.utils.cached_file(model.source, "config.json", revision=model.revision)
    folder = Path(config).parent
    return f"{model.source}@{folder.name}" if folder.parent.name == "snapshots" else folder.name


def _shared_length(first: list[int], second: list[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))
