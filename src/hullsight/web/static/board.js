// The picture on which boxes are drawn, moved and resized, by mouse or by touch.

import { el, fill, percent, svg } from "./dom.js";
import { classColour } from "./format.js";
import { at } from "./overlay.js";
import { clamp, Zoom } from "./zoom.js";

const DRAG_PX = 4;
const LEAST_SIDE = 2;
/** The edges of [left, top, right, bottom] that each grip moves. */
const GRIPS = { nw: [0, 1], ne: [2, 1], sw: [0, 3], se: [2, 3], n: [1], s: [3], w: [0], e: [2] };
const area = ([left, top, right, bottom]) => (right - left) * (bottom - top);
const holds = ([left, top, right, bottom], [x, y]) =>
  left <= x && x <= right && top <= y && y <= bottom;

/** A box whose `edges` have gone by [right, down], or null if nothing is left of it. */
export function stretched(xyxy, edges, step, { width, height }) {
  const [x1, y1, x2, y2] = xyxy.map((edge, index) => {
    const moved = edge + (edges.includes(index) ? step[index % 2] : 0);
    return Math.round(clamp(moved, 0, index % 2 ? height : width) * 10) / 10;
  });
  if (Math.min(Math.abs(x2 - x1), Math.abs(y2 - y1)) < LEAST_SIDE) return null;
  return [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
}

/** A box that has gone by [right, down], as far as the frame lets it. */
export function shifted(xyxy, [right, down], frame) {
  const [x1, y1, x2, y2] = xyxy;
  const step = [clamp(right, -x1, frame.width - x2), clamp(down, -y1, frame.height - y2)];
  return stretched(xyxy, [0, 1, 2, 3], step, frame);
}

/**
 * `onSelect(index)` is told of a tap, with -1 for the water, and `onDrawn(index, xyxy)` of a
 * finished drag, with -1 for a new box. Only the selected box is moved, so that a new one can
 * start inside another.
 */
export class Board {
  #boxes = [];
  #selected = -1;
  #pointers = new Map();
  #gesture = null;
  #layer = el(".layer");
  #masks;
  pans = false;

  constructor(frame, src, { onSelect, onDrawn }) {
    Object.assign(this, { frame, onSelect, onDrawn });
    const picture = el("img", { src, alt: "", draggable: false });
    picture.onerror = () => picture.replaceWith(el("p.lost", "The picture cannot be loaded."));
    this.#masks = drawMasks(frame.masks);
    const focus = frame.focus && el(".spot", { style: this.#placed(frame.focus) });
    const sheet = el(".sheet", picture, this.#masks, focus, this.#layer);
    const ariaLabel = "The frame. Its keys are listed under Keys.";
    const style = { "--aspect": frame.width / frame.height };
    this.node = el(".board", { tabIndex: 0, role: "application", ariaLabel, style }, sheet);
    this.zoom = new Zoom(this.node, sheet);
    this.node.onpointerdown = (event) => this.#press(event);
    this.node.onpointermove = (event) => this.#move(event);
    this.node.onpointerup = this.node.onpointercancel = (event) => this.#release(event);
    this.node.oncontextmenu = (event) => event.preventDefault();
    this.node.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
  }

  get isDragging() {
    return Boolean(this.#gesture);
  }

  show(boxes, selected, isMasked) {
    [this.#boxes, this.#selected] = [boxes, selected];
    this.#masks.classList.toggle("lifted", !isMasked);
    this.#draw();
  }

  shares(xyxy) {
    return xyxy.map((edge, index) => edge / (index % 2 ? this.frame.height : this.frame.width));
  }

  /** The frame's pixel at a place in the window. */
  pixelAt(place) {
    const [x, y] = this.zoom.pointAt(place);
    return [x * this.frame.width, y * this.frame.height];
  }

  cancel() {
    this.#gesture = null;
    this.#draw();
  }

  #placed(xyxy) {
    const [left, top, right, bottom] = this.shares(xyxy);
    return { ...at([left, top]), width: percent(right - left), height: percent(bottom - top) };
  }

  #draw() {
    const { index, xyxy: dragged } = this.#gesture ?? {};
    const nodes = this.#boxes.map(({ label, kind, xyxy }, each) => {
      const style = this.#placed((each === index && dragged) || xyxy);
      const grips = Object.keys(GRIPS).map((grip) => el(`i.grip.${grip}`, { dataset: { grip } }));
      const isSelected = each === this.#selected;
      const name = kind !== "unsure" && el("span", label);
      style["--colour"] = classColour(label);
      const node = el(`.box.${kind}`, { style }, name, isSelected && grips);
      node.classList.toggle("selected", isSelected);
      node.classList.toggle("at-right", xyxy[0] > 0.8 * this.frame.width);
      node.classList.toggle("at-top", xyxy[1] < 0.06 * this.frame.height);
      return node;
    });
    const fresh = index === -1 && dragged && el(".box.fresh", { style: this.#placed(dragged) });
    fill(this.#layer, nodes, fresh);
  }

  #press(event) {
    this.node.setPointerCapture(event.pointerId);
    this.node.focus({ preventScroll: true }); // This also hands in a name that is being typed.
    this.#pointers.set(event.pointerId, this.zoom.place(event));
    if (this.#pointers.size > 1 || event.button || this.pans) {
      const { middle, spread } = this.#fingers();
      const held = { point: this.zoom.pointAt(middle), spread, factor: this.zoom.factor };
      const mayTap = this.#pointers.size === 1 && !event.button;
      this.#gesture = { held, start: event, from: this.pixelAt(middle), isTap: mayTap };
      return this.#draw();
    }
    const from = this.pixelAt(this.zoom.place(event));
    const [edges, own] = [GRIPS[event.target.dataset.grip], this.#boxes[this.#selected]?.xyxy];
    const gesture = { start: event, from, isTap: true, index: this.#selected };
    if (own && edges) gesture.shape = (step) => stretched(own, edges, step, this.frame);
    else if (own && holds(own, from)) gesture.shape = (step) => shifted(own, step, this.frame);
    else {
      gesture.index = -1;
      gesture.shape = (step) => stretched([...from, ...from], [2, 3], step, this.frame);
    }
    this.#gesture = gesture;
  }

  #move(event) {
    const gesture = this.#gesture;
    if (!this.#pointers.has(event.pointerId)) return;
    this.#pointers.set(event.pointerId, this.zoom.place(event));
    if (!gesture) return;
    const { clientX, clientY } = gesture.start;
    gesture.isTap &&= Math.hypot(event.clientX - clientX, event.clientY - clientY) < DRAG_PX;
    if (gesture.isTap) return;
    const { middle, spread } = this.#fingers();
    if (gesture.held) {
      const { factor, point, spread: first } = gesture.held;
      return this.zoom.show(factor * (first ? spread / first : 1), point, middle);
    }
    gesture.xyxy = gesture.shape(this.pixelAt(middle).map((to, axis) => to - gesture.from[axis]));
    this.#draw();
  }

  #release(event) {
    const gesture = this.#gesture;
    this.#pointers.delete(event.pointerId);
    this.cancel();
    if (!gesture || event.type === "pointercancel") return;
    if (gesture.isTap) this.onSelect(this.#boxAt(gesture.from));
    else if (gesture.xyxy) this.onDrawn(gesture.index, gesture.xyxy);
  }

  /** The smallest box at a pixel or, if that is selected already, the next larger. */
  #boxAt(pixel) {
    const reach = (2 * DRAG_PX * this.frame.width) / this.node.clientWidth / this.zoom.factor;
    const roomy = (xyxy) => xyxy.map((edge, index) => edge + (index < 2 ? -reach : reach));
    const hits = [...this.#boxes.keys()]
      .filter((index) => holds(roomy(this.#boxes[index].xyxy), pixel))
      .sort((a, b) => area(this.#boxes[a].xyxy) - area(this.#boxes[b].xyxy));
    return hits[(hits.indexOf(this.#selected) + 1) % hits.length] ?? -1;
  }

  #fingers() {
    const [[x1, y1], [x2, y2] = [x1, y1]] = this.#pointers.values();
    const spread = Math.hypot((x2 - x1) * this.frame.width, (y2 - y1) * this.frame.height);
    return { middle: [(x1 + x2) / 2, (y1 + y2) / 2], spread };
  }

  #wheel(event) {
    if (this.zoom.factor === 1 && event.deltaY > 0) return; // The page scrolls on.
    event.preventDefault();
    const turn = clamp(event.deltaMode ? event.deltaY * 30 : event.deltaY, -120, 120);
    this.zoom.by(Math.exp(-turn / (event.ctrlKey ? 100 : 300)), this.zoom.place(event));
  }
}

/** Shades what lies outside the water or under an ignore mask. */
function drawMasks({ water, ignore }) {
  const all = (fill) => svg("rect", { width: 1, height: 1, fill });
  const outlines = (polygons, fill) =>
    polygons.map((points) => svg("polygon", { points: points.join(" "), fill }));
  const hidden = [water.length > 0 && all("#fff"), outlines(water, "#000"), outlines(ignore, "#fff")];
  const shade = all("#07121c99");
  shade.setAttribute("mask", "url(#masked)");
  const attributes = { class: "shade", viewBox: "0 0 1 1", preserveAspectRatio: "none" };
  return svg("svg", attributes, svg("mask", { id: "masked" }, hidden), shade);
}
