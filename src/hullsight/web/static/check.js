// Checking a random sample of a camera's video against what was counted in it.

import { accuracyCard } from "./accuracy.js";
import { get, latestOnly, send } from "./api.js";
import { badge, button, cardHead, el, empty, faultText, field, fill, muted } from "./dom.js";
import { option, refill, toast } from "./dom.js";
import { filterForm, menu } from "./filter-form.js";
import { clock, date, isAdded, photo, sentence } from "./format.js";
import { missedForm, playerPlace, typeField } from "./missed.js";
import { clipPlayer } from "./player.js";

const FLASH_S = 3;
const VERDICTS = ["not a vessel", "counted wrongly"];
const seconds = (passage) => Date.parse(passage.time) / 1000;
let speed = 4;

export async function checkView(signal) {
  const names = Object.keys(await get("checks/cameras", {}, signal));
  if (!names.length) return empty("No cameras yet", "There is nothing to check.");
  const [work, rates] = [el("div"), el("section.card")];

  async function show(superseded) {
    const camera = form.elements.camera.value;
    const [cameras, rows] = await Promise.all([
      get("checks/cameras", {}, superseded),
      get("accuracy", { camera }, superseded),
    ]);
    fill(rates, accuracyCard(rows, cameras[camera]));
    fill(work, stretchView(await get("checks/next", { camera }, superseded), load));
  }

  const load = latestOnly(show, (error) =>
    fill(work, el("section.card", empty("Nothing to check now", error.message))),
  );
  const form = filterForm(load, field("Camera", menu("camera", names)));
  form.hidden = names.length < 2;
  await load();
  return [form, work, rates];
}

/** Verdicts are saved as they are given. The stretch counts once all of it has been seen. */
function stretchView(stretch, onDone) {
  const { camera, start_s, end_s, model, settings } = stretch;
  const isInside = (time) => start_s <= time && time < end_s;
  const [list, flash, fault] = [el("ul.judged"), el("p.flash"), faultText()];
  const light = el("select", option("day", "Day"), option("night", "Night"));
  light.value = stretch.light;
  const passages = [];
  let isSeen = false;

  function ontime(time) {
    isSeen ||= time >= end_s - 0.5;
    const near = passages.filter((it) => Math.abs(seconds(it) - time) < FLASH_S);
    for (const { id, row } of passages)
      row.classList.toggle("now", near.some((it) => it.id === id));
    const counts = near.filter((it) => !it.false_alarm).map(crossing);
    const margin = !isInside(time) && (time < start_s ? "Before the stretch" : "After the stretch");
    const text = [margin, ...counts].filter(Boolean).join(" · ");
    refill(flash, text ? [text] : []);
  }

  const crossing = (it) => `${isAdded(it) ? "Added" : "Counted"}: ${it.label}, ${it.direction}`;
  const player = clipPlayer(stretch.video, { speed, ontime, onended: () => (isSeen = true) });
  player.video.addEventListener("ratechange", () => (speed = player.video.playbackRate));
  player.node.querySelector(".stage").append(flash);

  function enter(passage) {
    const isOwn = isInside(seconds(passage));
    passage.isJudged = !isOwn || passage.false_alarm || isAdded(passage);
    passage.row = passageRow(passage, isOwn, player, fault);
    passages.push(passage);
    fill(list, passages.toSorted((a, b) => seconds(a) - seconds(b)).map((it) => it.row));
  }

  async function finish(chosen) {
    try {
      await send("POST", "checks", { camera, start_s, end_s, model, settings, light: chosen });
    } catch (error) {
      if (error.status !== 409) return fill(fault, error.message);
      toast(error.message);
    }
    onDone();
  }

  function save() {
    if (!isSeen) return fill(fault, "Watch it to the end first, or misses would not be found.");
    const waiting = passages.find((it) => !it.isJudged);
    if (!waiting) return finish(light.value);
    fill(fault, `Judge each passage first. That of ${clock(waiting.time)} has no verdict.`);
    list.scrollTop = waiting.row.offsetTop;
  }

  // A passage that a recount has found by itself is in the list once, as the model's.
  stretch.passages.filter((it) => it.verdict !== "replaced").forEach(enter);
  const adding = missedForm(stretch.lines, () => playerPlace(camera, player, stretch.video), enter);
  const times = `${date(start_s * 1000)}, ${clock(start_s * 1000)} to ${clock(end_s * 1000)}`;
  const hint = "Was one missed? Stop the video when the middle of its hull is on the line.";
  const skip = button("Cannot tell", () => finish(null));
  skip.title = "Skip a stretch that nobody could count. The rates say how many were skipped.";
  const ending = [fault, field("Light", light), skip, button("Save and next", save, "primary")];
  return el(
    ".split.checking",
    el("section.card", cardHead(times, muted("Chosen at random")), player.node),
    el(
      "section.card",
      cardHead("What was counted"),
      list,
      el("p.hint.none", "Nothing was counted in this stretch."),
      el(".adding.changes", el("p.hint", hint), adding),
      el(".card-foot.changes", ending),
    ),
  );
}

function passageRow(passage, isOwn, player, fault) {
  const choices = el(".choices", { role: "group" });
  const type = typeField("Type", passage.label);
  const goTo = () => player.seek(seconds(passage) - FLASH_S);

  async function change(values) {
    try {
      Object.assign(passage, await (await send("PATCH", `passages/${passage.id}`, values)).json());
      passage.isJudged ||= !values.label;
      type.input.value = passage.label;
      fill(fault);
      draw();
    } catch (error) {
      fill(fault, error.message);
    }
  }

  function choice(text, values, isChosen) {
    const ariaPressed = String(passage.isJudged && isChosen);
    return Object.assign(button(text, () => change(values)), { ariaPressed });
  }

  function draw() {
    const verdict = passage.false_alarm && (passage.verdict ?? VERDICTS[0]);
    const rejections = isAdded(passage)
      ? choice("Take back", { verdict: VERDICTS[1] }, Boolean(verdict))
      : VERDICTS.map((it) => choice(sentence(it), { verdict: it }, verdict === it));
    const consent = choice(isAdded(passage) ? "Keep" : "Right", { false_alarm: false }, !verdict);
    fill(choices, consent, rejections);
  }

  draw();
  choices.ariaLabel = `The passage of ${clock(passage.time)}`;
  type.input.onchange = () => change({ label: type.input.value });
  const words = el(
    "span.lines",
    el("b", clock(passage.time)),
    `${passage.place}, ${passage.direction}`,
    isAdded(passage) && badge("Added", "notice"),
    !isOwn && badge("Outside the stretch"),
  );
  const opener = el("button.passage", { type: "button", onclick: goTo }, photo(passage), words);
  opener.title = "Show it in the video";
  const verdicts = el(".verdicts.changes", choices, type.node);
  return el("li", opener, (isOwn || isAdded(passage)) && verdicts);
}
