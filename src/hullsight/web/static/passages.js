// The log of passages, under its traffic chart.

import { get, latestOnly, withQuery } from "./api.js";
import { trafficChart } from "./chart.js";
import { button, el, empty, fill, muted } from "./dom.js";
import { exportButton } from "./export.js";
import { noMatch } from "./filter-form.js";
import { Filters } from "./filters.js";
import { counted, identity, logTable, vesselType } from "./format.js";
import { missedButton } from "./missed.js";
import { Pages } from "./paging.js";
import { showPassage } from "./passage.js";
import { reportButton } from "./report.js";
import { onPassages } from "./site.js";

export function passagesView(signal) {
  const [chart, title, log] = [el("section.card"), el("h2"), el("div")];

  async function show(superseded) {
    const choices = await get("choices", {}, superseded);
    filters.offer(choices);
    const chosen = filters.read();
    const traffic = get("traffic", { ...chosen.query, ...chosen.chart }, superseded);
    const bars = await traffic.catch((error) => {
      if (error.status !== 422 || !chosen.log) throw error;
      fill(chart, empty("No chart for these dates", error.message));
    });
    if (bars) fill(chart, bars.length ? trafficChart(bars, chosen.chart.period) : []);
    const query = { ...(await logQuery(chosen, bars)), after: pages.after };
    const { passages, total, next } = await get("passages", query, superseded);
    if (!passages.length && pages.after) return pages.newer(); // A correction has emptied it.
    fill(title, counted(total, "passage"));
    fill(log, passages.length ? [table(passages, load), pages.buttons(next)] : nothing(choices));
  }

  const load = latestOnly(show, (error) => {
    fill(chart);
    fill(title, "Passages");
    fill(log, empty("The log cannot be shown", error.message));
  });

  const pages = new Pages(load, title);
  const filters = new Filters(pages.first);
  onPassages(load, signal);
  const csv = button("Download CSV", () => downloadCsv(filters.read()));
  const actions = el(".actions", missedButton(load), reportButton(), csv, exportButton());
  return [filters.form, chart, el("section.card", el(".card-head", title, actions), log)];
}

/** Without times of its own, the log starts where the first bar does, so that the two agree. */
async function logQuery({ query, chart, log }, bars) {
  return { ...query, ...(log ?? { since: (bars ?? (await get("traffic", chart)))[0].start }) };
}

async function downloadCsv(chosen) {
  const href = withQuery("passages.csv", { ...(await logQuery(chosen)), excel: true });
  el("a", { href, download: "passages.csv" }).click();
}

function table(passages, onCorrected) {
  return logTable(passages, "passage", (passage) => showPassage(passage, onCorrected), {
    Type: vesselType,
    Direction: (passage) => passage.direction,
    "Camera and line": ({ camera, place }) => [camera, muted(` · ${place}`)],
    ...(passages.some(identity) && { AIS: identity }),
  });
}

function nothing(choices) {
  if (choices.first_day) return noMatch("passages");
  const advice = el("span.changes", "Draw one under ", el("a", { href: "#/live" }, "Live"), ".");
  return empty("No passages yet", "A vessel is counted when it crosses a line. ", advice);
}
