// The form that chooses which passages the log and the chart show.

import { field } from "./dom.js";
import {
  betweenDates,
  dateFields,
  DAY_MS,
  entered,
  filterForm,
  input,
  iso,
  menu,
  offer,
  openMenu,
} from "./filter-form.js";
import { site } from "./site.js";

const HOUR_MS = 3_600_000;
const LONGEST_CHART_MS = 3 * 365 * DAY_MS;
// The chart's bars, and how far before the last bar the first one lies.
const SPANS = {
  "Last 24 hours": ["hour", 23 * HOUR_MS],
  "Last 7 days": ["hour", 7 * DAY_MS - HOUR_MS],
  "Last 30 days": ["day", 29 * DAY_MS],
};
const [ALL_TIME, DATES] = ["All time", "Choose dates"];
const MENUS = { camera: "Camera", line: "Line", direction: "Direction", label: "Type" };
const SHOWN = { "": "Counted", corrected: "Corrected", added: "Added", false_alarms: "False alarms" };
const AIS = ["matched", "no AIS match", "AIS feed down"];

export class Filters {
  #firstDay = null;

  constructor(onChange) {
    const [span, dates] = [menu("span", [...Object.keys(SPANS), ALL_TIME, DATES]), dateFields()];
    span.onchange = () => (dates.hidden = span.value !== DATES);
    span.onchange();
    this.form = filterForm(
      onChange,
      field("Time", span),
      dates,
      Object.entries(MENUS).map(([name, label]) => field(label, openMenu(name))),
      site.state.ais && [
        field("AIS", menu("ais", ["", ...AIS])),
        field("Vessel", input("vessel", { placeholder: "MMSI or name" })),
      ],
      field("Show", menu("shown", Object.keys(SHOWN), SHOWN)),
    );
  }

  /** `choices` is GET /choices. */
  offer(choices) {
    for (const name of Object.keys(MENUS)) offer(this.form.elements[name], choices[name]);
    this.#firstDay = choices.first_day;
  }

  /** `query` holds all but the times, which differ between the chart and the log. */
  read() {
    const { span, from, to, shown, vessel = "", ...query } = entered(this.form);
    query[/^\d{7,9}$/.test(vessel.trim()) ? "mmsi" : "name_part"] = vessel.trim();
    if (shown) query[shown] = true;
    const now = Date.parse(site.state.time);
    if (Object.hasOwn(SPANS, span)) {
      const [period, reach] = SPANS[span];
      return { query, log: null, chart: { period, since: iso(now - reach), until: iso(now + 1) } };
    }
    const log = span === DATES ? betweenDates(from, to) : {};
    const until = log.until || iso(now + 1);
    const end = Date.parse(until);
    const first = Math.max(Date.parse(this.#firstDay ?? until), end - LONGEST_CHART_MS);
    const since = log.since || iso(Math.min(first, end - DAY_MS));
    const period = end - Date.parse(since) <= 7 * DAY_MS ? "hour" : "day";
    return { query, log, chart: { period, since, until } };
  }
}
