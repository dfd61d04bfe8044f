"""Coloured patches, and tiny CLIP-style models with random weights."""

from string import printable

import numpy as np
from PIL import Image

COLOURS = {"tumor": (120, 40, 130), "stroma": (190, 110, 150), "fat": (170, 170, 180)}


def write_patches(folder, each=4, size=(40, 48)):
    rng = np.random.default_rng(0)
    for name, colour in COLOURS.items():
        (folder / name).mkdir(parents=True)
        for number in range(each):
            pixels = np.clip(rng.normal(colour, 25, (*size, 3)), 0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(folder / name / f"{number}.png")
    return folder


def write_model(folder, family="clip", *, seed=0, width=32):
    import torch
    import transformers as t
    from tokenizers import Tokenizer, models, processors

    letters = {letter: at for at, letter in enumerate(["<pad>", "<unk>", "?", "<end>", *printable])}
    del letters["?"], letters["+"], letters["-"]
    core = Tokenizer(models.BPE(letters, [], unk_token="<unk>"))
    core.post_processor = processors.TemplateProcessing("$A <end>", special_tokens=[("<end>", 3)])
    tokenizer = t.TokenizersBackend(tokenizer_object=core, pad_token="<pad>", eos_token="<end>")
    tower = {"hidden_size": width, "intermediate_size": 32, "num_hidden_layers": 1}
    tower["num_attention_heads"] = 2
    text = {"vocab_size": 110, "max_position_embeddings": 96, "eos_token_id": 3, "bos_token_id": 2}
    towers = {
        "text_config": tower | text,
        "vision_config": tower | {"image_size": 32, "patch_size": 8},
    }
    torch.manual_seed(seed)
    square = {"height": 32, "width": 32}
    if family == "clip":
        network = t.CLIPModel(t.CLIPConfig(**towers, projection_dim=width))
        images = t.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=square)
        processor = t.CLIPProcessor(images, tokenizer)
    else:
        network = t.SiglipModel(t.SiglipConfig(**towers))
        processor = t.SiglipProcessor(t.SiglipImageProcessorPil(size=square), tokenizer)
    network.logit_scale.data.fill_(4)
    network.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder
