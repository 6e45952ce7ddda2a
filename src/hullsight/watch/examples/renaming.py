"""Names passages that are already in the log, by the examples as they are now."""

from dataclasses import replace

from hullsight.media.crops import vessel_view
from hullsight.media.images import read_image
from hullsight.watch.events.event import Event, Record
from hullsight.watch.examples.namer import Namer
from hullsight.watch.store.query import EventQuery
from hullsight.watch.store.search import find_passages
from hullsight.watch.store.store import Store

LATEST = 500


def rename_earlier(store: Store, namer: Namer) -> int:
    """Revise the latest passages that no person has named, and say how many changed."""
    types, examples = namer.types(), {it.passage for it in namer.examples() if it.source != "ais"}
    revisions: list[Event] = []
    names: dict[str | None, str | None] = {}
    for passage in find_passages(store, EventQuery(), LATEST):
        if passage.id in examples or passage.label != passage.detected_label or not passage.box:
            continue
        own = passage.model_label or passage.label
        if types and passage.track not in names:  # A vessel on two lines gets one name.
            if not (still := store.whole_frame(passage.id)):
                continue
            embedding = namer.embedder(vessel_view(read_image(still.jpeg), passage.box))
            names[passage.track] = types.name(embedding, own, passage.identity.ais_type)
        if (name := names.get(passage.track) or own) != passage.label:
            model_label = None if name == own else own
            revised = replace(passage, label=name, detected_label=name, model_label=model_label)
            revisions.append(revised.as_revision())
    store.add(map(Record, revisions))
    return len(revisions)
