// The pass that changed first, and the link to the inspector.

import { getJson } from "./server.js";

const $ = (selector) => document.querySelector(selector);
/** What `load` gave for the snapshot that is shown, or null. */
let shown = null;

/** `capture` is the server's number for it, or null. */
function draw(capture) {
  const cause = shown?.change.cause;
  const hasCapture = Number.isInteger(capture);
  const frames = shown?.change.frames;
  const sentence = cause && (frames ? `in frame ${frames.place + 1}, ${cause.words}` : cause.words);
  const words = sentence ? `${sentence[0].toUpperCase()}${sentence.slice(1)}.` : "";
  $("#cause").hidden = !cause && !hasCapture;
  // Writing the same words again would drop the reader's selection.
  if ($("#cause span").textContent !== words) $("#cause span").textContent = words;
  $("#cause a").hidden = !hasCapture;
  if (hasCapture) $("#cause a").href = `inspect/${capture}/${Number.isInteger(cause?.pass) ? `#pass=${cause.pass}` : ""}`;
}

export function showCause(pictures) {
  shown = pictures;
  draw(null);
  followCapture();
}

/** A test writes its capture after its snapshot, and again in each run, so the page keeps asking. */
export async function followCapture() {
  const asked = shown;
  if (!asked?.change.names_a_capture) return;
  // The list's own requests report a server that has gone.
  const capture = await getJson(`capture/${asked.index}`).catch(() => null);
  if (shown === asked) draw(capture);
}
