"""Refuses a rule for a type of vessel that its camera never gives."""

from collections.abc import Collection, Iterable, Mapping
from itertools import product

from hullsight.core.errors import InputError
from hullsight.inference.detector import Detector
from hullsight.watch.site.rules import Rule, choice
from hullsight.watch.store.database import Database
from hullsight.watch.store.examples import find_examples


def possible_types(detector: Detector, store: Database) -> list[str]:
    """The model's classes that are wanted, and the types of the site's examples."""
    wanted = [name for name in detector.card.classes if not detector.only or name in detector.only]
    return list(dict.fromkeys([*wanted, *sorted(it.label for it in find_examples(store))]))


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
