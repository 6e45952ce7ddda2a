"""Has other cores decode and detect a recording's next frames, while its own thread tracks."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import groupby, islice
from weakref import WeakSet

from hullsight.media.coded_frames import AnyFrame, CodedFrame
from hullsight.media.playback import Gap
from hullsight.tracking.video import WholePass
from hullsight.watch.dozing import Moment

MAX_THREADS = 8
"""The tracking, which goes frame by frame, could not keep up with more."""
_LONGEST_RUN = 8


def read_ahead(
    items: Iterator[Moment | Gap],
    will_detect: Callable[[Moment], bool],
    whole_pass: Callable[[AnyFrame], WholePass | None],
    threads: int,
) -> Generator[Moment | Gap, None, None]:
    """The same items. Meanwhile glances are decoded, and what `will_detect` is being `prepared`.

    Each thread takes a run of frames that share a key frame, as those are decoded in turn anyway.
    A wrong guess costs time, and changes no result.
    """

    def prepare(moments: Sequence[Moment]) -> None:
        for moment in moments:
            assert moment.prepared
            try:
                moment.prepared.set_result(whole_pass(moment.frame))
            except Exception as error:
                moment.prepared.set_exception(error)

    def start(run: Sequence[Moment | Gap]) -> None:
        moments = [it for it in run if isinstance(it, Moment) and not it.prepared]
        if wanted := list(filter(will_detect, moments)):
            for moment in wanted:
                moment.prepared = Future()
            pool.submit(prepare, wanted)
        for moment in moments:
            if moment.is_glance and not moment.prepared and moment not in decoding:
                decoding.add(moment)
                pool.submit(moment.frame.decode)

    runs, decoding = _runs(items), WeakSet[Moment]()
    pool, window = ThreadPoolExecutor(threads), deque[list[Moment | Gap]]()
    try:
        while True:
            while len(window) < threads + 2 and (run := next(runs, None)):
                window.append(run)
            if not window:
                return
            for run in window:
                start(run)
            yield window[0].pop(0)
            if not window[0]:
                window.popleft()
    finally:
        pool.shutdown(cancel_futures=True)


def _runs(items: Iterator[Moment | Gap]) -> Iterator[list[Moment | Gap]]:
    for _, group in groupby(items, _group_of):
        while run := list(islice(group, _LONGEST_RUN)):
            yield run


def _group_of(item: Moment | Gap) -> object:
    frame = item.frame if isinstance(item, Moment) else None
    return frame.group if isinstance(frame, CodedFrame) else item
