// One passage in full, where it can be corrected.

import { get, send } from "./api.js";
import { button, el, facts, faultText, field, fill, option, showDialog, toast } from "./dom.js";
import { identity, measure, moment, photo, score } from "./format.js";
import { boxes } from "./overlay.js";
import { clipPlayer } from "./player.js";
import { site } from "./site.js";

export async function showPassage(passage, onCorrected) {
  const types = el("datalist", { id: "types" });
  const type = el("input", {
    value: passage.label,
    required: true,
    maxLength: 80,
    onfocus: () => type.select(),
  });
  type.setAttribute("list", types.id);
  const fault = faultText();

  /** `tell` gives what to say of the passage as it was saved. */
  async function correct(change, tell) {
    try {
      const saved = await (await send("PATCH", `passages/${passage.id}`, change)).json();
      dialog.close();
      toast(tell(saved));
      onCorrected();
    } catch (error) {
      fill(fault, error.message);
    }
  }

  function onsubmit(event) {
    event.preventDefault();
    correct({ label: type.value }, ({ label }) => typeOutcome(passage.label, type.value, label));
  }

  const setFalseAlarm = (false_alarm, message) => () => correct({ false_alarm }, () => message);
  const verdict = passage.false_alarm
    ? button("Count it again", setFalseAlarm(false, "It is counted again."))
    : button("Mark as false alarm", setFalseAlarm(true, "It is no longer counted."), "danger");
  const retype = [field("Type", type), types, el("button.primary", "Save type")];
  const player = clipPlayer(`clips/${passage.id}`, { fallback: wholeFrame(passage) });
  const still = el(
    "a",
    { href: `frames/${passage.id}`, target: "_blank", title: "Open the whole frame" },
    photo(passage),
  );
  const dialog = showDialog(
    moment(passage.time),
    el(".details", player.node, el(".summary", still, passageFacts(passage))),
    el("form.card-foot.changes", { onsubmit }, fault, retype, verdict),
  );

  const known = new Set([...site.about.classes, ...(await get("choices")).label]);
  for (const label of known) types.append(option(label));
}

function typeOutcome(before, typed, saved) {
  if (saved === before && saved !== typed.trim())
    return `Nothing has changed: the model spells this type "${saved}".`;
  if (saved !== before && saved.toLowerCase() === before.toLowerCase())
    return `All passages of this type are now spelt "${saved}".`;
  return `The type is saved as "${saved}".`;
}

function wholeFrame({ id, box: xyxy, label }) {
  const onerror = ({ target }) => target.parentElement.remove();
  const layer = xyxy && el(".layer", boxes([{ xyxy, label }], { width: 1, height: 1 }));
  return el(".stage", el("img", { src: `frames/${id}`, alt: "The whole frame", onerror }), layer);
}

function passageFacts(passage) {
  const { latitude, longitude, position_error_m: error } = passage;
  return facts({
    Camera: passage.camera,
    Crossed: `${passage.place}, ${passage.direction}`,
    "Detected as": passage.detected_label + (passage.score ? `, ${score(passage.score)}` : ""),
    AIS: identity(passage),
    "AIS type": passage.ais_type,
    Speed: measure(passage.speed_kn, passage.speed_error_kn, "kn", 1),
    Length: measure(passage.length_m, passage.length_error_m, "m", 0),
    Position:
      latitude !== null &&
      `${latitude.toFixed(5)}, ${longitude.toFixed(5)} ± ${Math.round(error)} m`,
  });
}
