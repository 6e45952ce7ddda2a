// Signing in, the header, and moving between views.

import { alertsView, watchAlerts } from "./alerts.js";
import { get, send } from "./api.js";
import { camerasView } from "./cameras.js";
import { checkView } from "./check.js";
import { detectView } from "./detect.js";
import { button, el, empty, faultText, field, fill, toast } from "./dom.js";
import { editorView } from "./editor.js";
import { eventsView } from "./events.js";
import { counted } from "./format.js";
import { liveView } from "./live.js";
import { passagesView } from "./passages.js";
import { onState, poll, site } from "./site.js";
import { teachView } from "./teach.js";

const $ = (selector) => document.querySelector(selector);
const SITE_TABS = {
  live: liveView,
  passages: passagesView,
  alerts: alertsView,
  events: eventsView,
  check: checkView,
  teach: teachView,
  cameras: camerasView,
  detect: detectView,
};
let leaving;

const mayLeave = () => dispatchEvent(new Event("beforeview", { cancelable: true }));

/** A view is a function from an abort signal, which fires when it is left, to its elements. */
async function showView(change) {
  if (!mayLeave()) return history.pushState(null, "", change.oldURL);
  const tabs = site.about.time_zone ? SITE_TABS : { detect: detectView };
  const [, wanted, camera] = location.hash.split("?")[0].split("/").map(decodeURIComponent);
  const tab = Object.hasOwn(tabs, wanted) ? wanted : Object.keys(tabs)[0];
  const link = (name) =>
    el("a", { href: `#/${name}`, ariaCurrent: name === tab ? "page" : null }, name);
  fill($("nav"), Object.keys(tabs).map(link));

  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  const view = tab === "live" && camera && site.about.may_change ? editorView : tabs[tab];
  try {
    const content = await view(signal, camera);
    if (signal.aborted) return;
    // Or the focus would pass to whichever control stands in the same place in the new view.
    if ($("main").contains(document.activeElement)) $("main").focus({ preventScroll: true });
    fill($("main"), content);
  } catch (error) {
    if (!signal.aborted) fill($("main"), empty("This cannot be shown", error.message));
  }
}

let shownProblems;

function showHealth(state) {
  const problems = site.fault ? [`${site.fault} What you see is out of date.`] : state.problems;
  if (JSON.stringify(problems) === shownProblems) return;
  shownProblems = JSON.stringify(problems);
  document.body.classList.toggle("stale", Boolean(site.fault));
  const summary = problems.length ? counted(problems.length, "problem") : "All is well";
  const dot = el(`span.dot.${problems.length ? "bad" : "good"}`);
  const lines = problems.map((problem) => el("p", problem));
  fill($("#health"), dot, site.fault ? "No contact" : summary);
  fill($("#problems"), lines);
}

function signInView() {
  const token = el("input", { type: "password", required: true, autocomplete: "current-password" });
  const fault = faultText();
  const wrong = "That is not this console's token.";
  async function onsubmit(event) {
    event.preventDefault();
    const typed = token.value.trim();
    if (/[^ -~]/.test(typed)) return fill(fault, wrong); // No header can carry it.
    try {
      await send("POST", "session", undefined, { Authorization: `Bearer ${typed}` });
      location.reload();
    } catch (error) {
      fill(fault, error.status === 401 ? wrong : error.message);
    }
  }
  return el(
    "form.card.sign-in",
    { onsubmit },
    el("h1", "Sign in"),
    el("p.muted", "Enter the token that this service was started with."),
    field("Token", token),
    fault,
    el("button.primary", "Sign in"),
  );
}

async function signOut() {
  if (!mayLeave()) return;
  leaving.abort();
  await send("DELETE", "session");
  location.reload();
}

addEventListener(
  "unhandledrejection",
  ({ reason }) => reason.name === "AbortError" || toast(reason.message),
);
try {
  site.about = await get("about");
  addEventListener("signedout", () => location.reload(), { once: true });
  document.body.classList.toggle("reader", !site.about.may_change);
  if (!site.about.may_change) $("header").append(el("span.read-only", "Read only"));
  if (site.about.has_token) $("header").append(button("Sign out", signOut, "quiet"));
  if (site.about.time_zone) {
    site.state = await get("cameras");
    if (!site.state.cameras.length && !location.hash) history.replaceState(null, "", "#/cameras");
    poll();
    watchAlerts();
    onState(showHealth);
  }
  addEventListener("hashchange", showView);
  await showView();
} catch (error) {
  fill($("main"), error.status === 401 ? signInView() : empty("No contact", error.message));
}
