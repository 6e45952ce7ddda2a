// Downloading what people have taught, as a data set.

import { request } from "./api.js";
import { button, el, toast } from "./dom.js";

export function exportButton() {
  const title = "All labelled frames and corrected passages, as a data set to train on";
  return Object.assign(button("Export corrections", download), { title });
}

async function download({ target }) {
  target.disabled = true;
  try {
    const href = URL.createObjectURL(await (await request("corrections.zip")).blob());
    el("a", { href, download: "corrections.zip" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    toast("Unzip it, and add its folder to your data for hullsight train.");
  } finally {
    target.disabled = false;
    target.focus();
  }
}
