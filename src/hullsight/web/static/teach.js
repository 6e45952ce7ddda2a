// The Teach view: the frames that are worth labelling, and the one that is open.

import { get } from "./api.js";
import { badge, button, cardHead, el, empty, field, fill, listen, muted } from "./dom.js";
import { option, refill, toast } from "./dom.js";
import { examplesPanel } from "./examples.js";
import { exportButton } from "./export.js";
import { moment, sentence } from "./format.js";
import { Labeller, pictureOf, STATUSES } from "./labeller.js";
import { site } from "./site.js";
import { trainPanel } from "./train.js";

const REFRESH_MS = 5000;
const SHOWN = {
  open: ["To label", ["draft", "offered"]],
  complete: ["Complete", ["complete"]],
  discarded: ["Discarded", ["discarded"]],
};
const megabytes = (bytes) => `${(bytes / 1e6).toFixed(bytes < 1e7 ? 1 : 0)} MB`;

export async function teachView(signal) {
  const asked = new URLSearchParams(location.hash.split("?")[1]);
  const [editor, strip, disk] = [el(".split.labeller"), el("ul.frames"), el("p.hint.disk")];
  const shown = el("select", Object.keys(SHOWN).map((value) => option(value)));
  const camera = el("select", option("", "All"));
  const items = new Map();
  let listing, labeller, closing;
  /** By id, in the order in which they came, which a refresh must not shuffle. */
  const frames = new Map();

  const isShown = (frame) =>
    SHOWN[shown.value][1].includes(frame.status) && [frame.camera, ""].includes(camera.value);

  async function refresh() {
    listing = await get("teach/frames", {}, signal);
    const ids = new Set([labeller?.frame.id, ...listing.frames.map((frame) => frame.id)]);
    for (const id of frames.keys()) if (!ids.has(id)) frames.delete(id);
    for (const frame of listing.frames) {
      const known = frames.get(frame.id);
      const isNewer = !known || (frame.revision > known.revision && known !== labeller?.frame);
      if (isNewer) frames.set(frame.id, frame);
    }
    const names = [...site.state.cameras.map((it) => it.name), ...listing.frames.map((it) => it.camera)];
    for (const name of new Set(names))
      if (![...camera.options].some((it) => it.value === name)) camera.append(option(name));
    fill(disk, diskUse(listing));
  }

  function item(frame) {
    const { id, status, revision } = frame;
    if (items.get(id)?.revision !== revision) {
      const face = [
        el("img", { src: `${pictureOf(frame)}?small=true`, alt: "", loading: "lazy" }),
        el("b", sentence(frame.reason)),
        muted(`${frame.camera}, ${moment(frame.time)}`),
        status !== "offered" && badge(...STATUSES[status]),
      ];
      const choose = () => open(frames.get(id), { scrolls: true });
      items.set(id, Object.assign(el("li", button(face, choose, "bare")), { revision }));
    }
    items.get(id).firstChild.ariaCurrent = id === labeller?.frame.id ? "true" : null;
    return items.get(id);
  }

  function showList() {
    const all = [...frames.values()];
    for (const choice of shown.options) {
      const [name, statuses] = SHOWN[choice.value];
      const own = all.filter((frame) => [frame.camera, ""].includes(camera.value));
      const text = `${name} (${own.filter((frame) => statuses.includes(frame.status)).length})`;
      if (choice.text !== text) choice.text = text;
    }
    refill(strip, all.filter(isShown).map(item));
  }

  async function open(frame, { scrolls = false } = {}) {
    await labeller?.labels.save();
    if (signal.aborted || !mayLeave()) return;
    closing?.abort();
    closing = new AbortController();
    const hooks = { onChange: showList, go, signal: AbortSignal.any([signal, closing.signal]) };
    const known = [...frames.values()].flatMap((each) => each.boxes.map((box) => box.label));
    const hadFocus = editor.contains(document.activeElement);
    labeller = frame && new Labeller(frame, [...new Set([...listing.types, ...known])], hooks);
    editor.replaceChildren(...(labeller?.nodes ?? [nothingToShow(shown.value, listing)]));
    if (hadFocus || scrolls) (labeller?.board.node ?? shown).focus({ preventScroll: true });
    if (scrolls) editor.scrollIntoView({ block: "nearest" });
    const address = { show: shown.value, camera: camera.value, frame: frame?.id ?? "" };
    history.replaceState(null, "", `#/teach?${new URLSearchParams(address)}`);
    showList();
  }

  /** Open the next or previous frame of the list. If `isDone`, this one closes even if there is none. */
  function go(step, { isDone = false } = {}) {
    const all = step > 0 ? [...frames.values()] : [...frames.values()].reverse();
    const place = all.indexOf(labeller.frame);
    const next = [...all.slice(place + 1), ...all.slice(0, place)].find(isShown);
    return next || isDone ? open(next) : toast("There is no other frame in this list.");
  }

  /** Asks only if a save has failed. One that is under way goes on without the view. */
  function mayLeave() {
    labeller?.handIn();
    const question = "Your changes to this frame could not be saved. Leave it, and lose them?";
    return !labeller?.labels.fault || confirm(question);
  }

  const openFirst = () => open([...frames.values()].find(isShown));
  shown.onchange = camera.onchange = openFirst;

  function keydown(event) {
    const isTyping = event.target.matches("input:not([type=checkbox]), select, textarea");
    if (isTyping || event.defaultPrevented || event.altKey || event.target.closest("dialog, #teach-panels")) return;
    if (labeller?.press(event)) event.preventDefault();
  }

  function beforeunload(event) {
    labeller?.handIn();
    if (labeller && !labeller.labels.isSaved) event.preventDefault();
  }

  const beforeview = (event) => mayLeave() || event.preventDefault();
  listen({ keydown, beforeunload, beforeview }, signal);
  signal.addEventListener("abort", async () => {
    clearInterval(timer);
    const labels = labeller?.labels;
    if (labels && !labels.fault && !(await labels.save()))
      toast(`Your last change to the frame was not saved. ${labels.fault.message}`);
  });
  const timer = setInterval(async () => {
    if (document.hidden || site.fault) return;
    await refresh().catch(() => {}); // The header tells of lost contact, and the next try mends it.
    if (!labeller && [...frames.values()].some(isShown)) await openFirst();
    showList();
  }, REFRESH_MS);

  await refresh();
  shown.value = Object.hasOwn(SHOWN, asked.get("show")) ? asked.get("show") : "open";
  camera.value = asked.get("camera") ?? "";
  if (camera.selectedIndex < 0) camera.value = "";
  await (frames.has(asked.get("frame")) ? open(frames.get(asked.get("frame"))) : openFirst());
  const list = el(
    "section.card.frame-list",
    cardHead("Frames", field("Show", shown), field("Camera", camera), exportButton()),
    strip,
    disk,
  );
  const panels = await Promise.all([trainPanel(signal), examplesPanel()]);
  return [editor, list, el("div", { id: "teach-panels" }, panels)];
}

function diskUse({ used_bytes: used, labelled_bytes: labelled, max_bytes: most }) {
  if (!most) return "No frames are gathered, as keep_frames_mb is 0 in the site file.";
  const isFull = labelled > 0.95 * most;
  const advice = " Labelled frames fill it: discard some, or raise keep_frames_mb in the site file.";
  return `Frames take ${megabytes(used)} of ${megabytes(most)}.${isFull ? advice : ""}`;
}

function nothingToShow(shown, { frames }) {
  const note =
    shown === "open"
      ? empty(
          frames.length ? "No frame is waiting" : "No frames yet",
          "Frames that are worth labelling are gathered while the cameras are watched.",
        )
      : empty(`No frame is ${shown}`);
  return el(".card.whole", note);
}
