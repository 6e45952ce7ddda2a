// The events that are not passages: zones, moorings, and the cameras' own.

import { get } from "./api.js";
import { el, empty, fill, showDialog } from "./dom.js";
import { clock, date, identity, moment, photo, sentence } from "./format.js";
import { onPassages, site } from "./site.js";

const LIMIT = 200;
const TONES = { "camera lost": "bad", "camera back": "good", "view moved": "notice" };

export function eventsView(signal) {
  const log = el("div");
  onPassages(async () => {
    const events = await get("events", { limit: LIMIT }, signal);
    const headings = ["Photo", `Time (${site.about.time_zone})`, "Event", "Camera", "About"];
    fill(
      log,
      events.length
        ? el(
            "table.log",
            el(
              "thead",
              el(
                "tr",
                headings.map((text) => el("th", text)),
              ),
            ),
            el("tbody", events.map(row)),
          )
        : empty("No events yet", "Zones, moorings, lost cameras and corrections are listed here."),
    );
  }, signal);
  return el(
    "section.card",
    el(".card-head", el("h2", "Events"), el("span.muted", `The latest ${LIMIT}`)),
    log,
  );
}

function row(event) {
  const picture = () => photo({ id: event.revises ?? event.id });
  const about = [event.false_alarm ? "false alarm" : event.label, event.place, event.detail];
  return el(
    "tr",
    { onclick: () => showDialog(moment(event.time), el(".enlarged", picture())) },
    el("td", el("button.bare", { ariaLabel: `Open the event of ${clock(event.time)}` }, picture())),
    el("td", clock(event.time), el("span.muted", ` ${date(event.time)}`)),
    el("td", el(`span.badge.${TONES[event.kind] ?? "neutral"}`, sentence(event.kind))),
    el("td", event.camera),
    el("td", about.filter(Boolean).join(" · "), " ", identity(event)),
  );
}
