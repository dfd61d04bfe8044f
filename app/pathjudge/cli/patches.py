"""pathjudge patches, and pathjudge captions."""

from pathlib import Path
from typing import Annotated

import typer

from pathjudge.cli import options
from pathjudge.cli.benchmarks import show_benchmark
from pathjudge.cli.console import say
from pathjudge.cli.options import option
from pathjudge.text import plural, printable

_DATA, _MODELS, _TESTS = "Patches and captions", options.WHO, "Robustness"

Preset = Annotated[
    str | None,
    option(
        _DATA,
        "NAME",
        "crc-100k, kather-2016, breakhis, breakhis-binary, databiox, gashissdb, breast-idc, "
        "lc25000-lung or none. By default it is told from the file names.",
    ),
]


def patches(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="DIR",
            help="A folder for each class, a published set, or a table of image and label.",
        ),
    ],
    out: options.Out,
    model: Annotated[
        list[str] | None,
        option(
            _MODELS,
            "M",
            "hf:REPO_OR_FOLDER, open_clip:REPO_OR_FOLDER, NAME@BASE_URL or py:MODULE:FUNCTION. "
            "Repeat for more.",
        ),
    ] = None,
    preset: Preset = None,
    captions: Annotated[
        Path | None, option(_DATA, "FILE", "Your templates and names; see `pathjudge captions`.")
    ] = None,
    ensemble: Annotated[
        bool, option(_DATA, None, "Lead with the ensemble, not the first caption.", "--ensemble")
    ] = False,
    all_wordings: Annotated[
        bool, option(_DATA, None, "Ask served models with every wording too.", "--all-wordings")
    ] = False,
    skip_unreadable: Annotated[
        bool, option(_DATA, None, "List unreadable files and go on.", "--skip-unreadable")
    ] = False,
    robustness: Annotated[
        list[str] | None,
        option(
            _TESTS,
            "TEST[:STRENGTH]",
            "all, or typo, blur, jpeg, brightness, contrast, flip, rotate, macenko, reinhard, "
            "fgsm or pgd, as in blur:3. Repeat for more.",
        ),
    ] = None,
    stain_reference: Annotated[
        Path | None, option(_TESTS, "IMAGE", "What stains are normalised to.")
    ] = None,
    batch_size: Annotated[
        int, option(_MODELS, "N", "Images at once in process. Default 16.", min=1, max=4096)
    ] = 16,
    cache: Annotated[
        Path | None,
        option(_MODELS, "DIR", "For embeddings and replies. Default: in PATHJUDGE_HOME."),
    ] = None,
    concurrency: Annotated[
        int | None,
        option(_MODELS, "N", "Requests at once to a server. Default 16.", min=1, max=1024),
    ] = None,
    max_tokens: Annotated[
        int | None, option(_MODELS, "N", "Longest reply of a server. Default 1024.", min=1)
    ] = None,
    config: Annotated[
        Path | None, option(_MODELS, "FILE", "Models and their settings, in TOML.")
    ] = None,
    key_env: options.KeyEnv = None,
    key_header: options.KeyHeader = None,
    by: options.By = None,
    name: options.BenchmarkName = None,
    bins: options.Bins = 15,
    seed: options.Seed = 0,
    exports: options.Exports = False,
    column: options.Columns = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
) -> None:
    """Zero-shot classification of labelled patches: accuracy, calibration and robustness."""
    from pathjudge.classifiers import score as benchmarks
    from pathjudge.classifiers.patches.benchmark import benchmark_patches, patch_models
    from pathjudge.classifiers.patches.dataset import read_dataset
    from pathjudge.classifiers.patches.robustness import parse_changes
    from pathjudge.classifiers.patches.study import PatchPlan
    from pathjudge.classifiers.report.files import claim_for_benchmark
    from pathjudge.cli.display import working
    from pathjudge.config import Choices
    from pathjudge.settings import load_settings
    from pathjudge.tabular.columns import parse_overrides
    from pathjudge.tabular.reader import TableOptions

    choices = Choices(
        settings={"concurrency": concurrency, "max_tokens": max_tokens},
        key_variables=options.by_name(key_env),
        key_headers=options.by_name(key_header),
    )
    models, changes = patch_models(model or (), config, choices), parse_changes(robustness or ())
    reading = TableOptions(parse_overrides(column or ()), sheet, encoding)
    dataset = read_dataset(source, preset=preset, options=reading, by=by or ())
    plan = PatchPlan(
        benchmarks.benchmark_name(name, dataset.name),
        models,
        cache or load_settings().home / "cache",
        captions=captions,
        changes=changes,
        stain_reference=stain_reference,
        ensemble=ensemble,
        all_wordings=all_wordings,
        skip_unreadable=skip_unreadable,
        batch_size=batch_size,
        bins=bins,
        seed=seed,
    )
    claim_for_benchmark(out, source, exports=exports)
    with working(fresh=False) as (db, terminal):
        if dataset.table:
            terminal.read(dataset.table)
        layout = f", read as {dataset.preset.name}" if dataset.preset else ""
        classes = plural(len(dataset.codes()), "class")
        say(f"{plural(len(dataset.patches), 'patch')} in {classes}{layout}.")
        result = benchmark_patches(dataset, plan, terminal.count)
        benchmarks.publish(db, result, out, exports=exports)
    show_benchmark(result.report, out)


def print_captions(
    preset: Annotated[str | None, option(_DATA, "NAME", "With its classes.")] = None,
) -> None:
    """Print the default captions for patches, to save as a file of your own and edit."""
    from pathjudge.classifiers.patches.captions import as_toml, choose_captions
    from pathjudge.classifiers.patches.presets import get_preset

    chosen = get_preset(preset) if preset else None
    codes = list(chosen.classes) if chosen else []
    print(printable(as_toml(codes, choose_captions(codes, chosen))))
