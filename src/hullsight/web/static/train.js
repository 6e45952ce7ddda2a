// The Train panel: starting a training, following it, and switching a camera to its model.

import { get, send } from "./api.js";
import { badge, button, cardHead, el, faultText, field, fill, muted } from "./dom.js";
import { option, refill, toast } from "./dom.js";
import { counted, duration, moment, score, sentence } from "./format.js";
import { site } from "./site.js";

const LENGTHS = { Short: 150, Usual: 600, Long: 2400 };
const [BUSY_MS, IDLE_MS] = [1000, 5000];
const RUNNING = {
  preparing: "Gathering the frames",
  training: "Training",
  comparing: "Comparing it with the old model",
};
/** Fewer true vessels or passages than this cannot tell two models apart with any certainty. */
const FEW = 20;

export async function trainPanel(signal) {
  const camera = el("select");
  const length = el("select", Object.entries(LENGTHS).map(([name, steps]) => option(steps, name)));
  const start = el("button.primary", "Train");
  const [note, fault, list] = [el("p.hint.changes"), faultText(), el("ul.trainings")];
  const card = el("section.card.train", { hidden: !site.state.cameras.length });
  const items = new Map();
  let overview, timer;
  length.value = LENGTHS.Usual;

  async function refresh() {
    try {
      overview = await get("trainings", {}, signal);
      show();
    } finally {
      clearTimeout(timer);
      const again = () => refresh().catch(() => {}); // The header tells of lost contact.
      if (!signal.aborted) timer = setTimeout(again, isBusy() ? BUSY_MS : IDLE_MS);
    }
  }

  const isBusy = () => overview?.trainings.some((training) => training.stage in RUNNING);

  function show() {
    const frames = overview.complete_frames;
    if (!camera.length) {
      const names = Object.keys(frames);
      fill(camera, names.map((name) => option(name)));
      camera.value = names.toSorted((a, b) => frames[b] - frames[a])[0] ?? "";
    }
    const count = frames[camera.value] ?? 0;
    const lacking = overview.fewest_frames - count;
    start.disabled = Boolean(overview.unavailable) || lacking > 0 || isBusy();
    const advice =
      lacking > 0
        ? `Label ${lacking} more to train. About 30 varied ones do well.`
        : "The camera keeps its model until you switch it.";
    const text = overview.unavailable
      ? `This server cannot train. ${overview.unavailable}`
      : `${counted(count, "complete frame")}. ${advice}`;
    refill(note, [text]);
    refill(list, overview.trainings.map(item));
    card.classList.toggle("changes", !list.children.length); // A reader would see only its title.
  }

  /** Only the bar changes with the progress, so a press on Cancel is never lost. */
  function item(training) {
    const { id, stage, in_use } = training;
    if (items.get(id)?.state !== `${stage} ${in_use}`)
      items.set(id, Object.assign(trainingItem(training, act), { state: `${stage} ${in_use}` }));
    showProgress(items.get(id), training);
    return items.get(id);
  }

  async function act(method, path, value, done) {
    fill(fault);
    try {
      await send(method, path, value);
      if (done) toast(done);
    } catch (error) {
      fill(fault, error.message);
      fault.scrollIntoView({ block: "nearest" });
    }
    await refresh();
  }

  function onsubmit(event) {
    event.preventDefault();
    return act("POST", "trainings", { camera: camera.value, steps: Number(length.value) });
  }

  camera.onchange = show;
  signal.addEventListener("abort", () => clearTimeout(timer));
  await refresh();
  const controls = [field("Camera to train", camera), field("Length", length), start];
  const head = cardHead("Train", el("form.changes", { onsubmit }, controls));
  return fill(card, head, note, fault, list);
}

function trainingItem(training, act) {
  const { id, camera, stage, outcome } = training;
  const path = `trainings/${encodeURIComponent(id)}`;
  const earlier = training.way_back ?? "the site's model";
  let action;
  if (stage in RUNNING) action = button("Cancel", () => act("POST", `${path}/cancel`), "changes");
  else if (training.in_use) {
    const goBack = () => act("DELETE", `${path}/use`, undefined, `${camera} uses ${earlier} again.`);
    action = button(`Go back to ${earlier}`, goBack, "changes");
  } else if (outcome) {
    const use = () => act("PUT", `${path}/use`, undefined, `${camera} now uses the new model.`);
    const kind = gain(deciding(outcome)) > 0 ? "primary.changes" : "changes";
    action = button("Use this model", use, kind);
  }
  const title = el("h3", camera, " ", muted(moment(training.started)));
  const state = training.in_use
    ? badge("In use", "good")
    : !outcome && !(stage in RUNNING) && badge(sentence(stage), training.fault ? "bad" : "neutral");
  return el(
    "li",
    el(".actions", title, state, action),
    stage in RUNNING && el("label.progress", el("span"), el("progress")),
    training.fault && el("p.fault", training.fault),
    outcome && comparison(training),
  );
}

function showProgress(node, { stage, progress, left_s }) {
  if (!(stage in RUNNING)) return;
  const left = left_s ? `, about ${duration(left_s)} left` : "";
  fill(node.querySelector(".progress span"), RUNNING[stage], progress > 0 && `: ${score(progress)}${left}`);
  if (progress > 0) node.querySelector("progress").value = progress;
}

const total = ({ missed, false: invented }) => missed + invented;
const gain = (trial) => total(trial.old) - total(trial.new);

/** Counts matter most, so frames decide only where the stretches cannot. */
const deciding = ({ stretches, frames }) => (gain(stretches) ? stretches : frames);

function verdict(outcome) {
  const trial = deciding(outcome);
  const what = trial === outcome.frames ? "the held-out frames" : "the checked stretches";
  if (!gain(trial)) return `Both models make ${counted(total(trial.new), "error")} on ${what}.`;
  const errors = `${total(trial.new)} against ${total(trial.old)}`;
  return `The new model makes ${gain(trial) > 0 ? "fewer" : "more"} errors on ${what}: ${errors}.`;
}

function comparison({ id, old_model, outcome }) {
  const { frames, stretches, added_types } = outcome;
  const row = (name, old, now) => {
    const tone = now < old ? ".better" : now > old ? ".worse" : "";
    return el("tr", el("th", { scope: "row" }, name), el("td", old), el(`td${tone}`, now));
  };
  const table = (trial, title, noun) =>
    el(
      "table",
      el("thead", el("tr", [title, "Old", "New"].map((text) => el("th", text)))),
      el(
        "tbody",
        row(`Missed, of ${counted(trial.true, noun)}`, trial.old.missed, trial.new.missed),
        row(`False ${noun}s`, trial.old.false, trial.new.false),
      ),
    );
  const stretchCount = counted(stretches.count, "checked stretch", "checked stretches");
  const notes = [
    deciding(outcome).true < FEW && "That is a small sample, so it may be chance.",
    !outcome.are_frames_apart &&
      "The held-out frames are within a minute of others, which flatters the new model.",
    !stretches.count &&
      "Counts were not compared, as there is no checked stretch with video that it did not train on.",
    `It learned from ${counted(outcome.trained_frames, "frame")}.`,
    added_types.length && `It also names ${added_types.join(", ")}.`,
    `The new model is ${id}, and the old one ${old_model}.`,
  ];
  return [
    el("p", el("b", verdict(outcome))),
    el(
      ".trials",
      stretches.count > 0 && table(stretches, stretchCount, "passage"),
      table(frames, counted(frames.count, "held-out frame"), "vessel"),
    ),
    el("p.hint", notes.filter(Boolean).join(" ")),
  ];
}
