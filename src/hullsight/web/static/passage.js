// One passage in full, where it can be corrected.

import { send } from "./api.js";
import { button, el, facts, faultText, fill, showDialog, toast } from "./dom.js";
import { exampleOutcome, typeSource } from "./examples.js";
import { isAdded, moment, particulars, photo, score } from "./format.js";
import { missedButton, typeField } from "./missed.js";
import { boxes } from "./overlay.js";
import { clipPlayer } from "./player.js";

export function showPassage(passage, onCorrected) {
  const { node: typeNode, input: type } = typeField("Type", passage.label);
  const fault = faultText();

  /** `tell` gives what to say of the passage as it was saved. */
  async function correct(change, tell) {
    try {
      const saved = await (await send("PATCH", `passages/${passage.id}`, change)).json();
      dialog.close();
      toast(tell(saved) + (change.label ? await exampleOutcome(saved) : ""));
      onCorrected();
    } catch (error) {
      fill(fault, error.message);
    }
  }

  function onsubmit(event) {
    event.preventDefault();
    correct({ label: type.value }, ({ label }) => typeOutcome(passage.label, type.value, label));
  }

  const reject = (text, verdict) =>
    button(text, () => correct({ verdict }, () => "It is no longer counted."), "danger");
  const restore = () => correct({ false_alarm: false }, () => "It is counted again.");
  const rejections = isAdded(passage)
    ? reject("Take back", "counted wrongly")
    : [reject("Not a vessel", "not a vessel"), reject("Counted wrongly", "counted wrongly")];
  const verdict = el(
    ".actions",
    passage.false_alarm ? button("Count it again", restore) : rejections,
    missedButton(onCorrected, passage),
  );
  const retype = [typeNode, el("button.primary", "Save type")];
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
  return facts({
    Camera: passage.camera,
    Crossed: `${passage.place}, ${passage.direction}`,
    "Detected as":
      passage.detected_label &&
      passage.detected_label + (passage.score ? `, ${score(passage.score)}` : ""),
    "Type from": typeSource(passage),
    Model: passage.model,
    Verdict: passage.verdict,
    [isAdded(passage) ? "Added" : "Corrected"]:
      passage.corrected_time && moment(passage.corrected_time),
    ...particulars(passage),
  });
}
