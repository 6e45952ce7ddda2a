// One camera's moving picture, with its tracks and its state.

import { cameraPath, get } from "./api.js";
import { badge, el, empty, fill, muted } from "./dom.js";
import { clock, moment, mmsi, sentence } from "./format.js";
import { boxes } from "./overlay.js";
import { onState } from "./site.js";

const TONES = { running: "good", lagging: "notice", blind: "bad" };
const SIDES = [640, 960, 1280, 1920];

/** Gives the picture as `stage`, a `layer` on it to draw in, and a `status` line. */
export function cameraPicture(name, signal, onView = () => {}) {
  const image = el("img", { alt: `Camera ${name}` });
  const [tracks, layer, curtain] = [el(".layer"), el(".layer"), el(".curtain")];
  const stage = el(".stage.waiting", image, tracks, curtain, layer);
  const status = el("span.camera-status");
  let shownTime,
    isLoading = false;

  async function loadView() {
    const wanted = stage.clientWidth * devicePixelRatio;
    const side = SIDES.find((each) => each >= wanted) ?? SIDES.at(-1);
    const view = await get(cameraPath(name, "view"), { side }, signal);
    image.src = `data:image/jpeg;base64,${view.jpeg_base64}`;
    await image.decode();
    shownTime = view.time;
    stage.classList.remove("waiting");
    stage.style.setProperty("--aspect", view.width / view.height);
    fill(tracks, boxes(view.tracks, view, caption));
    onView(view);
  }

  function update(state) {
    const camera = state.cameras.find((each) => each.name === name);
    fill(status, stateBadge(camera), camera.frame_time && muted(clock(camera.frame_time)));
    fill(curtain, curtainText(camera));
    if (camera.frame_time && camera.frame_time !== shownTime && stage.isConnected && !isLoading) {
      isLoading = true;
      // The header tells of a lost connection, and the next poll tries again.
      loadView()
        .catch(() => {})
        .finally(() => (isLoading = false));
    }
  }

  onState(update, signal);
  return { stage, layer, status };
}

function caption(track) {
  const who = track.name ?? mmsi(track) ?? (track.ais_status === "no AIS match" && "no AIS");
  return track.visible && [`${track.label} ${track.id}`, who && el("em", ` · ${who}`)];
}

export function stateBadge({ state, lag_s }) {
  const text = state === "lagging" ? `Lagging ${lag_s.toFixed(1)} s` : sentence(state);
  return badge(text, TONES[state]);
}

function curtainText({ state, blind_since, cause, frame_time }) {
  const title = blind_since ? `Blind since ${moment(blind_since)}` : "Blind";
  if (state === "blind") return empty(title, cause && `${sentence(cause)}.`);
  return !frame_time && empty("Waiting for the first picture");
}
