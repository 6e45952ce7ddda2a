// The alerts, which can be watched and acknowledged, beside the rules that raise them.

import { get, latestOnly, send } from "./api.js";
import { badge, button, cardHead, el, empty, facts, field, fill, muted } from "./dom.js";
import { listen, showDialog, toast } from "./dom.js";
import { betweenDates, dateFields, entered, filterForm, menu, offer } from "./filter-form.js";
import { nothingFound, openMenu } from "./filter-form.js";
import { counted, identity, logTable, moment, particulars } from "./format.js";
import { photo, sentence, speed } from "./format.js";
import { Pages } from "./paging.js";
import { clipPlayer } from "./player.js";
import { rulesCard } from "./rules.js";
import { site } from "./site.js";

const POLL_MS = 2000;
let openCount;

/** Keep the number of open alerts beside the view's name, whichever view is shown. */
export async function watchAlerts() {
  if (!document.hidden && !site.fault) await countOpen().catch(() => {}); // The header tells of it.
  setTimeout(watchAlerts, POLL_MS);
}

async function countOpen() {
  const { open } = await get("alerts/open");
  if (open === openCount) return;
  openCount = open;
  document.querySelector("nav").style.setProperty("--open-alerts", open ? `"${open}"` : "none");
  dispatchEvent(new Event("alerts"));
}

export async function alertsView(signal) {
  const [head, log] = [cardHead("Alerts"), el("div")];

  async function acknowledge(alerts, acknowledged) {
    await send("PATCH", "alerts", { ids: alerts.map(({ id }) => id), acknowledged });
    toast(`${counted(alerts.length, "alert")} ${acknowledged ? "acknowledged" : "opened again"}.`);
    await Promise.all([load(), countOpen()]);
  }

  const columns = {
    Rule: (alert) => el("b", alert.rule),
    Camera: (alert) => alert.camera,
    About: (alert) => [about(alert), " ", identity(alert)],
    State(alert) {
      if (alert.acknowledged_time) return muted("Acknowledged");
      if (!site.about.may_change) return badge("Open", "bad");
      return button("Acknowledge", (event) => {
        event.stopPropagation(); // Or its row would open.
        acknowledge([alert], true);
      });
    },
  };

  async function show(superseded) {
    const { from, to, ...chosen } = entered(form);
    const query = { ...chosen, ...betweenDates(from, to), after: pages.after };
    const { alerts, next, rules } = await get("alerts", query, superseded);
    offer(form.elements.rule, rules);
    offer(form.elements.camera, site.state.cameras.map(({ name }) => name));
    const open = alerts.filter((alert) => !alert.acknowledged_time);
    const label = `Acknowledge these ${open.length}`;
    const all = button(label, () => acknowledge(open, true), "changes");
    fill(head, el("h2", "Alerts"), open.length > 1 && all);
    const table = logTable(alerts, "alert", (alert) => showAlert(alert, acknowledge), columns);
    const none = nothingFound(form, "alerts", "A vessel that meets a rule is listed here, with its clip.");
    fill(log, alerts.length ? table : none, pages.buttons(next));
  }

  const load = latestOnly(show, (error) =>
    fill(log, empty("The alerts cannot be shown", error.message)),
  );
  const pages = new Pages(load, head);
  const form = filterForm(
    pages.first,
    field("Show", menu("open", ["", "true"], { "": "All", true: "Not acknowledged" })),
    field("Rule", openMenu("rule")),
    field("Camera", openMenu("camera")),
    dateFields(),
  );
  listen({ alerts: () => load() }, signal);
  load();
  return [form, el(".split", el("section.card.alerts", head, log), await rulesCard(signal))];
}

function about(alert) {
  const isSpeeding = alert.detail.includes("faster than");
  return [alert.label, alert.detail, isSpeeding && speed(alert)].filter(Boolean).join(" · ");
}

function showAlert(alert, acknowledge) {
  const still = el(".enlarged", photo(alert));
  const evidence = alert.track ? clipPlayer(`clips/${alert.id}`, { fallback: still }).node : still;
  const details = facts({
    Camera: alert.camera,
    Cause: sentence(alert.detail),
    Type: alert.label,
    Direction: alert.direction,
    ...particulars(alert),
    Acknowledged: alert.acknowledged_time && moment(alert.acknowledged_time),
  });
  const settle = (acknowledged) => () =>
    acknowledge([alert], acknowledged).then(() => dialog.close());
  const action = alert.acknowledged_time
    ? button("Open again", settle(false))
    : button("Acknowledge", settle(true), "primary");
  const dialog = showDialog(
    `${alert.rule}, ${moment(alert.time)}`,
    el(".details", el(".evidence", evidence), el(".summary", alert.track && photo(alert), details)),
    el(".card-foot.changes", action),
  );
}
