"""Load a network from all of its checkpoint, or not at all. Importing this module imports torch.

transformers and timm fill what a checkpoint lacks with random numbers, and only log it.
"""

from collections.abc import Callable, Collection
from contextlib import ExitStack
from typing import Any

import torch
import transformers


def load_network(loader: Any, adapt: Callable[[Any], None] | None = None, /, **options: Any) -> Any:
    """With one of transformers' classes. ``adapt`` may remove parts that will not be used."""
    # transformers' own refusal of other shapes points to a log that is switched off.
    network, loading = loader.from_pretrained(
        **options, ignore_mismatched_sizes=True, output_loading_info=True
    )
    if adapt:
        adapt(network)
    names = network.state_dict().keys()
    _refuse("its files lack weights", names & loading["missing_keys"])
    reshaped = {name for name, *_ in loading["mismatched_keys"]}
    _refuse("its files have weights of other shapes than its config states", names & reshaped)
    # An unused head does no harm, even one that drafts further tokens and is stored as a layer.
    if not getattr(network.config.get_text_config(), "num_nextn_predict_layers", 0):
        beyond = tuple(
            f"{prefix}{name}.{len(part)}."
            for name, part in network.named_modules()
            if isinstance(part, torch.nn.ModuleList)
            for prefix in ("", f"{network.base_model_prefix}.")
        )
        surplus = [name for name in loading["unexpected_keys"] if name.startswith(beyond)]
        _refuse("its files have more layers than its config states", surplus)
    return network


def load_timm_network(name: str, options: dict[str, Any]) -> Any:
    """Without its classifier. timm stops checking the other weights when it drops that."""
    import timm

    loaded: dict[Any, Any] = {}
    with ExitStack() as hooks:

        def watch(module: Any, *_: Any) -> None:
            hooks.enter_context(module.register_load_state_dict_post_hook(loaded.__setitem__))

        # timm builds and loads in one call, so the network is met as its parts are added.
        hooks.enter_context(torch.nn.modules.module.register_module_module_registration_hook(watch))
        network = timm.create_model(name, pretrained=True, num_classes=0, **options)
    # The few that load in a way of their own fail on any weight that they lack.
    missing, unused = loaded.get(network, ((), ()))
    _refuse("its files lack weights", missing)
    # What belongs to no part that the network has is a head.
    parts = {"cls_token", "reg_token", *map(_part, network.state_dict())}
    _refuse(
        "it needs the options on its card, since its files have weights that would go unused",
        [name for name in unused if _part(name) in parts],
    )
    return network


def load_processor(loader: Any, **source: Any) -> Any:
    try:
        return loader.from_pretrained(**source)
    except (ImportError, ValueError) as error:
        if (
            "torchvision" in str(error).lower()
            and not transformers.utils.is_torchvision_available()
        ):
            raise ImportError(
                "it needs torchvision: install pathjudge with the extra `torchvision`"
            ) from None
        raise


def _part(name: str) -> str:
    return name.partition(".")[0]


def _refuse(cause: str, names: Collection[str]) -> None:
    if names:
        raise ValueError(f"{cause}, such as {min(names)}")
