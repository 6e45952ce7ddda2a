"""A study's TOML file: which variants to compare, and how to train them."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from hullsight.core.errors import InputError, describe_faults
from hullsight.core.text import decode_text
from hullsight.inference.model_files import NO_INIT, model_path
from hullsight.training.recipe import Recipe, named_recipe

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("builtin").glob("*.toml"))}
MAX_BYTES = 1_000_000


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "", path.expanduser())


def _starting_weights(path: Path, info: ValidationInfo) -> Path:
    return path if str(path) == NO_INIT else model_path(path, Path(info.context or ""))


File = Annotated[Path, AfterValidator(_beside_the_file)]
_ONE_OR_MORE = BeforeValidator(lambda given: [given] if isinstance(given, str) else given)


class _Table(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True
    )


class Variant(_Table):
    """A row: a model to train, or another detector's predictions."""

    name: str = Field(min_length=1)
    model: str | None = None
    switches: dict[str, object] = {}
    recipe: str | None = None
    training: dict[str, object] = {}
    init: Annotated[Path, AfterValidator(_starting_weights)] | None = None
    predictions: Annotated[tuple[File, ...], _ONE_OR_MORE] = ()
    """A COCO results file for each of the detector's runs."""
    ids: File | None = None
    """The COCO labels whose ids the predictions use, if the study's data is in another form."""
    data: str | None = None
    """The name of the one data set that this row belongs to."""
    parameters: int | None = Field(default=None, gt=0)
    gflops: float | None = Field(default=None, gt=0)
    latency_ms: float | None = Field(default=None, gt=0)
    published: tuple[float, float] | None = None
    """A paper's mAP50 and mAP50-95 in percent, to show beside ours."""

    @model_validator(mode="after")
    def _of_one_kind(self) -> Self:
        if bool(self.model) == bool(self.predictions):
            raise ValueError(f"Give '{self.name}' either a model or predictions")
        for_model = {"switches", "recipe", "training", "init"}
        for_predictions = {"ids", "parameters", "gflops", "latency_ms"}
        if stray := self.model_fields_set & (for_predictions if self.model else for_model):
            kind = "a model" if self.model else "predictions"
            raise ValueError(f"'{self.name}' has {kind}, and so no use for {min(stray)}")
        return self


class Plan(_Table):
    title: str = ""
    seeds: tuple[int, ...] = Field((0,), min_length=1, max_length=100)
    recipe: str = "default"
    training: dict[str, object] = {}
    weather: bool = False
    """Also score each model under the simulated effects."""
    published_on: str = ""
    """The data and budget behind the variants' `published` figures."""
    variants: tuple[Variant, ...] = Field(alias="variant", min_length=1, max_length=100)
    """The first is the baseline."""

    @model_validator(mode="after")
    def _without_repeats(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("Give each seed once")
        if "seed" in self.training or any("seed" in each.training for each in self.variants):
            raise ValueError("Give seeds = [...] at the top, not seed under training")
        return self

    def recipe_of(self, variant: Variant, overrides: Mapping[str, object]) -> Recipe:
        """Combine the settings. `overrides` beat the file's, but not the variant's own."""
        shared = named_recipe(variant.recipe or self.recipe).changed(self.training)
        return shared.changed(overrides).changed(variant.training)

    def variants_on(self, data: str, every: Sequence[str]) -> list[Variant]:
        """The rows for the data set named `data`, which is one of `every`."""
        for variant in self.variants:
            is_unplaced = variant.predictions and len(every) > 1
            if variant.data not in every and (variant.data or is_unplaced):
                raise InputError(
                    f"'{variant.name}' belongs to no data set of this study. Set its `data` to "
                    f"one of: {', '.join(every)}."
                )
        variants = [variant for variant in self.variants if variant.data in (None, data)]
        names = [variant.name for variant in variants]
        if not names or len(set(names)) < len(names):
            raise InputError(
                f"The rows for {data} are {names}. Give one or more, each its own name."
            )
        return variants


def find_plan(study: Path | str) -> Path:
    path = BUILT_IN.get(str(study), Path(study).expanduser())
    if not path.is_file():
        raise InputError(
            f"There is no study '{study}'. Give a TOML file, or one of: {', '.join(BUILT_IN)}."
        )
    return path


def read_plan(path: Path, encoding: str | None = None) -> Plan:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"{path} is over 1 MB, and so is no study. Give the study before the data."
        )
    try:
        document = tomllib.loads(decode_text(path.read_bytes(), path, encoding))
        return Plan.model_validate(document, context=path.parent)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct it.") from None
    except ValidationError as error:
        fault = describe_faults(error, Plan)
        raise InputError(f"{path}: {fault}. docs/studies.md lists the keys.") from None
