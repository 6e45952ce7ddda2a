// Downloading what people have taught, as a data set.

import { download } from "./api.js";
import { button, toast } from "./dom.js";

export function exportButton() {
  const title = "All labelled frames and corrected passages, as a data set to train on";
  return Object.assign(button("Export corrections", exportSet), { title });
}

async function exportSet({ target }) {
  target.disabled = true;
  try {
    await download("corrections.zip");
    toast("Unzip it, and add its folder to your data for hullsight train.");
  } finally {
    target.disabled = false;
    target.focus();
  }
}
