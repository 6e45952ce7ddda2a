// Asking for the printable report of a month, or of any days.

import { download, get, withQuery } from "./api.js";
import { button, el, faultText, field, fill, option, showDialog, toast } from "./dom.js";
import { betweenDates, entered } from "./filter-form.js";
import { siteTime } from "./format.js";

const MONTH = new Intl.DateTimeFormat("en-GB", { month: "long", year: "numeric", timeZone: "UTC" });
const monthOf = (time) => siteTime(time).slice(0, 7);

export const reportButton = () =>
  button("Report", async () => showReport((await get("choices")).first_day));

function months(firstDay) {
  const [first, found] = [monthOf(firstDay ?? Date.now()), []];
  const month = new Date(monthOf(Date.now()));
  do {
    found.push(option(month.toISOString().slice(0, 7), MONTH.format(month)));
    month.setUTCMonth(month.getUTCMonth() - 1);
  } while (found.at(-1).value > first);
  return found;
}

function showReport(firstDay) {
  const month = el("select", { name: "month" }, months(firstDay), option("", "Other days…"));
  const date = (name) => el("input", { name, type: "date" });
  const dates = el(".dates", { hidden: true }, field("From", date("from")), field("To", date("to")));
  const [fault, make] = [faultText(), el("button.primary", "Download report")];
  month.onchange = () => (dates.hidden = Boolean(month.value));

  async function onsubmit(event) {
    event.preventDefault();
    const { from, to } = entered(form);
    make.disabled = true;
    try {
      const query = month.value ? { month: month.value } : betweenDates(from, to);
      await download(withQuery("report", query));
      dialog.close();
      toast("Open the file to read it, or to print it as a PDF.");
    } catch (error) {
      fill(fault, error.message);
    } finally {
      make.disabled = false;
    }
  }

  const form = el("form.inline", { onsubmit }, field("Period", month), dates, make, fault);
  const dialog = showDialog("Traffic report", el(".adding", form));
  dialog.classList.add("narrow");
}
