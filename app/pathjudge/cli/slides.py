"""pathjudge slides embed, train and predict."""

import ast
import json
import math
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from pathjudge import limits
from pathjudge.cli import options
from pathjudge.cli.console import NOTHING_RAN, UNRESOLVED, say
from pathjudge.cli.options import REPORTING, Texts, option
from pathjudge.errors import InputError
from pathjudge.text import plural, printable

T = TypeVar("T")
TILES, ENCODER, DESIGN, TRAINING = "Tiles", "The encoder", "The study", "Training"

Features = Annotated[Path, typer.Option(metavar="DIR", help="A feature file for each slide.")]
Slides = Annotated[
    Path | None, option(REPORTING, "DIR", "The slides, if they are not where they were embedded.")
]
NoHeatMaps = Annotated[bool, option(REPORTING, None, "Draw no heat maps.", "--no-heat-maps")]


def embed(
    slides: Annotated[list[Path], typer.Argument(help="Slides, or folders of them.")],
    encoder: Annotated[
        str, typer.Option(metavar="M", help="hf:REPO_OR_FOLDER, or timm:NAME_REPO_OR_FOLDER.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the features.")],
    mpp: Annotated[
        float | None, option(TILES, "µM", "The µm per pixel of slides that state none.")
    ] = None,
    override_mpp: Annotated[
        float | None,
        option(TILES, "µM", "The µm per pixel of all these slides, whatever they state."),
    ] = None,
    tile_mpp: Annotated[
        float | None, option(TILES, "µM", "The µm per pixel of the tiles. Default 0.5.")
    ] = None,
    tile_size: Annotated[
        int | None, option(TILES, "PIXELS", "Default: the encoder's input size.")
    ] = None,
    min_tissue: Annotated[
        float | None, option(TILES, "SHARE", "Least tissue in a tile. Default 0.25.")
    ] = None,
    saturation: Annotated[
        float | None, option(TILES, "SHARE", "Least colour of tissue. Default 0.06.")
    ] = None,
    encoder_option: Annotated[
        Texts, option(ENCODER, "NAME=VALUE", "For timm, as in init_values=1e-5.")
    ] = None,
    pooling: Annotated[
        str,
        option(
            ENCODER,
            "NAME",
            "Of a tile's tokens: published (the default), own, class, mean or class+mean.",
        ),
    ] = "published",
    batch: Annotated[int, option(ENCODER, "N", "Tiles at once. Default 32.", min=1, max=4096)] = 32,
    half: Annotated[bool, option(ENCODER, None, "Half precision, for a GPU.", "--half")] = False,
    fresh: Annotated[
        bool, option(ENCODER, None, "Replace features that pathjudge made.", "--fresh")
    ] = False,
) -> None:
    """Find the tissue, cut it into tiles, and write one file of features for each slide."""
    _check_packages()
    from pathjudge.classifiers.slides.tiling import MPP_RANGE, Tiling
    from pathjudge.cli.display import working
    from pathjudge.inference.encoder import TokenPooling, parse_encoder

    for name, value in ("--mpp", mpp), ("--override-mpp", override_mpp):
        if value is not None and not MPP_RANGE[0] <= value <= MPP_RANGE[1]:
            raise typer.BadParameter("{} must be from {} to {}.".format(name, *MPP_RANGE))
    if mpp and override_mpp:
        raise typer.BadParameter("give --mpp or --override-mpp, not both.")
    tiling = _settings(
        Tiling, tile_mpp=tile_mpp, tile_size=tile_size, min_tissue=min_tissue, saturation=saturation
    )
    if pooling not in set(TokenPooling):
        raise typer.BadParameter(f"--pooling is one of: {', '.join(TokenPooling)}.")
    arguments = dict(map(_encoder_option, encoder_option or ()))
    chosen = parse_encoder(encoder, arguments, half=half, pooling=TokenPooling(pooling))
    from pathjudge.classifiers.slides import embed as operation

    request = operation.EmbedOptions(slides, out, chosen, tiling, mpp, batch, fresh, override_mpp)
    with working(fresh=fresh) as (db, terminal):
        result = operation.embed(db, request, terminal)
    for warning in result.warnings:
        terminal.warn(warning)
    for failure in result.failures:
        say(str(failure), style="red")
    print(
        f"Embedded {plural(len(result.tiles), 'slide')} "
        f"({plural(sum(result.tiles.values()), 'tile')}); {len(result.reused):,} done before; "
        f"{len(result.failures):,} failed."
    )
    print(printable(f"Features and thumbnails: {out.resolve()}"))
    if result.failures:
        raise typer.Exit(UNRESOLVED if result.tiles or result.reused else NOTHING_RAN)


def train(
    labels: Annotated[
        Path,
        typer.Argument(help="A table of case_id (the patient), slide_id, label."),
    ],
    features: Features,
    out: options.Out,
    model: Annotated[
        Texts,
        option(DESIGN, "NAME", "attention (the default), mean or multi-branch. Repeat for more."),
    ] = None,
    tasks: Annotated[
        Path | None, option(DESIGN, "FILE", "Coarser groupings of the labels, or paediatric-brain.")
    ] = None,
    folds: Annotated[int | None, option(DESIGN, "N", "By patient. Default 5.", min=2)] = None,
    splits: Annotated[Path | None, option(DESIGN, "FILE", "Your own folds or split.")] = None,
    skip_missing: Annotated[
        bool,
        option(
            DESIGN,
            None,
            "Leave out slides that have no features, or no place in --splits.",
            "--skip-missing",
        ),
    ] = False,
    confusable: Annotated[
        Path | None, option(TRAINING, "FILE", "Pairs of classes that are easily confused.")
    ] = None,
    contrastive: Annotated[
        float | None,
        option(TRAINING, "WEIGHT", "Of the contrastive loss. Default 0; 0.5 with --confusable."),
    ] = None,
    no_class_weights: Annotated[
        bool, option(TRAINING, None, "Weight slides, not classes, alike.", "--no-class-weights")
    ] = False,
    networks: Annotated[
        int | None, option(TRAINING, "N", "Averaged in each fold, 1 to 5. Default 5.")
    ] = None,
    epochs: Annotated[int | None, option(TRAINING, "N", "At most. Default 100.")] = None,
    patience: Annotated[
        int | None, option(TRAINING, "N", "Epochs without gain before stopping. Default 10.")
    ] = None,
    learning_rate: Annotated[float | None, option(TRAINING, "RATE", "Default 0.001.")] = None,
    max_tiles: Annotated[
        int | None, option(TRAINING, "N", "Drawn from a slide in one step. Default 4096.")
    ] = None,
    memory: Annotated[
        float, option(TRAINING, "GB", "Of features kept in memory. Default 8.", min=0)
    ] = 8,
    slides: Slides = None,
    no_heat_maps: NoHeatMaps = False,
    *,
    reporting: options.Reporting,
    tables: options.Tables,
) -> None:
    """Cross-validate multiple-instance models by patient, report on them, and save them."""
    _check_packages()
    from pathjudge.classifiers.slides.recipe import CONTRASTIVE_WITH_PAIRS, Pooling, Recipe
    from pathjudge.classifiers.slides.study import Sources
    from pathjudge.cli.benchmarks import show_benchmark
    from pathjudge.cli.display import working

    if splits and folds:
        raise typer.BadParameter("give --folds or --splits, not both.")
    if confusable and contrastive == 0:
        raise typer.BadParameter("--confusable needs a --contrastive above 0.")
    if not set(model or ()) <= set(Pooling):
        raise typer.BadParameter(f"--model is one of: {', '.join(Pooling)}.")
    recipe = _settings(
        Recipe,
        contrastive=CONTRASTIVE_WITH_PAIRS if confusable and contrastive is None else contrastive,
        class_weights=not no_class_weights,
        networks=networks,
        epochs=epochs,
        patience=patience,
        learning_rate=learning_rate,
        max_tiles=max_tiles,
    )
    from pathjudge.classifiers.slides import train as operation

    request = operation.TrainOptions(
        sources=Sources(labels, features, tables.parse(), tasks, splits, confusable, skip_missing),
        poolings=[Pooling(each) for each in dict.fromkeys(model or [Pooling.ATTENTION])],
        recipe=recipe,
        folds=folds or 5,
        seed=reporting.seed,
        memory=memory * limits.GB,
        out=out,
        name=reporting.name,
        slides=slides,
        heat_maps=not no_heat_maps,
        bins=reporting.bins,
        exports=reporting.exports,
    )
    with working(fresh=False, resumes=False) as (db, terminal):
        report = operation.train(db, request, terminal)
    show_benchmark(report, out)


def predict(
    model: Annotated[Path, typer.Argument(help="A file that `slides train` saved.")],
    features: Features,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the predictions.")],
    labels: Annotated[
        Path | None,
        option(options.TABLES, "FILE", "The slides to predict: case_id, slide_id, and any label."),
    ] = None,
    skip_missing: Annotated[
        bool, typer.Option("--skip-missing", help="Leave out slides that have no features.")
    ] = False,
    slides: Slides = None,
    no_heat_maps: NoHeatMaps = False,
    *,
    tables: options.Tables,
) -> None:
    """Predict new slides with a saved model."""
    _check_packages()
    from pathjudge.classifiers.slides import predict as operation
    from pathjudge.cli.display import Terminal

    request = operation.PredictOptions(
        model, features, out, labels, tables.parse(), slides, not no_heat_maps, skip_missing
    )
    with Terminal() as terminal:
        rows = operation.predict(request, terminal)
    for prediction, count in Counter(row["prediction"] for row in rows).most_common():
        print(printable(f"{prediction}: {plural(count, 'slide')}"))
    print(printable(f"Predictions: {out.resolve() / 'predictions.csv'}"))


def _check_packages() -> None:
    from pathjudge.classifiers.slides.files import lacks_packages

    if lacks_packages():
        raise InputError(
            "Slides need the extras local and slides: install pathjudge[local,slides]."
        )


def _settings(kind: type[T], **given: Any) -> T:
    from pydantic import ValidationError

    try:
        return kind(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        faults = [f"--{str(e['loc'][0]).replace('_', '-')}: {e['msg']}" for e in error.errors()]
        raise typer.BadParameter("; ".join(faults)) from None


def _encoder_option(pair: str) -> tuple[str, Any]:
    name, equals, value = pair.partition("=")
    if not equals:
        raise typer.BadParameter("--encoder-option reads NAME=VALUE.")
    return name.strip(), _literal(value.strip())


def _literal(text: str) -> Any:
    """JSON, or Python as model cards write it: False, 'token', (224, 224) or 2.66667*2."""
    with suppress(ValueError):
        return json.loads(text)
    with suppress(ValueError, SyntaxError, TypeError):
        return json.loads(json.dumps(ast.literal_eval(text)))
    with suppress(ValueError):
        return math.prod(map(float, text.split("*")))
    return text
