// One frame's labels while they are edited: undo, and saving after each change.

import { get, send } from "./api.js";

const RETRY_MS = 3000;
const labelsOf = ({ boxes, status, covers_masked }) => ({ boxes, status, covers_masked });
const isSame = (first, second) => JSON.stringify(first) === JSON.stringify(second);

/** `now` is { boxes, status, covers_masked }, and is replaced whole by each change. */
export class Labels {
  fault = null;
  #past = [];
  #future = [];
  #stored;
  #saving = null;

  /** `onChange` is called after each change, and after each try at saving. */
  constructor(frame, onChange, signal) {
    Object.assign(this, { frame, onChange, signal });
    this.now = this.#stored = labelsOf(frame);
  }

  get isSaved() {
    return !this.#saving && this.now === this.#stored;
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  /** A complete frame stays complete, and any other that is edited becomes a draft. */
  change(part) {
    const status = this.now.status === "complete" ? "complete" : "draft";
    const next = { ...this.now, status, ...part };
    if (isSame({ ...this.now, ...part }, this.now)) return;
    this.#past.push(this.now);
    this.#future = [];
    this.#take(next);
  }

  undo = () => this.#step(this.#past, this.#future);
  redo = () => this.#step(this.#future, this.#past);

  /** Resolves to whether all is stored. */
  async save() {
    if (!this.isSaved) await (this.#saving ??= this.#send());
    return this.isSaved;
  }

  /** After a clash with another window, store ours over theirs. */
  async overwrite() {
    this.frame.revision = (await get(this.#path)).revision;
    await this.save();
  }

  /** Give up what could not be saved, and show what is stored. Undo brings it back. */
  async reload() {
    Object.assign(this.frame, await get(this.#path));
    this.#past.push(this.now);
    this.fault = null;
    this.#take((this.#stored = labelsOf(this.frame)));
  }

  get #path() {
    return `teach/frames/${encodeURIComponent(this.frame.id)}`;
  }

  #step(from, to) {
    if (!from.length) return;
    to.push(this.now);
    this.#take(from.pop());
  }

  #take(labels) {
    this.now = labels;
    this.save();
    this.onChange();
  }

  async #send() {
    try {
      while (this.now !== this.#stored) {
        const sent = this.now;
        this.#stored = null; // Until it answers, nobody knows which of the two it has.
        const answer = await send("PUT", this.#path, { ...sent, revision: this.frame.revision });
        Object.assign(this.frame, await answer.json());
        // The service settles the spelling of types, and confirms the boxes of a complete frame.
        this.#stored = labelsOf(this.frame);
        if (this.now === sent) this.now = this.#stored;
      }
      this.fault = null;
    } catch (error) {
      this.fault = error;
      const mayPass = !error.status || error.status >= 500;
      if (mayPass) setTimeout(() => this.signal.aborted || this.save(), RETRY_MS);
    }
    this.#saving = null;
    this.onChange();
  }
}
