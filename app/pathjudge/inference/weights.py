"""A transformers model loaded in this process. Importing this module imports torch."""

import io
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image

from pathjudge.inference.calls import CallError, Message, Question, Reply
from pathjudge.inference.checkpoints import load_network, load_processor
from pathjudge.inference.likelihood import Likelihoods, fork
from pathjudge.inference.markers import is_marker
from pathjudge.inference.model import Model
from pathjudge.text import storable

_TOKEN_IDS = "bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id"


def best_device() -> Any:
    """CUDA, Apple's GPU or any other accelerator that is present, else "cpu"."""
    return torch.accelerator.current_accelerator(check_available=True) or "cpu"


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
            self._processor = load_processor(transformers.AutoProcessor, **source)
            self._tokenizer = self._processor.tokenizer
            loader = transformers.AutoModelForImageTextToText
        else:
            self._processor = self._tokenizer = transformers.AutoTokenizer.from_pretrained(**source)
            loader = transformers.AutoModelForCausalLM
        self._device = best_device()
        self.on_cpu = bool(self._device == "cpu")
        # Most CPUs only emulate half precision, several times slower.
        dtype = torch.float32 if self.on_cpu else "auto"
        self._network = load_network(loader, **source, dtype=dtype).to(self._device).eval()
        _forget_sampling(self._network)
        self._longest = getattr(config.get_text_config(), "max_position_embeddings", None)
        self._served_by = ", ".join(
            [
                _with_commit(model),
                f"transformers {transformers.__version__}",
                f"{str(self._network.dtype).removeprefix('torch.')} on {self._device}",
            ]
        )
        if self._tokenizer.pad_token is None:
            self._tokenizer.pad_token = self._tokenizer.eos_token

    def generate(
        self, messages: Sequence[Message], model: Model, stop: threading.Event
    ) -> list[Reply]:
        started = time.perf_counter()
        inputs = self._inputs(messages, model)
        length = inputs["input_ids"].shape[1]
        self._check_length(length + model.token_limit)
        # Unless told, transformers draws from the 50 likeliest tokens only.
        sampling: dict[str, Any] = {"do_sample": False, "top_k": 0}
        if model.temperature > 0:
            sampling |= {"do_sample": True, "temperature": model.temperature, "top_p": model.top_p}
        if model.seed is not None:
            torch.manual_seed(model.seed)

        def stopped(ids: Any, *_: Any, **__: Any) -> Any:
            return torch.full((len(ids),), stop.is_set(), device=ids.device)

        with torch.inference_mode():
            rows = self._network.generate(
                **inputs,
                **(sampling | model.extra | {"num_return_sequences": 1}),
                max_new_tokens=model.token_limit,
                stopping_criteria=transformers.StoppingCriteriaList([stopped]),
            )[:, length:].tolist()
        seconds = time.perf_counter() - started
        ends = self._network.generation_config.eos_token_id
        ends = {*(ends if isinstance(ends, list) else [ends]), self._tokenizer.pad_token_id}
        replies = []
        for row, prompt_tokens in zip(rows, inputs["attention_mask"].sum(1).tolist(), strict=True):
            # A reply that ends before the others is filled up.
            end = next((at + 1 for at, token in enumerate(row) if token in ends), None)
            ids = row[:end]
            said = [token for token in ids if token not in ends and token not in self._unsaid]
            reply = Reply(
                content=storable(self._tokenizer.decode(said, skip_special_tokens=False)),
                finish_reason="length" if len(ids) >= model.token_limit and not end else "stop",
                prompt_tokens=prompt_tokens,
                completion_tokens=len(ids),
                seconds=seconds,
                served_by=self._served_by,
            )
            replies.append(reply)
        return replies

    def weigh(self, questions: Sequence[Question]) -> list[tuple[list[float], Reply]]:
        """For each question, the probability of each of its endings among them."""
        started = time.perf_counter()
        prompts = []
        for text, opening, endings in questions:
            whole = [self._chat([text]) + opening + ending for ending in endings]
            prompts.append(rows := self._tokenizer(whole, add_special_tokens=False)["input_ids"])
            self._check_length(max(map(len, rows)))
        weights = self._likelihoods.among(prompts)
        reply = Reply("", seconds=time.perf_counter() - started, served_by=self._served_by)
        return [
            (each, replace(reply, prompt_tokens=fork(rows)))
            for each, rows in zip(weights, prompts, strict=True)
        ]

    @cached_property
    def _unsaid(self) -> set[int]:
        """The special tokens, but for those by which thinking is cut from an answer later."""
        added = self._tokenizer.added_tokens_decoder
        special = {*self._tokenizer.all_special_ids, *(at for at in added if added[at].special)}
        return {at for at in special if not is_marker(self._tokenizer.convert_ids_to_tokens(at))}

    @cached_property
    def _likelihoods(self) -> Likelihoods:
        return Likelihoods(self._network, sees=self._sees)

    def _inputs(self, messages: Sequence[Message], model: Model) -> Any:
        images = [
            [
                Image.open(io.BytesIO(part)).convert("RGB")
                for part in each
                if isinstance(part, bytes)
            ]
            for each in messages
        ]
        if any(images) and not self._sees:
            raise CallError("this model takes no images; use --images none")
        options: dict[str, Any] = {"images": images} if any(images) else {}
        if options and hasattr(self._processor.image_processor, "do_image_splitting"):
            options["do_image_splitting"] = model.split_images
        prompts = [self._chat(message) for message in messages]
        # As transformers does: only a processor's template may leave the opening token to us.
        opens = not self._sees or prompts[0].startswith(self._tokenizer.bos_token or "")
        inputs = self._processor(
            text=prompts,
            add_special_tokens=not opens,
            padding=True,
            padding_side="left",
            return_tensors="pt",
            **options,
        )
        return inputs.to(self._device, **({"dtype": self._network.dtype} if options else {}))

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
                f"{self._longest:,}; lower its token limit or shorten the text"
            )


def _forget_sampling(network: Any) -> None:
    """transformers takes each setting that a call leaves open from the model's own config."""
    for part in network.modules():
        if own := getattr(part, "generation_config", None):
            part.generation_config = type(own)(**{key: getattr(own, key) for key in _TOKEN_IDS})


def _with_commit(model: Model) -> str:
    """The hub's cache names a snapshot's folder after its commit."""
    config = transformers.utils.cached_file(model.source, "config.json", revision=model.revision)
    folder = Path(config).parent
    return f"{model.source}@{folder.name}" if folder.parent.name == "snapshots" else folder.name
