"""One service taken through every fault in turn, with a boat sent past after or during each."""

import json
import resource
import signal
import time
from contextlib import ExitStack, closing, contextmanager
from itertools import cycle

from hullsight.tracking.picture_check import FROZEN
from hullsight.watch.pace import OVERLOAD, PAUSED
from hullsight.watch.store.outages import KILLED, find_outages, find_uptime
from hullsight.watch.store.store import Store
from tests.support import rig
from tests.support.graphs import CLASSES
from tests.support.rig import until


class FaultTrial:
    def __init__(self, folder):
        self._folder, self._stack = folder, ExitStack()
        self._colours, self._sent = cycle(CLASSES), []
        self.unseen = []
        """The boats that were sent while it could not see: their colours and times."""

    def __enter__(self):
        with ExitStack() as stack:
            server, self.broker = (
                stack.enter_context(closing(start(self._folder)))
                for start in (rig.mediamtx, rig.mosquitto)
            )
            self.subscriber = stack.enter_context(closing(rig.Subscriber(self.broker)))
            self.camera = stack.enter_context(closing(rig.BoatCamera(server, "north")))
            # Nothing is ever published for the second camera.
            site = rig.write_site(
                self._folder,
                rig.camera_table(server, "north")
                + rig.camera_table(server, "dead")
                + f'[[mqtt]]\nurl = "mqtt://127.0.0.1:{self.broker.port}"\n'
                + '[[jsonl]]\npath = "events.jsonl"\n',
            )
            self.watch = stack.enter_context(closing(rig.Watch(site)))
            self.store = stack.enter_context(closing(Store(self._folder / "passages.db")))
            until(lambda: any(it.end_s > it.start_s for it in find_uptime(self.store, "north")))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        self._stack.close()

    def boat(self):
        self._launch()
        until(lambda: self._stored() == len(self._sent))

    def camera_down(self, seconds, size=(256, 160)):
        """Returns how long it was blind."""
        self.camera.close()
        down_s = time.time()
        time.sleep(seconds)
        self.camera.start(size)
        self._until_back(down_s)
        [outage] = find_outages(self.store, "north", down_s + 1)
        assert abs(outage.start_s - down_s) < 2
        assert seconds <= outage.end_s - outage.start_s < seconds + 20
        assert (
            f"north: camera back, blind for {outage.end_s - outage.start_s:.1f}" in self.watch.log
        )
        return outage.end_s - outage.start_s

    def change_resolution(self, width, height):
        """The stream restarts at once, which may be too quick to be an outage."""
        self.camera.close()
        self.camera.start((width, height))
        until(lambda: f"the resolution changed to {width}x{height}" in self.watch.log)

    def broker_down(self):
        self.broker.close()
        until(lambda: "the broker has gone" in self.watch.log)
        self.boat()
        self.broker.start()
        newest = rig.stored(self._folder)[0][-1]
        until(lambda: newest.id in {event["id"] for event in self.subscriber.events})

    def kill(self):
        """While the last boat is still in the picture."""
        self.watch.close(signal.SIGKILL)
        killed_s = time.time()
        until(lambda: self.subscriber.statuses[-1] == "offline")
        self.watch.start()
        self._until_back(killed_s)
        assert find_outages(self.store, "north", killed_s)[0].cause == KILLED
        assert KILLED in self.watch.log
        until(lambda: self.subscriber.statuses[-1] == "online")

    def disk_full(self):
        """The process may write to no file, by a limit on their size."""
        pid, limits = self.watch.process.pid, resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, limits[1]))
        time.sleep(self._launch() + 1.5 - time.time())
        until(lambda: "Events wait in memory" in self.watch.log)
        assert self._stored() == len(self._sent) - 1
        resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
        until(lambda: self._stored() == len(self._sent))

    def freeze(self, seconds):
        """Returns how long it was blind, as do `pause` and `overload`."""
        with self._blinded(FROZEN) as blind_s:
            self.camera.is_frozen = True
            self._hidden_boat(seconds)
            until(lambda: FROZEN in self.watch.log)
            self.camera.is_frozen = False
        return sum(blind_s)

    def pause(self, seconds):
        with self._blinded(PAUSED) as blind_s:
            self.watch.process.send_signal(signal.SIGSTOP)
            self._hidden_boat(seconds)
            self.watch.process.send_signal(signal.SIGCONT)
        return sum(blind_s)

    def overload(self, seconds):
        """The process gets a tenth of each 1.5 s, as from a machine that has far too much to do."""
        with self._blinded(OVERLOAD) as blind_s:
            for step in range(round(seconds / 1.5)):
                self.watch.process.send_signal(signal.SIGSTOP)
                self._hidden_boat(1.35) if step == 2 else time.sleep(1.35)
                self.watch.process.send_signal(signal.SIGCONT)
                time.sleep(0.15)
        return sum(blind_s)

    def stop_and_check(self):
        """Each boat is stored once, at its time, or lies in blind time. Each sink has every event.

        Returns how late each passage's time is.
        """
        assert self.watch.close(signal.SIGTERM) == 0
        passages, others = rig.stored(self._folder)
        for colour, time_s in self.unseen:
            near = [it for it in passages if it.label == colour and abs(it.time_s - time_s) < 3]
            assert len(near) <= 1
            assert near or find_outages(self.store, "north", time_s, time_s + 0.001)
            passages, others = [it for it in passages if it not in near], near + others
        assert [(it.label, it.direction) for it in passages] == [
            (c, "right") for c, _ in self._sent
        ]
        late_s = [it.time_s - sent[1] for it, sent in zip(passages, self._sent, strict=True)]
        assert all(-1 < each < 5 for each in late_s)  # A busy machine delays the publisher.
        assert all(self.store.photo(passage.id) for passage in passages)
        assert {it.kind for it in others if it.camera == "dead"} == {"camera lost"}
        assert [it.detail for it in others if it.camera == "north"][-1] == "the service was stopped"

        ids = sorted(event.id for event in passages + others)
        lines = (self._folder / "events.jsonl").read_text().splitlines()
        assert sorted(json.loads(line)["id"] for line in lines) == ids
        until(lambda: {event["id"] for event in self.subscriber.events} == set(ids))
        until(lambda: self.subscriber.statuses[-1] == "offline")
        files = [*self._folder.glob("passages.db*"), *self._folder.glob("passages.db-clips/*/*")]
        written = b"".join(path.read_bytes() for path in files if path.is_file())
        assert "s3cret" not in self.watch.log + "".join(lines) and b"s3cret" not in written
        return late_s

    def _stored(self):
        """Of the boats that were sent while it could see."""
        times_s = [it.time_s for it in rig.stored(self._folder)[0]]
        return sum(all(abs(time_s - at_s) >= 3 for _, at_s in self.unseen) for time_s in times_s)

    def _launch(self):
        colour = next(self._colours)
        self._sent.append((colour, self.camera.launch(colour)))
        return self._sent[-1][1]

    def _hidden_boat(self, seconds):
        colour = next(self._colours)
        time.sleep(0.5)
        self.unseen.append((colour, self.camera.launch(colour)))
        time.sleep(seconds - 0.5)

    @contextmanager
    def _blinded(self, cause):
        """Gives a list, which gets the lengths of the block's outages."""
        time.sleep(self.camera.CROSSING_S)  # For the last boat to leave.
        lengths_s, since_s = [], time.time()
        yield lengths_s
        self._until_back(time.time() - 1)
        outages = find_outages(self.store, "north", since_s)
        assert cause in [it.cause for it in outages], self.watch.log
        lengths_s += [(it.end_s or time.time()) - it.start_s for it in outages]

    def _until_back(self, since_s):
        def is_back():
            events = rig.stored(self._folder)[1]
            return any(it.kind == "camera back" and it.time_s > since_s for it in events)

        until(is_back)
