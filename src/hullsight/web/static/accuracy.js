// A camera's measured error rates: one table for each model and settings that were checked.

import { badge, cardHead, el, empty, muted, percent } from "./dom.js";
import { counted, sentence } from "./format.js";

const share = (value) => `${(value * 100).toFixed(value > 0 && value < 0.1 ? 1 : 0)}%`;
const EXPLAINED =
  "Missed is the share of true passages that the model did not count. False is the share of " +
  "those it counted that were none. Ranges are 95% intervals, and narrow as you check more.";

/** `rows` are GET /accuracy for one camera, and `present` has the model and settings of now. */
export function accuracyCard(rows, present) {
  const nameOf = ({ model, settings }) =>
    [model ?? "Model not recorded", settings].filter(Boolean).join(", ");
  const checked = new Set(rows.filter((row) => row.stretches).map(nameOf));
  const names = [...new Set([nameOf(present), ...checked])];
  const part = (name) => {
    const own = checked.has(name) ? rows.filter((row) => nameOf(row) === name) : [];
    const tag = name === nameOf(present) ? badge("Counts now", "good") : badge("Earlier");
    const heading = el(".rated-model", el("h3", name), tag, extent(own[0]));
    const none = empty("Not checked", "A few checked stretches will measure how it counts now.");
    return [heading, own.length ? table(own) : none];
  };
  return [cardHead("Measured accuracy"), names.map(part), el("p.hint.footnote", EXPLAINED)];
}

function extent(all) {
  if (!all) return null;
  const skipped = all.skipped ? `, ${all.skipped} skipped` : "";
  return muted(`${counted(all.stretches, "stretch", "stretches")}, ${all.minutes} min${skipped}`);
}

function table(rows) {
  const line = (row) =>
    el(
      "tr",
      el("th", { scope: "row" }, row.label ?? el("b", sentence(row.light ?? "all"))),
      [row.missed, row.false].map((rate) => el("td", rateCell(rate, row.stretches))),
    );
  const head = el("tr", el("td"), el("th", "Missed"), el("th", "False"));
  return el("table.rates", el("thead", head), el("tbody", rows.map(line)));
}

function rateCell({ errors, of, rate, low, high }, stretches) {
  if (!of) return muted(stretches ? "No passages" : "Not checked");
  const style = { "--low": percent(low), "--high": percent(high), "--rate": percent(rate) };
  return [
    el("b", share(rate)),
    ` (${share(low)} to ${share(high)}) `,
    el("span.muted.tally", `${errors} of ${of}`),
    el(".interval", { style }),
  ];
}
