// A form of filters that lives in the page's address, so that it outlasts a reload and Back.

import { withQuery } from "./api.js";
import { el, empty, field, fill, option } from "./dom.js";

export const DAY_MS = 86_400_000;
export const iso = (milliseconds) => new Date(milliseconds).toISOString();
export const entered = (form) => Object.fromEntries(new FormData(form));

const kept = (name) => new URLSearchParams(location.hash.split("?")[1]).get(name) ?? "";
const options = (values, names = { "": "All" }) =>
  values.map((value) => option(value, Object.hasOwn(names, value) ? names[value] : value));

export function filterForm(onChange, ...fields) {
  const [view] = location.hash.split("?");
  function onchange() {
    // A field that is left by Back still tells of its change.
    if (location.hash.split("?")[0] !== view) return;
    history.replaceState(null, "", withQuery(view, entered(form)));
    onChange();
  }
  const onsubmit = (event) => event.preventDefault();
  const form = el("form.filters", { onchange, onsubmit }, fields);
  return form;
}

export function menu(name, values, names) {
  const value = values.includes(kept(name)) ? kept(name) : values[0];
  return Object.assign(el("select", { name }, options(values, names)), { value });
}

/** A menu whose values come later, through `offer`. */
export const openMenu = (name) => menu(name, [...new Set(["", kept(name)])]);

/** A menu that is up to date is left alone, as it may be open. */
export function offer(select, choices) {
  const [values, chosen] = [[...new Set(["", ...choices, select.value])], select.value];
  select.parentElement.hidden = values.length < 3 && !chosen; // There is nothing to choose.
  if (values.length !== select.length || values.some((value, at) => value !== select[at].value))
    fill(select, options(values)).value = chosen;
}

export const noMatch = (things) =>
  empty(`No ${things} match`, "Choose a longer time, or fewer filters.");

/** What an empty log shows: `hint`, unless it is the filters that have emptied it. */
export const nothingFound = (form, things, hint) =>
  Object.values(entered(form)).some(Boolean) ? noMatch(things) : empty(`No ${things} yet`, hint);

export const input = (name, more) => el("input", { name, ...more, value: kept(name) });

export function dateFields() {
  const date = { type: "date", min: "1970-01-02", max: "2999-01-01" };
  return el(".dates", field("From", input("from", date)), field("To", input("to", date)));
}

/** The API's `since` and `until` for those two fields, whose last day is included. */
export const betweenDates = (from, to) => ({
  since: from,
  until: to && iso(Date.parse(to) + DAY_MS).slice(0, 10),
});
