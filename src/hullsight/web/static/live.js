// Every camera at once, beside the latest passages.

import { cameraPath, get, latestOnly } from "./api.js";
import { cameraPicture } from "./camera.js";
import { cardHead, el, empty, fill, muted, toast } from "./dom.js";
import { clock, day, identity, measure, moment, photo, vesselType } from "./format.js";
import { drawShapes, toShapes } from "./overlay.js";
import { showPassage } from "./passage.js";
import { onPassages, onState, site } from "./site.js";

export function liveView(signal) {
  const cards = site.state.cameras.map(({ name }) => cameraCard(name, signal));
  const add = el("a.changes", { href: "#/cameras" }, "Add the first one");
  if (!cards.length) cards.push(el("section.card", empty("No cameras yet", add)));
  return el(".split", el(".cameras", cards), latestPassages(signal));
}

function cameraCard(name, signal) {
  const tracks = el("ul.tracks");
  let visible, cameraState;
  const { stage, layer, status } = cameraPicture(name, signal, (view) => {
    visible = view.tracks.filter((track) => track.visible);
    listTracks();
  });

  function listTracks() {
    const none = cameraState === "finished" ? "The recordings have ended" : "No vessels in sight";
    if (cameraState === "blind") fill(tracks, el("li.muted", "Vessels may pass unseen"));
    else if (visible?.length) fill(tracks, visible.map(trackItem));
    else fill(tracks, visible && el("li.muted", none));
  }

  const warning = el(".warning");
  let version;
  onState(async (state) => {
    const camera = state.cameras.find((each) => each.name === name);
    const { setup_version, view_moved } = camera;
    if (cameraState !== camera.state) {
      cameraState = camera.state;
      listTracks();
    }
    if (setup_version + view_moved === version) return;
    version = setup_version + view_moved;
    const setup = await get(cameraPath(name, "setup"), {}, signal).catch(() => null);
    if (!setup) return (version = null); // The next poll tries again.
    fill(layer, drawShapes(toShapes(setup)));
    fill(
      warning,
      !setup.lines.length && "This camera has no line yet, so it counts nothing. ",
      view_moved &&
        `The view moved on ${moment(view_moved)}. Turn it back, or check its shapes under Draw and save.`,
    );
  }, signal);
  const edit = el("a.button.changes", { href: `#/live/${encodeURIComponent(name)}` }, "Draw");
  edit.title = "Lines, zones, masks and calibration";
  return el("section.card", cardHead(name, status, edit), stage, tracks, warning);
}

function trackItem(track) {
  const speed = track.speed_kn !== null && muted(measure(track.speed_kn, null, "kn", 1));
  return el("li", el("span", `${track.label} ${track.id}`), identity(track), speed);
}

function latestPassages(signal) {
  const list = el(".latest");
  const advice = el("span.changes", "Choose Draw on a camera to add one.");
  const hint = ["A vessel is counted when it crosses a line. ", advice];
  async function show(superseded) {
    const { passages } = await get("passages", { limit: 8 }, superseded);
    fill(list, passages.length ? passages.map(item) : empty("No passages yet", hint));
  }
  const load = latestOnly(show, (error) => toast(error.message));
  const item = (passage) =>
    el(
      "button.passage",
      { onclick: () => showPassage(passage, load) },
      photo(passage),
      el(
        "span.lines",
        el("span", vesselType(passage), muted(` · ${passage.direction}`)),
        muted(`${day(passage.time)}, ${clock(passage.time)} · ${passage.camera}`),
        identity(passage),
      ),
    );
  onPassages(load, signal);
  const all = el("a", { href: "#/passages" }, "See all");
  return el("aside.card", cardHead("Latest passages", all), list);
}
