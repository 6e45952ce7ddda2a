// The events that are not passages: zones, moorings, and the cameras' own.

import { get, latestOnly } from "./api.js";
import { badge, cardHead, el, empty, field, fill, muted, showDialog } from "./dom.js";
import {
  betweenDates,
  dateFields,
  entered,
  filterForm,
  menu,
  nothingFound,
  offer,
  openMenu,
} from "./filter-form.js";
import { identity, logTable, moment, photo, sentence } from "./format.js";
import { Pages } from "./paging.js";
import { onPassages } from "./site.js";

const PAGE = 50;
const KINDS =
  "entered,left,moored,departed,alert,camera lost,camera back,view moved,revised".split(",");
const TONES = { alert: "bad", "camera lost": "bad", "camera back": "good", "view moved": "notice" };
const COLUMNS = {
  Event: ({ kind }) => badge(sentence(kind), TONES[kind]),
  Camera: (event) => event.camera,
  About(event) {
    const what = event.false_alarm ? "false alarm" : event.label;
    const about = event.rule ? [event.rule, what, event.detail] : [what, event.place, event.detail];
    const revised = event.listed_time !== event.time && muted(` · passed ${moment(event.time)}`);
    return [about.filter(Boolean).join(" · "), revised, " ", identity(event)];
  },
};

export function eventsView(signal) {
  const [head, log] = [cardHead("Events"), el("div")];
  const enlarge = (event) => showDialog(moment(event.time), el(".enlarged", photo(event)));

  async function show(superseded) {
    offer(form.elements.camera, (await get("choices", {}, superseded)).camera);
    const { from, to, ...chosen } = entered(form);
    const query = { ...chosen, ...betweenDates(from, to), after: pages.after, limit: PAGE + 1 };
    const found = await get("events", query, superseded);
    const events = found.slice(0, PAGE);
    const turning = pages.buttons(found.length > PAGE && events.at(-1).id);
    const none = nothingFound(form, "events", "Zones, moorings, lost cameras and corrections are listed here.");
    fill(log, events.length ? logTable(events, "event", enlarge, COLUMNS) : none, turning);
  }

  const load = latestOnly(show, (error) =>
    fill(log, empty("The events cannot be shown", error.message)),
  );
  const pages = new Pages(load, head);
  const form = filterForm(
    pages.first,
    field("Event", menu("kind", ["", ...KINDS])),
    field("Camera", openMenu("camera")),
    dateFields(),
  );
  onPassages(load, signal);
  return [form, el("section.card", head, log)];
}
