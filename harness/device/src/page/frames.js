// Plays and steps through a sequence's frames.

import { counted, element } from "./list.js";

const $ = (selector) => document.querySelector(selector);
/** As the stored animation has it. */
const FRAME_MS = 100;
/** With more frames, the timeline has no room for lines between them. */
const MAX_PARTED_FRAMES = 120;

/** {counts, changed, total, place, showFrame}, or null. `place` is the frame that was last asked for, from 0. */
let sequence = null;
/** Stands for one spell of playing, or is null. */
let playing = null;

/** Takes the server's account of the frames, or null. `showFrame` puts up the frame at a place, and returns a promise. */
export function openFrames(frames, showFrame) {
  const total = frames ? Math.max(...frames.counts) : 0;
  sequence = total ? { ...frames, total, showFrame } : null;
  setPlaying(null);
  $("#player").hidden = !sequence;
  if (!sequence) return;
  // All of a new sequence is to be looked at, so none of it is marked.
  const changed = new Set(frames.counts.includes(0) ? [] : frames.changed);
  const cells = document.createDocumentFragment();
  for (let place = 0; place < total; place++) {
    const cell = cells.appendChild(element("span"));
    cell.className = changed.has(place) ? "changed" : "";
    cell.title = `Frame ${place + 1}${changed.has(place) ? " differs" : ""}`;
    cell.onclick = () => stopAt(place);
  }
  $("#timeline").replaceChildren(cells);
  $("#timeline").classList.toggle("parted", total <= MAX_PARTED_FRAMES);
  $("#next-changed-frame").hidden = !changed.size;
  markFrame(frames.place);
}

/** Says which frame is up. */
export function markFrame(place) {
  $("#timeline [aria-current]")?.removeAttribute("aria-current");
  $("#timeline").children[place].setAttribute("aria-current", "true");
  $("#frame").textContent = `Frame ${place + 1} of ${sequence.total}`;
}

function setPlaying(spell) {
  playing = spell;
  $("#play span").textContent = playing ? "Pause" : "Play";
}

function goTo(place) {
  sequence.place = (place + sequence.total) % sequence.total;
  return sequence.showFrame(sequence.place);
}

function stopAt(place) {
  setPlaying(null);
  return goTo(place);
}

export const stepFrame = (by) => sequence && stopAt(sequence.place + by);

export function nextChangedFrame() {
  const { changed = [], place } = sequence ?? {};
  if (changed.length) return stopAt(changed.find((other) => other > place) ?? changed[0]);
}

/** A frame that is slow to come is waited for, so none is skipped. */
export async function togglePlaying() {
  const spell = {};
  setPlaying(sequence && !playing ? spell : null);
  try {
    while (playing === spell) await Promise.all([goTo(sequence.place + 1), new Promise((resolve) => setTimeout(resolve, FRAME_MS))]);
  } finally {
    if (playing === spell) setPlaying(null);
  }
}

/** The words for a whole sequence, and then for the frame that is up. */
export function framesSummary({ frames: { counts, place, words }, difference, problems }) {
  const [approved, fresh] = counts;
  if (!approved || !fresh) return fresh && !problems.length ? `A new sequence of ${counted(fresh, "frame")}. None is approved yet.` : "";
  const ofFrame = difference?.words ?? (place < approved ? "only the approved sequence has a picture" : "only the new sequence has a picture");
  return `${words[0].toUpperCase()}${words.slice(1)}. In frame ${place + 1}, ${ofFrame}.`;
}
