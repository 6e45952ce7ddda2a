"""How well five examples of a type name other days' vessels, over many draws of the examples.

    python -m benchmarks.examples.score
    python -m benchmarks.examples.score --embedder untuned.onnx

As in the service, an example is one picture, from the middle of the view, and a vessel that is
named has all its views. A vessel that keeps the model's type counts as named wrongly.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cyclopts
import numpy as np

from benchmarks.examples.passages import Passage, all_passages
from hullsight.core.arrays import Floats, Ints
from hullsight.media.images import read_image, to_jpeg
from hullsight.watch.counting.track_names import Looks
from hullsight.watch.examples.classifier import Classifier
from hullsight.watch.examples.embedder import EMBEDDER, Embedder

SCORED_DAYS = {"town": ("0105", "1012"), "river": ("0820", "0821", "0822"), "web": ("a", "b")}
STRANGERS = ("sailboats", "kayaks", "destroyers", "submarines")
EXAMPLES = 5


@dataclass(frozen=True)
class Table:
    """A row for each passage."""

    scenes: np.ndarray
    days: np.ndarray
    labels: np.ndarray
    model_labels: np.ndarray
    stills: Floats
    tracks: Floats


def embedded(passage: Passage, embedder: Embedder) -> tuple[Floats, Floats]:
    """As an example, and as a vessel that is to be named."""
    still = min(passage.views, key=lambda view: view.off_centre)
    example, looks = embedder(read_image(to_jpeg(still.pixels))), Looks()
    for view in passage.views:
        if looks.wants(view.merit, view.time_s):
            looks.add(view.merit, view.time_s, embedder(view.pixels))
    return example, looks.embedding


def load_table(embedder: Path) -> Table:
    passages, network = all_passages(), Embedder(embedder)
    rows = [(it.scene, it.day, it.label, it.model_label, *embedded(it, network)) for it in passages]
    return Table(*map(np.array, zip(*rows, strict=True)))


def examples_of(table: Table, label: str, scene: str, day: str, rng: np.random.Generator) -> Ints:
    """From the scene's other days, and from another scene only if those have too few."""
    pool = rng.permutation(np.flatnonzero((table.labels == label) & (table.days != day)))
    return pool[np.argsort(table.scenes[pool] != scene, kind="stable")][:EXAMPLES]


def classifier_of(
    table: Table, taught: list[str], scene: str, day: str, rng: np.random.Generator
) -> Classifier:
    chosen = np.concatenate([examples_of(table, it, scene, day, rng) for it in taught])
    labels, model_labels = table.labels[chosen].tolist(), table.model_labels[chosen].tolist()
    return Classifier(list(table.stills[chosen]), labels, model_labels)


def trial(
    table: Table, scene: str, taught: list[str], rng: np.random.Generator
) -> Iterator[tuple[str, str | None]]:
    """Each scored passage's true type, and the name that it gets."""
    for day in SCORED_DAYS[scene]:
        classifier = classifier_of(table, taught, scene, day, rng)
        for row in np.flatnonzero(table.days == day):
            yield table.labels[row], classifier.name(table.tracks[row], table.model_labels[row])


def spread(shares: list[float]) -> str:
    return f"{100 * np.mean(shares):.0f} ± {100 * np.std(shares):.0f}"


def report(table: Table, scene: str, draws: int) -> None:
    rng, labels = np.random.default_rng(0), table.labels[np.isin(table.days, SCORED_DAYS[scene])]
    types = sorted(set(labels.tolist()))

    def trials(taught: list[str]) -> list[np.ndarray]:
        return [np.array(list(trial(table, scene, taught, rng)), object).T for _ in range(draws)]

    def share(results: list[np.ndarray], rows_of: list[str], name: str | None = None) -> str:
        """Of the passages of these types: named rightly, or else named `name`."""
        picked = [
            (true[m], given[m]) for true, given in results if (m := np.isin(true, rows_of)).any()
        ]
        return spread([np.mean(given == (name or true)) for true, given in picked])

    everything = trials(types)
    print(f"\n{scene}: {len(labels)} passages, {share(everything, types)}% right")
    print("| Type | Passages | Right, all taught | Right, taught alone | Others renamed |")
    for label in types:
        alone, others = trials([label]), [it for it in types if it != label]
        cells = share(everything, [label]), share(alone, [label]), share(alone, others, label)
        print(f"| {label} | {np.sum(labels == label)} | {' | '.join(cells)} |")
    if scene != "web":
        rows = np.isin(table.labels, STRANGERS)
        strangers = list(zip(table.tracks[rows], table.model_labels[rows], strict=True))
        classifiers = [classifier_of(table, types, scene, "", rng) for _ in range(draws)]
        renamed = [np.mean([bool(it.name(*each)) for each in strangers]) for it in classifiers]
        print(f"All taught: {spread(renamed)}% of {', '.join(STRANGERS)} renamed")
    for count in (1, 3, 5):
        right, renamed = [], []
        for _ in range(draws):
            taught = rng.choice(types, count, replace=False).tolist()
            named = list(trial(table, scene, taught, rng))
            right += [true == given for true, given in named if true in taught]
            renamed += [given is not None for true, given in named if true not in taught]
        print(
            f"{count} taught: {np.mean(right):.0%} right, {np.mean(renamed):.0%} of others renamed"
        )


def main(embedder: Path = EMBEDDER, draws: int = 100) -> None:
    table = load_table(embedder)
    for scene in SCORED_DAYS:
        report(table, scene, draws)


if __name__ == "__main__":
    cyclopts.run(main)
