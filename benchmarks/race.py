"""Timing several ways to do one job, in turns."""

import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path

Entrants = Mapping[str, Callable[[Path], object]]
WARM_UP_ITEMS = 4
HEADER = (
    "| Job | Items | Fastest peer | Its ms an item | Hullsight's | Speed-up | With OpenVINO | "
    "Speed-up |\n|---|--:|---|--:|--:|--:|--:|--:|"
)


@dataclass(frozen=True)
class Race:
    title: str
    make_input: Callable[[int], Path]
    items: int
    ours: Entrants
    theirs: Entrants

    def row(self, turns: int, scale: float, verbose: bool, cpu: bool) -> str:
        """Medians. Of the peers, only the first turn's fastest runs again."""
        items = max(round(self.items * scale), 1)
        times_ms: dict[str, list[float]] = defaultdict(list)
        clock = time.process_time if cpu else time.perf_counter

        def take_turn(entrants: Entrants) -> None:
            for name, run in entrants.items():
                run(small)  # Loads the model.
                start, cpu_start = clock(), time.process_time()
                run(large)
                times_ms[name].append((clock() - start) * 1000 / items)
                if verbose:
                    cpu_ms = (time.process_time() - cpu_start) * 1000 / items
                    print(f"{self.title}, {name}: {times_ms[name][-1]:.3f} ms, {cpu_ms:.3f} of CPU")

        with redirect_stdout(sys.stderr):
            small, large = self.make_input(min(WARM_UP_ITEMS, items)), self.make_input(items)
            take_turn({**self.ours, **self.theirs})
            peer = min(self.theirs, key=times_ms.__getitem__)
            for _ in range(turns - 1):
                take_turn({**self.ours, peer: self.theirs[peer]})
        ms = {name: statistics.median(each) for name, each in times_ms.items()}
        cells = [self.title, f"{items:,}", peer, _rounded(ms[peer])]
        for name in self.ours:
            cells += [_rounded(ms[name]), f"{ms[peer] / ms[name]:.2f}\u00d7"]
        return f"| {' | '.join(cells + [''] * (8 - len(cells)))} |"


def _rounded(ms: float) -> str:
    return f"{ms:,.0f}" if ms >= 100 else f"{ms:.3g}"
