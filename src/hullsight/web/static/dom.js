// Building the page. A string always becomes a text node, never markup.

/** `tag` may carry classes, as in "p.hint". Properties may be left out. */
export function el(tag, ...rest) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name || "div");
  node.classList.add(...classes);
  if (rest[0]?.constructor === Object) {
    const { style, dataset, ...properties } = rest.shift();
    for (const [key, value] of Object.entries(style ?? {})) node.style.setProperty(key, value);
    Object.assign(node.dataset, dataset);
    Object.assign(node, properties);
  }
  return fill(node, rest);
}

export function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  return fill(node, children);
}

/** Replace a node's children. Lists are flattened, and null and false are left out. */
export function fill(node, ...children) {
  const restoreFocus = node.contains(document.activeElement) && noteFocus(node);
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  if (restoreFocus) restoreFocus();
  return node;
}

/** Fill a node only if its children would change, so that a press or a selection is not lost. */
export function refill(node, children) {
  const now = node.childNodes;
  const isSame = (child, index) => child === now[index] || child === now[index].data;
  if (children.length !== now.length || !children.every(isSame)) fill(node, children);
}

/** Gives a function that focuses the control which has taken the focused one's name or place. */
function noteFocus(node) {
  const controls = () => [...node.querySelectorAll("a, button, input, [tabindex]")];
  const name = (control) => control.ariaLabel ?? (control.labels?.[0] ?? control).textContent;
  const focused = document.activeElement;
  const [place, wanted] = [controls().indexOf(focused), name(focused)];
  return () => {
    if (place < 0) return;
    const now = controls();
    const distance = (control) => Math.abs(now.indexOf(control) - place);
    const nearest = now.toSorted((a, b) => distance(a) - distance(b));
    // Another input would open a phone's keyboard unasked.
    const heir =
      nearest.find((control) => name(control) === wanted) ??
      nearest.find((control) => !control.matches("input"));
    heir?.focus({ preventScroll: true });
  };
}

export const percent = (share) => `${share * 100}%`;
export const field = (label, control) => el("label.field", el("span", label), control);
export const tick = (label, input) => el("label.tick", input, label);
export const checkbox = (checked, more) => el("input", { type: "checkbox", checked, ...more });
export const empty = (title, ...text) => el(".empty", el("strong", title), el("p", text));
export const cardHead = (title, ...rest) => el(".card-head", el("h2", title), rest);
export const faultText = (text) => el("p.fault", { role: "alert" }, text);
export const swatch = (background) => el("span.swatch", { style: { background } });
export const muted = (text) => el("span.muted", text);
export const badge = (text, tone = "neutral") => el(`span.badge.${tone}`, text);
export const option = (value, text = value) => el("option", { value }, text);
export const button = (label, onclick, kind = "plain") =>
  el(`button.${kind}`, { type: "button", onclick }, label);

/** Call each of `listeners` on the window's event of its name, until `signal` aborts. */
export function listen(listeners, signal) {
  for (const [name, each] of Object.entries(listeners)) addEventListener(name, each, { signal });
}

/** A list of names and values, without those that have no value. */
export const facts = (values) =>
  el(
    "dl.facts",
    Object.entries(values).map(([name, value]) => value && [el("dt", name), el("dd", value)]),
  );

/** A dialog that is gone once closed. */
export function showDialog(title, ...content) {
  // The browser gives focus back only to the very control that had it, which may be drawn anew.
  const opener = document.activeElement;
  const restoreFocus = noteFocus(opener.closest("dialog, main") ?? document.body);
  function onclose() {
    dialog.remove();
    if (!opener.isConnected && document.activeElement === document.body) restoreFocus();
  }
  const dialog = el("dialog", { ariaLabel: title, onclose });
  dialog.addEventListener("mousedown", (event) => event.target === dialog && dialog.close());
  const close = button("Close", () => dialog.close());
  fill(dialog, cardHead(title, close), content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

let toastTimer;

export function toast(text) {
  const node = document.querySelector("#toast");
  fill(node, text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(node), 5000);
}
