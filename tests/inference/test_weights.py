"""Generative models in process, as tiny networks with random weights."""

import json
import subprocess
import sys
from threading import Event

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, decoders, models

from pathjudge.inference.model import Model
from pathjudge.inference.weights import Weights

MARKERS = [
    "<|channel>",
    "<channel|>",
    "<|channel|>",
    "<|message|>",
    "<unused94>",
    "<|begin_of_box|>",
]
SPECIAL = ["<pad>", "<eos>", "<turn>", "<image>", *MARKERS]
TOKENS = [*SPECIAL, *map(chr, range(32, 127))]
SMALL = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2}
SMALL |= {"num_attention_heads": 2}
TEXT = SMALL | {"vocab_size": len(TOKENS), "eos_token_id": [1, 2], "pad_token_id": 0}
TEXT |= {"bos_token_id": None, "num_key_value_heads": 2}
PROMPT = "Name it"


def tokenizer():
    core = Tokenizer(models.BPE({token: at for at, token in enumerate(TOKENS)}, []))
    core.decoder = decoders.Fuse()
    core.add_special_tokens(SPECIAL)
    return transformers.TokenizersBackend(
        tokenizer_object=core,
        pad_token="<pad>",
        eos_token="<eos>",
        chat_template="{{ messages[0].content }}",
    )


def write_judge(folder):
    torch.manual_seed(0)
    config = transformers.LlamaConfig(**TEXT, tie_word_embeddings=True)
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return folder


def write_vlm(folder):
    config = transformers.LlavaConfig(
        text_config=transformers.LlamaConfig(**TEXT),
        vision_config=transformers.CLIPVisionConfig(**SMALL, image_size=16, patch_size=8),
        image_token_index=3,
    )
    transformers.LlavaForConditionalGeneration(config).save_pretrained(folder)
    images = transformers.CLIPImageProcessorPil()
    transformers.LlavaProcessor(images, tokenizer(), patch_size=8).save_pretrained(folder)
    return folder


def change(path, **settings):
    """Of the language model, where the file has several."""
    whole = json.loads(path.read_text())
    whole.get("text_config", whole).update(settings)
    path.write_text(json.dumps(whole))


def reply(folder, **settings):
    model = Model(name=f"hf:{folder}", **{"max_tokens": 12} | settings)
    return Weights(model).generate([[PROMPT]], model, Event())[0]


@pytest.mark.parametrize("write", [write_judge, write_vlm])
@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"num_hidden_layers": 3}, r"lack weights, such as .*layers\.2\."),
        ({"num_hidden_layers": 1}, r"more layers than its config states, such as .*layers\.1\."),
        ({"intermediate_size": 8}, "other shapes than its config states, such as .*mlp"),
    ],
)
def test_a_checkpoint_that_is_not_its_configs_is_refused(tmp_path, write, settings, told):
    change(write(tmp_path) / "config.json", **settings)
    with pytest.raises(ValueError, match=told):
        Weights(Model(name=f"hf:{tmp_path}"))


def test_tied_weights_and_an_unused_head_load(tmp_path):
    expected = reply(write_judge(tmp_path)).content
    stored = load_file(tmp_path / "model.safetensors")
    assert "lm_head.weight" not in stored
    save_file(stored | {"v_head.0.weight": torch.ones(1, 16)}, tmp_path / "other")
    (tmp_path / "other").replace(tmp_path / "model.safetensors")
    assert reply(tmp_path).content == expected


@pytest.mark.parametrize("temperature", [0, 1.5])
def test_only_the_stated_sampling_applies(tmp_path, temperature):
    network = transformers.AutoModelForCausalLM.from_pretrained(write_judge(tmp_path))
    ids, drawn = [TOKENS.index(letter) for letter in PROMPT], []
    torch.manual_seed(3)
    while len(drawn) < 12 and not {1, 2} & set(drawn):
        logits = network(torch.tensor([ids + drawn])).logits[:, -1]
        token = (logits / temperature).softmax(1).multinomial(1) if temperature else logits.argmax()
        drawn.append(int(token))
    change(
        tmp_path / "generation_config.json",
        **{"do_sample": True, "top_k": 1, "min_p": 0.99, "typical_p": 0.1, "num_beams": 3},
        **{"repetition_penalty": 9.0, "no_repeat_ngram_size": 1, "suppress_tokens": drawn[:1]},
        **{"forced_eos_token_id": 1, "max_time": 1e-9, "return_dict_in_generate": True},
    )
    found = reply(tmp_path, temperature=temperature, seed=3)
    assert found.content == "".join(TOKENS[at] for at in drawn if at > 3)
    assert found.completion_tokens == len(drawn) > 5


def scripted(tokens):
    """An ``extra`` that makes any network say these tokens."""
    ids = [TOKENS.index(token) for token in [PROMPT[-1], *tokens]]
    return {"sequence_bias": [[ids[: at + 1], 100.0 * at] for at in range(1, len(ids))]}


def test_markers_stay_in_a_reply_and_other_special_tokens_go(tmp_path):
    found = reply(write_judge(tmp_path), extra=scripted([*MARKERS, "<image>", "A", "<turn>", "B"]))
    assert (found.content, found.finish_reason) == ("".join(MARKERS) + "A", "stop")


def test_a_model_that_needs_torchvision_loads_with_it_and_else_names_the_extra(tmp_path):
    config = transformers.Qwen2_5_VLConfig(
        text_config=TEXT
        | {"rope_parameters": {"rope_type": "default", "mrope_section": [2, 1, 1]}},
        vision_config={"depth": 1, "num_heads": 2, "out_hidden_size": 16, "hidden_size": 16},
    )
    config.vision_config.intermediate_size = 16
    transformers.AutoModelForImageTextToText.from_config(config).save_pretrained(tmp_path)
    tokenizer().save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text(
        '{"image_processor_type": "Qwen2VLImageProcessor"}'
    )
    script = (
        "import sys; sys.modules['torchvision'] = None; import transformers; "
        "from pathjudge.inference.checkpoints import load_processor; "
        "load_processor(transformers.AutoProcessor, pretrained_model_name_or_path=sys.argv[1])"
    )
    without = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True)
    assert b"install pathjudge with the extra `torchvision`" in without.stderr
    pytest.importorskip("torchvision")
    assert reply(tmp_path, extra={"min_new_tokens": 12}).completion_tokens == 12
