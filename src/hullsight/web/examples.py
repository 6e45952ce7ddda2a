"""Serves the examples from which types are named, and forgets them."""

from collections import Counter
from dataclasses import dataclass

from fastapi import APIRouter, HTTPException, Response

from hullsight.watch.events.periods import iso_time
from hullsight.watch.examples.classifier import FEWEST_EXAMPLES
from hullsight.watch.examples.renaming import rename_earlier
from hullsight.watch.service import Service
from hullsight.watch.store.examples import Example, Source, example_view, forget_examples

_NO_EXAMPLE = "There is no such example."


@dataclass(frozen=True)
class ExampleJson:
    passage: str
    source: Source
    camera: str
    time: str


@dataclass(frozen=True)
class TypeJson:
    label: str
    missing: int
    """How many more examples it needs before it names other vessels."""
    examples: list[ExampleJson]
    """Newest first."""


@dataclass(frozen=True)
class Renamed:
    renamed: int


def example_routes(service: Service) -> APIRouter:
    routes, store = APIRouter(), service.store

    @routes.get("/examples")
    def types() -> list[TypeJson]:
        """Each type that has examples. Naming a passage makes one."""
        examples = service.namer.examples()
        labels = sorted({it.label for it in examples}, key=str.casefold)
        return [_type(label, [it for it in examples if it.label == label]) for label in labels]

    @routes.delete("/examples", status_code=204)
    def forget_type(label: str) -> None:
        """Forget all of a type's examples. Their passages keep their names."""
        if not forget_examples(store, "label", label):
            raise HTTPException(404, _NO_EXAMPLE)

    @routes.post("/examples/apply")
    def apply() -> Renamed:
        """Name the latest passages again, by the examples as they are now."""
        return Renamed(rename_earlier(store, service.namer))

    @routes.get("/examples/{passage}", response_class=Response)
    def view(passage: str) -> Response:
        """The JPEG that other vessels are compared with."""
        if not (jpeg := example_view(store, passage)):
            raise HTTPException(404, _NO_EXAMPLE)
        return Response(jpeg, media_type="image/jpeg")

    @routes.delete("/examples/{passage}", status_code=204)
    def forget(passage: str) -> None:
        """The passage keeps its name."""
        if not forget_examples(store, "passage", passage):
            raise HTTPException(404, _NO_EXAMPLE)

    return routes


def _type(label: str, examples: list[Example]) -> TypeJson:
    most = max(Counter(it.source for it in examples).values())
    listed = [ExampleJson(it.passage, it.source, it.camera, iso_time(it.time_s)) for it in examples]
    return TypeJson(label, max(FEWEST_EXAMPLES - most, 0), listed)
