// The examples from which types are named.

import { get, send, withQuery } from "./api.js";
import { badge, button, cardHead, el, faultText, fill, muted } from "./dom.js";
import { counted, moment } from "./format.js";

const SOURCES = { person: "named by a person", ais: "from AIS" };

export async function examplesPanel() {
  const [list, fault, outcome] = [el("div"), faultText(), el("p.muted", { role: "status" })];

  const attempt = (work) => async () => {
    fill(fault);
    await work().catch((error) => fill(fault, error.message));
  };
  const forget = (path) =>
    attempt(async () => {
      await send("DELETE", path);
      await load();
    });

  async function load() {
    const types = await get("examples");
    const rows = types.map((type) => typeRow(type, forget));
    fill(list, rows.length ? rows : el("p.example-type", muted("There are no examples yet.")));
  }

  async function apply() {
    fill(outcome, "Comparing…");
    const answer = await send("POST", "examples/apply").finally(() => fill(outcome));
    fill(outcome, `${counted((await answer.json()).renamed, "passage")} got another name.`);
  }

  await load();
  return el(
    "section.card",
    cardHead("Types from examples"),
    el(
      "p.example-type.muted.changes",
      "Under Passages, save a type on five different vessels, and later ones like them get that " +
        "name. A vessel unlike every example keeps the model's type.",
    ),
    list,
    el(".card-foot.changes", fault, outcome, button("Rename earlier passages", attempt(apply))),
  );
}

function typeRow({ label, missing, examples }, forget) {
  const fromAis = examples.filter(({ source }) => source === "ais").length;
  const forgetAll = forget(withQuery("examples", { label }));
  const question = `Forget all examples of "${label}"? Their passages keep the name.`;
  const all = button("Forget all", () => confirm(question) && forgetAll(), "quiet.changes");
  all.ariaLabel = `Forget all examples of ${label}`;
  return el(
    "section.example-type",
    el(
      ".example-head",
      el("h3", label),
      muted(counted(examples.length, "example") + (fromAis ? `, ${fromAis} from AIS` : "")),
      missing ? badge(`Needs ${missing} more`, "notice") : badge("In use", "good"),
      all,
    ),
    el(
      "ul.example-views",
      examples.map((example) => view(example, forget)),
    ),
  );
}

function view({ passage, source, camera, time }, forget) {
  const title = `${camera}, ${moment(time)}, ${SOURCES[source]}`;
  const remove = button("Forget", forget(`examples/${passage}`), "quiet.changes");
  remove.ariaLabel = `Forget the example of ${title}`;
  const picture = el("img", { src: `examples/${passage}`, alt: title, title, loading: "lazy" });
  return el("li", picture, remove);
}

/** What a saved name has done for later vessels, as a sentence or nothing. */
export async function exampleOutcome({ id }) {
  const types = await get("examples");
  const type = types.find(({ examples }) => examples.some(({ passage }) => passage === id));
  if (!type) return "";
  if (type.missing) return ` Name ${type.missing} more, and vessels like them get this name.`;
  return ` It has ${counted(type.examples.length, "example")}, which name vessels like them.`;
}

export function typeSource({ label_source, model_label }) {
  return {
    model: "The model",
    examples: `Examples like it. The model says "${model_label}"`,
    person: "A person",
  }[label_source];
}
