// What all views know of the service, kept fresh.

import { get } from "./api.js";

const POLL_MS = 250;
const LOST_POLL_MS = 2000;
const PATIENCE_MS = 10_000;
const updates = new EventTarget();

/** `about` is GET /about and `state` is GET /cameras. `fault` says why that is out of date. */
export const site = { about: null, state: null, fault: null };

/** Call `listener` now and after each poll, until `signal` aborts. */
export function onState(listener, signal) {
  updates.addEventListener("state", () => listener(site.state), { signal });
  listener(site.state);
}

/** Call `listener` now, after each new passage, and once a minute for the rest. */
export function onPassages(listener, signal) {
  let seen;
  onState((state) => {
    const now = `${state.passages} ${Math.floor(Date.now() / 60_000)}`;
    // The store is written a moment after the count goes up.
    if (now !== seen) setTimeout(() => signal.aborted || listener(), seen ? 700 : 0);
    seen = now;
  }, signal);
}

const cameraNames = () => JSON.stringify(site.state.cameras.map((camera) => camera.name));

export async function poll() {
  const known = cameraNames();
  try {
    if (!document.hidden) site.state = await get("cameras", {}, AbortSignal.timeout(PATIENCE_MS));
    if (cameraNames() !== known) return location.reload(); // One was added or removed.
    site.fault = null;
  } catch (error) {
    site.fault = error.message;
  }
  updates.dispatchEvent(new Event("state"));
  setTimeout(poll, site.fault ? LOST_POLL_MS : POLL_MS);
}
