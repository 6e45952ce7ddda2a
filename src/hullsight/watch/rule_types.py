"""Refuses a rule for a type of vessel that its camera never gives, and finds those left idle."""

from collections.abc import Collection, Iterable, Mapping
from itertools import product

from hullsight.core.errors import InputError
from hullsight.inference.detector import Detector
from hullsight.watch.examples.namer import Namer
from hullsight.watch.site.rules import Rule, choice
from hullsight.watch.store.database import Database
from hullsight.watch.store.examples import find_examples


def possible_types(detector: Detector, store: Database) -> list[str]:
    """The model's classes that are wanted, and the types of the site's examples."""
    taught = sorted(it.label for it in find_examples(store))
    return list(dict.fromkeys([*_model_types(detector), *taught]))


def check_types(
    rules: Iterable[Rule],
    detectors: Mapping[str, Detector],
    store: Database,
    also: Collection[str] = (),
) -> None:
    """`detectors` are by camera. The types in `also` pass on any."""
    for rule in rules:
        for camera, name in product(rule.cameras, rule.types):
            types = possible_types(detectors[camera], store)
            if name.casefold() not in map(str.casefold, [*types, *also]):
                raise InputError(
                    f"The rule '{rule.name}' names the type '{name}', which camera '{camera}' "
                    f"never gives ({choice(types)}). Change the rule."
                )


def idle_types(
    rules: Iterable[Rule], detectors: Mapping[str, Detector], namer: Namer
) -> list[tuple[Rule, str]]:
    """Each rule's types that a model of its cameras lacks, and that have too few examples."""
    beyond_models = [
        (rule, name)
        for rule in rules
        for name in rule.types
        if any(
            name.casefold() not in map(str.casefold, _model_types(detector))
            for camera, detector in detectors.items()
            if camera in rule.cameras
        )
    ]
    taught = {name.casefold() for name in namer.ready_types()} if beyond_models else set()
    return [(rule, name) for rule, name in beyond_models if name.casefold() not in taught]


def _model_types(detector: Detector) -> list[str]:
    return [name for name in detector.card.classes if not detector.only or name in detector.only]
