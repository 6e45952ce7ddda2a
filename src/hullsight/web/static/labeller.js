// Labelling one frame: its picture, the list of its boxes, and the keys.

import { Board, shifted, stretched } from "./board.js";
import { badge, button, cardHead, checkbox, el, facts, faultText, fill, muted } from "./dom.js";
import { option, swatch } from "./dom.js";
import { classColour, counted, moment, sentence } from "./format.js";
import { Labels } from "./labels.js";
import { site } from "./site.js";

export const STATUSES = {
  offered: ["To label", "neutral"],
  draft: ["Started", "notice"],
  complete: ["Complete", "good"],
  discarded: ["Discarded", "neutral"],
};
const REASONS = {
  "near a miss": "Someone added a passage that was missed at about this time.",
  "broken track": "A vessel was lost from sight, and was expected at the ring.",
  "doubtful box": "The model could not decide about what is at the ring.",
  "motion with no box": "Something kept moving at the ring, and the model saw no vessel.",
  "new light": "No other frame of this camera has this light.",
};
const KEYS = {
  "Drag": "Draw a box, or move or resize the selected one",
  "Wheel, + −": "Zoom. 0 shows all, and F the box or the ring",
  "Right button": "Pan. So do the arrows, if no box is selected",
  "B": "Add a box in the middle",
  "[ ]": "Select the previous or next box",
  "Arrows": "Move it, or with Shift resize it",
  "1 to 9, T": "Give it that type, or type a name",
  "V, U": "It is a vessel, or it is unsure",
  "Delete": "Delete it",
  "Ctrl+Z, Ctrl+Y": "Undo and redo",
  "C, X": "Complete or discard the frame",
  "N, P": "Next or previous frame",
};
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const LOOKING = /^[-+=0fnp]$/i; // The keys that change nothing.
let lastType;

export const pictureOf = (frame) => `teach/frames/${encodeURIComponent(frame.id)}/picture`;

/** `onChange()` follows each change and each save, and `go(step)` opens another frame. */
export class Labeller {
  #selected = -1;
  #rows = el("ul.box-list");
  #types = el("datalist", { id: "box-types" });
  #legend = el("p.hint.legend.changes");
  #state = el("span.actions");
  #fault = el(".actions.save-fault");
  #foot = el(".card-foot");
  #undo = button("Undo", () => this.labels.undo(), "changes");
  #redo = button("Redo", () => this.labels.redo(), "changes");
  #pan = button("Pan", () => this.#setPans(!this.board.pans), "changes");
  #covers = checkbox(false);
  #clear = button("Delete the unsure", () => this.#removeUnsure(), "quiet.changes");
  #listed;

  constructor(frame, types, { onChange, go, signal }) {
    Object.assign(this, { frame, types, go, signal });
    this.labels = new Labels(frame, () => (this.#show(), onChange()), signal);
    this.board = new Board(frame, pictureOf(frame), {
      onSelect: (index) => this.#select(index),
      onDrawn: (index, xyxy) => (index < 0 ? this.#add(xyxy) : this.#edit(index, { xyxy })),
    });
    this.#covers.onchange = () => this.labels.change({ covers_masked: this.#covers.checked });
    this.#setPans(!site.about.may_change);
    this.nodes = [this.#pictureCard(), this.#boxCard()];
    this.#show();
  }

  get #boxes() {
    return this.labels.now.boxes;
  }

  /** Take a name that is still being typed. */
  handIn() {
    if (this.#rows.contains(document.activeElement)) document.activeElement.onchange?.();
  }

  /** Gives whether the key meant something. */
  press({ key, shiftKey, ctrlKey, metaKey, repeat }) {
    const { labels, board } = this;
    if (board.isDragging) return key === "Escape" && !board.cancel();
    const [index, count] = [this.#selected, this.#boxes.length];
    const history = { z: shiftKey ? labels.redo : labels.undo, y: labels.redo };
    const onBox = index >= 0 && {
      delete: () => this.#remove(index),
      backspace: () => this.#remove(index),
      escape: () => this.#select(-1),
      v: () => this.#edit(index, {}),
      u: () => this.#edit(index, { kind: "unsure" }),
      t: () => this.#rows.children[index].querySelector("input").focus(),
    };
    const plain = {
      ...onBox,
      "+": () => board.zoom.by(1.5),
      "=": () => board.zoom.by(1.5),
      "-": () => board.zoom.by(1 / 1.5),
      0: () => board.zoom.by(0),
      "]": () => count && this.#select((index + 1) % count),
      "[": () => count && this.#select((Math.max(index, 0) + count - 1) % count),
      f: () => this.#closeIn(),
      b: () => this.#addInMiddle(),
      c: () => repeat || this.#finish("complete"),
      x: () => repeat || this.#discard(),
      n: () => this.go(1),
      p: () => this.go(-1),
    };
    this.#knownTypes().forEach((label, number) => {
      if (onBox) plain[number + 1] = () => this.#edit(index, { label });
    });
    if (STEPS[key] && document.activeElement === board.node)
      plain[key.toLowerCase()] = () => this.#nudge(STEPS[key], shiftKey);
    if (!site.about.may_change && !LOOKING.test(key)) return false;
    const action = (ctrlKey || metaKey ? history : plain)[key.toLowerCase()];
    action?.();
    return Boolean(action);
  }

  #pictureCard() {
    const { frame, board } = this;
    const named = (text, ariaLabel, onclick) => Object.assign(button(text, onclick), { ariaLabel });
    const tools = [
      this.#undo,
      this.#redo,
      named("−", "Zoom out", () => board.zoom.by(1 / 1.5)),
      named("+", "Zoom in", () => board.zoom.by(1.5)),
      button("Fit", () => board.zoom.by(0)),
      this.#pan,
      button("Add a box", () => this.#addInMiddle(), "changes"),
    ];
    const look = frame.focus && button("Look closer", () => this.#closeIn(frame.focus), "quiet");
    return el(
      "section.card",
      cardHead([frame.camera, muted(` ${moment(frame.time)}`)], this.#state),
      el("p.why", el("b", `${sentence(frame.reason)}. `), REASONS[frame.reason], " ", look),
      el(".tools", tools),
      board.node,
      this.#fault,
      this.#foot,
    );
  }

  #boxCard() {
    const { water, ignore } = this.frame.masks;
    const covers = el(
      "label.tick.covers.changes",
      { hidden: !water.length && !ignore.length },
      this.#covers,
      "I have boxed the vessels in the shaded part too. Otherwise it is left out.",
    );
    const keys = el("details.keys.changes", el("summary", "Keys"), facts(KEYS));
    const head = cardHead("Boxes", this.#clear);
    return el("section.card", head, this.#rows, this.#types, this.#legend, covers, keys);
  }

  #show() {
    const { now, fault, isSaved, canUndo, canRedo } = this.labels;
    if (this.#selected >= now.boxes.length) this.#selected = -1;
    this.board.show(now.boxes, this.#selected, !now.covers_masked);
    this.#undo.ariaDisabled = !canUndo;
    this.#redo.ariaDisabled = !canRedo;
    this.#clear.hidden = !now.boxes.some(isUnsure);
    this.#covers.checked = now.covers_masked;
    const saving = fault ? "Not saved" : isSaved ? this.frame.revision > 0 && "Saved" : "Saving";
    fill(this.#state, saving && muted(saving), badge(...STATUSES[now.status]));
    this.#showFault(fault);
    this.#showRows();
    const types = this.#knownTypes();
    fill(this.#types, types.map((type) => option(type)));
    const numbered = types.slice(0, 9).map((type, index) => [el("kbd", index + 1), ` ${type} `]);
    fill(this.#legend, numbered.map((each) => el("span", each)));
    if (this.#foot.dataset.shows !== footKey(now)) this.#showFoot(now);
  }

  #showFault(fault) {
    if (this.#fault.shown === fault?.message) return;
    this.#fault.shown = fault?.message;
    const choices =
      fault?.status === 409
        ? [
            button("Keep mine", () => this.labels.overwrite()),
            button("Show theirs", () => this.labels.reload()),
          ]
        : button("Try again", () => this.labels.save());
    fill(this.#fault, fault && [faultText(`Your changes are not saved. ${fault.message}`), choices]);
  }

  #showFoot(now) {
    const unsure = now.boxes.filter(isUnsure).length;
    const left = unsure ? ` ${sentence(counted(unsure, "unsure area"))} will be left out.` : "";
    const reopen = () => this.labels.change({ status: "draft" });
    const isOpen = now.status === "offered" || now.status === "draft";
    this.#foot.dataset.shows = footKey(now);
    fill(
      this.#foot,
      el("p.hint.changes", `Mark it complete once every vessel has a box, and nothing else has.${left}`),
      button("Previous", () => this.go(-1)),
      button("Next", () => this.go(1)),
      now.status !== "discarded" && button("Discard", once(() => this.#discard()), "danger.changes"),
      isOpen
        ? button("Mark complete", once(() => this.#finish("complete")), "primary.changes")
        : button("Reopen", once(reopen), "changes"),
    );
  }

  /** Rows are changed in place, or a save would take away what is being typed or clicked. */
  #showRows() {
    if (this.#listed !== this.#boxes.length) {
      const rows = this.#boxes.map((_, index) => this.#row(index));
      fill(this.#rows, rows.length ? rows : el("li.hint", "None. ", el("span.changes", "Drag around each vessel.")));
      this.#listed = rows.length;
    }
    this.#boxes.forEach((box, index) => this.#rows.children[index].show(box));
  }

  #row(index) {
    const number = index + 1;
    const name = el("input.changes", { ariaLabel: `Type of box ${number}`, maxLength: 80 });
    name.setAttribute("list", this.#types.id);
    name.onfocus = () => (this.#select(index), name.select());
    name.onkeydown = ({ key }) => {
      if (key === "Enter" || key === "Escape") this.board.node.focus();
    };
    name.onchange = () => {
      const [label, box] = [name.value.trim(), this.#boxes[index]];
      if (!label) name.value = name.shown;
      else if (box && label !== name.shown) this.#edit(index, { label });
    };
    const kinds = { vessel: "Vessel", unsure: "Unsure", suggested: "Model's" };
    const kind = el("select.changes", { ariaLabel: `State of box ${number}` });
    fill(kind, Object.entries(kinds).map(([value, text]) => option(value, text)));
    kind.options[2].hidden = true;
    kind.onchange = () => this.#edit(index, { kind: kind.value });
    const remove = button("✕", () => this.#remove(index), "quiet.changes");
    remove.ariaLabel = `Delete box ${number}`;
    const colour = swatch("none");
    const words = el("span", { hidden: site.about.may_change });
    const row = el("li", colour, words, name, kind, remove);
    row.onclick = ({ target }) => target === remove || this.#select(index);
    row.show = (box) => {
      if (name.shown !== box.label) name.value = name.shown = box.label;
      kind.value = box.kind;
      if (!words.hidden) fill(words, box.label, muted(` · ${kinds[box.kind]}`));
      colour.style.background = classColour(box.label);
      row.classList.toggle("selected", index === this.#selected);
    };
    return row;
  }

  #knownTypes() {
    return [...new Set([...this.types, ...this.#boxes.map((box) => box.label)])];
  }

  #setPans(pans) {
    this.board.pans = this.#pan.ariaPressed = pans;
    this.board.node.classList.toggle("pans", pans);
  }

  #select(index) {
    this.#selected = index;
    if (index >= 0) this.board.zoom.reveal(this.board.shares(this.#boxes[index].xyxy));
    this.#show();
  }

  #add(xyxy) {
    const label = lastType ?? this.types[0];
    this.#selected = this.#boxes.length;
    this.labels.change({ boxes: [...this.#boxes, { label, xyxy, kind: "vessel" }] });
  }

  #addInMiddle() {
    const corners = [...this.board.pixelAt([0.42, 0.44]), ...this.board.pixelAt([0.58, 0.56])];
    const xyxy = stretched(corners, [], [0, 0], this.frame);
    if (xyxy) this.#add(xyxy);
    this.board.node.focus({ preventScroll: true });
  }

  /** Whatever a person does to a box confirms it, unless they say otherwise. */
  #edit(index, part) {
    lastType = part.label ?? lastType;
    const box = { ...this.#boxes[index], kind: "vessel", ...part };
    this.labels.change({ boxes: this.#boxes.with(index, box) });
  }

  #remove(index) {
    this.#selected = -1;
    this.labels.change({ boxes: this.#boxes.toSpliced(index, 1) });
    if (!this.#boxes.length) this.board.node.focus({ preventScroll: true });
  }

  #removeUnsure() {
    this.#selected = -1;
    this.board.node.focus({ preventScroll: true });
    this.labels.change({ boxes: this.#boxes.filter((box) => !isUnsure(box)) });
  }

  #nudge(direction, resizes) {
    const { board, frame } = this;
    const box = this.#boxes[this.#selected];
    if (!box) return board.zoom.pan(direction.map((sign) => sign * 0.2));
    const step = direction.map((sign) => sign * Math.ceil(frame.width / 400 / board.zoom.factor));
    const xyxy = resizes ? stretched(box.xyxy, [2, 3], step, frame) : shifted(box.xyxy, step, frame);
    if (xyxy) this.#edit(this.#selected, { xyxy });
  }

  #closeIn(xyxy = this.#boxes[this.#selected]?.xyxy ?? this.frame.focus) {
    if (xyxy) this.board.zoom.onto(this.board.shares(xyxy));
  }

  #discard() {
    const hasWork = ["draft", "complete"].includes(this.labels.now.status);
    if (!hasWork || confirm("Discard this frame with its labels?")) this.#finish("discarded");
  }

  async #finish(status) {
    this.labels.change({ status });
    if ((await this.labels.save()) && !this.signal.aborted) this.go(1, { isDone: true });
  }
}

/** The second half of a double click would fall on the next frame, which nobody has seen. */
const once = (action) => (click) => click.detail > 1 || action();
const isUnsure = (box) => box.kind === "unsure";
const footKey = ({ status, boxes }) => `${status} ${boxes.filter(isUnsure).length}`;
