// The site's cameras, where they are added, tested, changed and removed.

import { get, send, withQuery } from "./api.js";
import { stateBadge } from "./camera.js";
import { button, cardHead, checkbox, el, empty, faultText, field, fill, muted } from "./dom.js";
import { option, refill, showDialog, tick, toast } from "./dom.js";
import { sentence } from "./format.js";
import { onState, site } from "./site.js";

const settingsPath = (name) => `site/cameras/${encodeURIComponent(name)}`;

export async function camerasView(signal) {
  const list = el("ul.camera-list");
  let models, rows;
  async function load() {
    const listed = await get("site/cameras", {}, signal);
    models = listed.models;
    rows?.abort();
    rows = new AbortController();
    const shown = AbortSignal.any([signal, rows.signal]);
    fill(
      list,
      listed.cameras.map((camera) => cameraRow(camera, () => edit(camera), shown)),
    );
  }
  function edit(camera) {
    const form = cameraForm(camera, models, () => (dialog.close(), load()));
    const dialog = showDialog(camera?.name ?? "Add a camera", form);
  }
  await load();
  if (site.state.cameras.length) {
    const add = button("Add a camera", () => edit(null), "primary.changes");
    return el("section.card.camera-page", cardHead("Cameras", add), list);
  }
  if (!site.about.may_change) return empty("No cameras yet", "This token may only read.");
  return el("section.card.camera-page", cardHead("Add your first camera"), cameraForm(null, models));
}

function cameraRow(camera, edit, signal) {
  const [status, cause] = [el("span"), faultText()];
  onState((state) => {
    const now = state.cameras.find(({ name }) => name === camera.name);
    if (!now) return;
    fill(status, stateBadge(now));
    refill(cause, now.cause ? [`${sentence(now.cause)}.`] : []);
  }, signal);
  const settings = [
    camera.model ?? "The site's model",
    `threshold ${+camera.conf_in_use.toFixed(2)}`,
    `${camera.detections_per_second} detections a second`,
    camera.smallest_px && `vessels from ${camera.smallest_px} px`,
  ];
  const change = button("Change", edit, "plain.changes");
  change.ariaLabel = `Change ${camera.name}`;
  return el(
    "li",
    el(
      ".camera-facts",
      el(".actions", el("h3", camera.name), status),
      el("span", camera.is_live ? camera.address : "Recordings"),
      muted(settings.filter(Boolean).join(" · ")),
      cause,
    ),
    change,
  );
}

/** `camera` is null for a new one. Only what was changed is sent. */
function cameraForm(camera, models, onChanged) {
  const inputs = cameraInputs(camera, models);
  const initial = valuesOf(inputs);
  const changed = () =>
    Object.fromEntries(
      Object.entries(valuesOf(inputs)).filter(([key, value]) => value !== initial[key]),
    );
  const [fault, picture] = [faultText(), el(".test-picture", { role: "status" })];
  const working = (work) => async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    fill(fault);
    await work().catch((error) => fill(fault, error.message));
    form.ariaBusy = "false";
  };

  async function test() {
    const { name, ...values } = changed();
    fill(picture, muted("Calling the camera…"));
    const answer = await send("POST", withQuery("site/camera-test", { name: camera?.name }), values)
      .then((response) => response.json())
      .finally(() => fill(picture));
    const src = `data:image/jpeg;base64,${answer.jpeg_base64}`;
    const size = muted(`The camera answers, at ${answer.width} × ${answer.height}.`);
    fill(picture, el("img", { src, alt: "The camera's picture" }), size);
  }

  async function save() {
    if (!camera) {
      await send("POST", "site/cameras", changed());
      return startAt(`#/live/${encodeURIComponent(inputs.name.value.trim())}`);
    }
    const response = await send("PATCH", settingsPath(camera.name), changed());
    const { need_restart } = await response.json();
    const waiting = need_restart.length ? ` A restart is needed for ${need_restart.join(", ")}.` : "";
    toast(`Saved to the site file, and in use from now on.${waiting}`);
    onChanged();
  }

  async function remove() {
    if (!confirm(`Remove ${camera.name} and its shapes? Its passages stay in the log.`)) return;
    await send("DELETE", settingsPath(camera.name));
    startAt("#/cameras");
  }

  const form = el(
    "form",
    { onsubmit: working(save), autocomplete: "off" },
    el(".camera-form", cameraFields(camera, inputs), picture),
    el(
      ".card-foot",
      fault,
      camera && button("Remove", working(remove), "danger"),
      inputs.address && button("Test", working(test)),
      el("button.primary", camera ? "Save" : "Add and draw a line"),
    ),
  );
  return form;
}

/** Every view is built on the list of cameras, so the page starts afresh when that changes. */
function startAt(hash) {
  history.replaceState(null, "", hash);
  location.reload();
}

function cameraInputs(camera, models) {
  const text = (value, more) =>
    el("input", { value: value ?? "", spellcheck: false, autocapitalize: "off", ...more });
  const number = (value, min, max, placeholder) =>
    el("input", { type: "number", step: "any", value: value || "", min, max, placeholder });
  const names = [...new Set([camera?.model, ...models])].filter(Boolean);
  const model = el("select", option("", "The site's"), names.map((name) => option(name)));
  model.value = camera?.model ?? "";
  const stream = {
    address: text(camera?.address, { required: true, placeholder: "rtsp://192.0.2.10/stream1" }),
    user: text(camera?.user),
    password: text("", {
      type: "password",
      autocomplete: "new-password",
      placeholder: camera?.has_password ? "Unchanged" : "",
    }),
    check_certificate: checkbox(camera?.check_certificate ?? true),
  };
  return {
    ...(!camera && { name: text("", { required: true, maxLength: 80, placeholder: "north-mole" }) }),
    ...((!camera || camera.is_live) && stream),
    model,
    conf: number(camera?.conf, 0.01, 0.99, "Default"),
    smallest_px: number(camera?.smallest_px, 0, 10_000, "Any"),
    detections_per_second: number(camera?.detections_per_second, 0.1, 60, "2"),
    key_frames_only: checkbox(camera?.key_frames_only ?? false),
  };
}

function cameraFields(camera, inputs) {
  return el(
    ".camera-fields",
    inputs.name && field("Name", inputs.name),
    inputs.address
      ? [
          field("Address", inputs.address),
          el(".two", field("User name", inputs.user), field("Password", inputs.password)),
        ]
      : el("p.hint", "Its recordings are named in the site file."),
    el(
      "details",
      { open: Boolean(camera) },
      el("summary", "Detection and connection"),
      el(
        ".two",
        field("Model", inputs.model),
        field("Threshold", inputs.conf),
        field("Smallest vessel, in pixels", inputs.smallest_px),
        field("Detections a second", inputs.detections_per_second),
      ),
      tick("Decode key frames only", inputs.key_frames_only),
      inputs.check_certificate &&
        tick("Check the camera's TLS certificate", inputs.check_certificate),
    ),
    !site.state.cameras.length && zoneHint(),
  );
}

function zoneHint() {
  const usualName = (timeZone) => Intl.DateTimeFormat([], { timeZone }).resolvedOptions().timeZone;
  const [used, own] = [usualName(site.about.time_zone), usualName()];
  const advice = `For ${own}, change time_zone in the site file and start again.`;
  return el("p.hint", `Days begin at midnight in ${used}. `, used !== own && advice);
}

function valuesOf(inputs) {
  function valueOf(input) {
    if (input.type === "checkbox") return input.checked;
    if (input.type === "number") return input.value ? input.valueAsNumber : null;
    return input.matches("select") ? input.value || null : input.value;
  }
  return Object.fromEntries(Object.entries(inputs).map(([key, input]) => [key, valueOf(input)]));
}
