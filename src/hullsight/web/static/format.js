// Times, vessels and colours, written the same way in every view. Times are in the site's zone.

import { badge, el, muted } from "./dom.js";
import { site } from "./site.js";

function timeFormat(options) {
  let format;
  return (time) => {
    format ??= new Intl.DateTimeFormat("en-GB", { timeZone: site.about.time_zone, ...options });
    return format.format(new Date(time));
  };
}

const HOUR_MS = 3_600_000;
const zoned = timeFormat({ timeZoneName: "short" });

/** In the hour that the clocks repeat, a time gets the name of its zone, as in "02:30 CEST". */
function clockFormat(timeStyle) {
  const format = timeFormat({ timeStyle });
  return (time) => {
    const [text, at] = [format(time), +new Date(time)];
    const isRepeated = [at - HOUR_MS, at + HOUR_MS].some((other) => format(other) === text);
    return isRepeated ? `${text} ${zoned(time).split(" ").at(-1)}` : text;
  };
}

export const clock = clockFormat("medium");
export const hour = clockFormat("short");
export const day = timeFormat({ day: "numeric", month: "short" });
export const date = timeFormat({ dateStyle: "medium" });
export const moment = (time) => `${date(time)}, ${clock(time)}`;
/** As a datetime-local field wants it. Swedish dates are written that way. */
export const siteTime = (time) =>
  new Date(time).toLocaleString("sv", { timeZone: site.about.time_zone }).replace(" ", "T");
export const counted = (count, noun, plural = `${noun}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
export const sentence = (text) => text[0].toUpperCase() + text.slice(1);
export const score = (share) => `${Math.round(share * 100)}%`;

export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800
    ? `${(seconds / 3600).toFixed(1)} h`
    : `${(seconds / 86_400).toFixed(1)} days`;
}

export function classColour(label) {
  const { classes, colours } = site.about;
  return `rgb(${colours[Math.max(classes.indexOf(label), 0) % colours.length]})`;
}

export const mmsi = (vessel) => vessel.mmsi && String(vessel.mmsi).padStart(9, "0");

export function measure(value, error, unit, digits) {
  if (value === null) return null;
  return `${value.toFixed(digits)}${error === null ? "" : ` ± ${error.toFixed(digits)}`} ${unit}`;
}

export const speed = (vessel) => measure(vessel.speed_kn, vessel.speed_error_kn, "kn", 1);

/** What AIS and the calibration say of an event's vessel, for `facts`. */
export function particulars(event) {
  const { latitude, longitude, position_error_m: error } = event;
  return {
    AIS: identity(event),
    "AIS type": event.ais_type,
    Speed: speed(event),
    Length: measure(event.length_m, event.length_error_m, "m", 0),
    Position:
      latitude !== null &&
      `${latitude.toFixed(5)}, ${longitude.toFixed(5)} ± ${Math.round(error)} m`,
  };
}

export const isAdded = (passage) => passage.detail === "added by a person";

export function vesselType(passage) {
  const verdict = ["False alarm", passage.verdict].filter(Boolean).join(": ");
  if (passage.false_alarm) return [el("s", passage.label), " ", badge(verdict, "bad")];
  if (passage.label_source === "examples")
    return [el("b", passage.label), " ", badge("From examples")];
  const isCorrected = passage.label !== passage.detected_label;
  return [el("b", passage.label), isCorrected && [" ", badge(isAdded(passage) ? "Added" : "Corrected")]];
}

/** Who a passage or a track is, as far as AIS can tell. */
export function identity(vessel) {
  if (vessel.ais_status === "matched") {
    return el("span.identity", vessel.name && el("b", vessel.name), muted(`MMSI ${mmsi(vessel)}`));
  }
  const tone = { "no AIS match": "notice", "AIS feed down": "neutral" }[vessel.ais_status];
  return tone && badge(sentence(vessel.ais_status), tone);
}

export function photo(event) {
  const onerror = ({ target }) => target.replaceWith(el("span.photo", "No photo"));
  const src = `photos/${event.revises ?? event.id}`;
  return el("img.photo", { src, alt: "", loading: "lazy", onerror });
}

/** Events under their photo and time. `columns` has a function for each further heading. */
export function logTable(events, noun, open, columns) {
  const headings = ["Photo", `Time (${site.about.time_zone})`, ...Object.keys(columns)];
  function row(event) {
    const time = event.listed_time ?? event.time;
    const ariaLabel = `Open the ${noun} of ${clock(time)}`;
    return el(
      "tr",
      { onclick: () => open(event) },
      el("td", el("button.bare", { ariaLabel }, photo(event))),
      el("td", clock(time), " ", muted(date(time))),
      Object.values(columns).map((cell) => el("td", cell(event))),
    );
  }
  const head = headings.map((text) => el("th", text));
  return el("table.log", el("thead", el("tr", head)), el("tbody", events.map(row)));
}
