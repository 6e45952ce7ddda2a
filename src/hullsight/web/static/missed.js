// Adding a passage that the model missed: from any video, or by its time.

import { get, send } from "./api.js";
import { ARROWS } from "./directions.js";
import { button, el, faultText, field, fill, option, showDialog, toast } from "./dom.js";
import { iso } from "./filter-form.js";
import { moment, siteTime } from "./format.js";
import { clipPlayer } from "./player.js";
import { site } from "./site.js";

const AROUND_S = 30;
let lists = 0;

/** A field for a vessel's type, which suggests those in use. */
export function typeField(label, value) {
  const types = el("datalist", { id: `types-${++lists}` });
  const input = el("input", { value, required: true, maxLength: 80 });
  input.onfocus = () => input.select();
  input.setAttribute("list", types.id);
  get("choices").then((choices) => {
    const known = new Set([...site.about.classes, ...choices.label]);
    fill(types, [...known].map((name) => option(name)));
  });
  return { node: [field(label, input), types], input };
}

/** `lines` has each line's directions. `where()` gives the camera, the time and maybe the clip. */
export function missedForm(lines, where, onAdded) {
  const line = el("select", Object.keys(lines).map((name) => option(name)));
  const direction = el("select");
  const arrowed = ([name, way]) => option(name, `${name} ${ARROWS[way]}`);
  line.onchange = () => fill(direction, Object.entries(lines[line.value]).map(arrowed));
  line.onchange();
  const [type, fault] = [typeField("Type", "vessel"), faultText()];
  let isBusy = false;

  async function onsubmit(event) {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    try {
      const chosen = { line: line.value, direction: direction.value, label: type.input.value };
      const added = await (await send("POST", "passages", { ...where(), ...chosen })).json();
      fill(fault);
      onAdded(added);
    } catch (error) {
      fill(fault, error.message);
    } finally {
      isBusy = false;
    }
  }

  const fields = [line.length > 1 && field("Line", line), field("Direction", direction), type.node];
  return el("form.inline.changes", { onsubmit }, fields, el("button", "Add missed passage"), fault);
}

/** The time on show in a player, with the clip that it plays, if that is a kept one. */
export function playerPlace(camera, player, path) {
  if (player.now() === null) throw new Error("Wait for the video.");
  return { camera, time: iso(player.now() * 1000), clip: path.match(/^clips\/(.*)/)?.[1] };
}

/** Add one at any time, which is typed or found in the video. It may start from a `passage`. */
async function showMissed(onAdded, passage) {
  const cameras = await get("checks/cameras");
  const names = Object.keys(cameras).filter((name) => Object.keys(cameras[name].lines).length);
  if (!names.length) return toast("No camera has a line yet. Draw one under Live.");
  const camera = el("select", names.map((name) => option(name)));
  const time = el("input", { type: "datetime-local", step: 1 });
  const [video, form] = [el("div"), el("div")];
  let player, path;

  function play(wanted, seconds) {
    path = wanted;
    const fallback = el("p.hint", "The passage is added at the time above.");
    const ontime = (now) => time.matches(":focus") || (time.value = siteTime(now * 1000));
    player = clipPlayer(path, { autoplay: false, fallback, ontime });
    if (seconds) player.seek(seconds);
    fill(video, player.node);
  }

  async function showTime() {
    player = null;
    fill(video);
    if (!time.value) return;
    const { time_s: at } = await get("checks/time", { local: time.value });
    play(`footage/${encodeURIComponent(camera.value)}/${at - AROUND_S}/${at + AROUND_S}`, at);
  }

  function where() {
    if (player?.video.readyState) return playerPlace(camera.value, player, path);
    if (!time.value) throw new Error("Give the date and the time.");
    return { camera: camera.value, time: time.value };
  }

  function added(saved) {
    dialog.close();
    toast(`A passage is added at ${moment(saved.time)}.`);
    onAdded();
  }

  const showForm = () => fill(form, missedForm(cameras[camera.value].lines, where, added));
  camera.onchange = () => showForm() && showTime();
  time.onchange = showTime;
  if (names.includes(passage?.camera)) {
    camera.value = passage.camera;
    time.value = siteTime(passage.time);
    play(`clips/${passage.id}`);
  }
  showForm();
  const place = [field("Camera", camera), field(`Time (${site.about.time_zone})`, time)];
  const hint = el("p.hint", "Where there is video, stop it when the hull's middle is on the line.");
  const content = el(".adding", el(".inline.place", place), hint, video, form);
  const dialog = showDialog("Add a missed passage", content);
  dialog.classList.add("medium");
}

export const missedButton = (onAdded, passage) =>
  button("Add a missed passage", () => showMissed(onAdded, passage), "changes");
