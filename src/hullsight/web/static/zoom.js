// Zooming and panning a picture inside a window of the same shape.

import { percent } from "./dom.js";

const MAX_ZOOM = 24;
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** `sheet` fills `port` at a zoom of 1. Places in the port are shares of its sides. */
export class Zoom {
  factor = 1;
  #corner = [0, 0];

  constructor(port, sheet) {
    Object.assign(this, { port, sheet });
  }

  /** Where a pointer is in the port. */
  place({ clientX, clientY }) {
    const { left, top, width, height } = this.port.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height];
  }

  /** The point of the picture, in shares of its sides, that shows at a place in the port. */
  pointAt(place) {
    return place.map((share, axis) => (share - this.#corner[axis]) / this.factor);
  }

  /** Take a zoom, with `point` of the picture as near to `place` as its edges allow. */
  show(factor, point, place = [0.5, 0.5]) {
    this.factor = clamp(factor, 1, MAX_ZOOM);
    this.#corner = place.map((share, axis) =>
      clamp(share - point[axis] * this.factor, 1 - this.factor, 0),
    );
    const [[left, top], side] = [this.#corner.map(percent), percent(this.factor)];
    Object.assign(this.sheet.style, { left, top, width: side, height: side });
  }

  by(ratio, place = [0.5, 0.5]) {
    this.show(this.factor * ratio, this.pointAt(place), place);
  }

  pan([right, down]) {
    this.show(this.factor, this.pointAt([0.5 + right, 0.5 + down]));
  }

  /** Fill about a third of the port with a box, given in shares of the picture. */
  onto([left, top, right, bottom]) {
    const factor = Math.min(0.35 / Math.max(right - left, bottom - top), MAX_ZOOM / 3);
    this.show(factor, [(left + right) / 2, (top + bottom) / 2]);
  }

  /** Pan to a box, if it is out of sight. */
  reveal([left, top, right, bottom]) {
    const [[x1, y1], [x2, y2]] = [this.pointAt([0, 0]), this.pointAt([1, 1])];
    if (right < x1 || left > x2 || bottom < y1 || top > y2)
      this.show(this.factor, [(left + right) / 2, (top + bottom) / 2]);
  }
}
