// One snapshot's pictures: loading them, the ways to compare them, and the values under the pointer.

import "./panes.js";
import { framesSummary, markFrame, nextChangedFrame, openFrames, stepFrame, togglePlaying } from "./frames.js";
import { counted } from "./list.js";
import { getJson, getPicture } from "./server.js";
import { showText, textSummary } from "./text.js";
import { Viewer } from "./viewer.js";

const $ = (selector) => document.querySelector(selector);
const FLICKER_MS = 450;
/** Someone who is only passing by does not start a render. */
const RANGE_DELAY_MS = 400;
const MAX_KEPT = 4;
/** Of one sequence's frames. A longer one is fetched again each time that it plays. */
const MAX_KEPT_PIXELS = 1 << 26;
/** Unless a change has names of its own. */
const SIDES = ["approved", "new"];
export const MODES = ["beside", "swipe", "flicker", "difference"];

/** `onDraw`, if a page sets it, hears of the change or the frame that is up. */
export const listeners = {};
/** By index, which stands for the same pictures for ever. */
const loaded = new Map();
let shown = null;
let mode = MODES[0];
let flickerShowsNew = false;
let pointed = null;
let sequencesOpened = 0;

const capitalized = (words) => words[0].toUpperCase() + words.slice(1);
const largestOf = (pictures) => pictures?.difference ?? pictures?.fresh ?? pictures?.old;

export const viewer = new Viewer($("#stage"), $("#loupe"), {
  onPoint: readOut,
  onView({ scale, region, regions, showsMarks }) {
    $("#zoom").textContent = `${Math.round(100 * scale)}%`;
    $("#region").textContent = region === null ? counted(regions, "region") : `${region + 1} of ${regions}`;
    $("#marks").ariaPressed = showsMarks;
  },
});

async function fetchAll({ index, old: isApproved }) {
  const change = await getJson(`change/${index}`);
  const routes = ["old", "new", "difference"];
  const [old, fresh, difference] = await Promise.all(routes.map((route) => change[route] && getPicture(`${route}/${index}`)));
  return { index, isApproved, change, old, fresh, difference };
}

export function load(item) {
  const { index } = item;
  const loading = loaded.get(index) ?? fetchAll(item);
  loaded.delete(index);
  loaded.set(index, loading);
  if (loaded.size > MAX_KEPT) loaded.delete(loaded.keys().next().value);
  loading.catch(() => loaded.delete(index));
  return loading;
}

/** Takes what `load` gave, or null. */
export function show(pictures) {
  shown = pictures;
  const text = pictures?.change.text;
  const any = !text && largestOf(pictures);
  showText(text);
  openFrames(!text && pictures?.change.frames, framesOf(pictures));
  for (const id of ["#tools", "#readout"]) $(id).hidden = !any;
  $("#comparing").hidden = !(pictures?.difference || pictures?.change.frames?.counts.every(Boolean));
  if (any) viewer.open({ width: any.width, height: any.height }, pictures.change.difference?.regions ?? []);
  draw();
  if (any) viewer.revealRegions();
  if (pictures?.difference && !pictures.isJudged && !pictures.change.frames) setTimeout(() => shown === pictures && addRange(pictures), RANGE_DELAY_MS);
}

/** Returns a function that puts up another frame of the sequence that `first` is of. The zoom and the cause stay. */
function framesOf(first) {
  const kept = new Map();
  const turn = ++sequencesOpened;
  let keptPixels = 0;
  let wanted = null;
  return async (place) => {
    wanted = place;
    const pictures = kept.get(place) ?? (await fetchAll({ index: `${first.index}-${place}`, old: first.isApproved }));
    if (turn !== sequencesOpened || wanted !== place) return;
    const { width = 1, height = 1 } = largestOf(pictures) ?? {};
    if (!kept.has(place) && (keptPixels += 3 * width * height) <= MAX_KEPT_PIXELS) kept.set(place, pictures);
    const before = largestOf(shown);
    const regions = pictures.change.difference?.regions ?? [];
    shown = pictures;
    if (width === before?.width && height === before.height) viewer.mark(regions);
    else viewer.open({ width, height }, regions);
    markFrame(place);
    draw();
    viewer.repoint();
  };
}

async function addRange(pictures) {
  try {
    const change = await getJson(`judged/${pictures.index}`);
    if (shown !== pictures) return;
    if (change.difference.outside_range !== null) pictures.difference = await getPicture(`difference/${pictures.index}`);
    Object.assign(pictures, { change, isJudged: true });
  } catch {
    // The range only adds to what is shown, and the list's own requests report a server that has gone.
    return;
  }
  if (shown !== pictures) return;
  draw();
  readOut(pointed);
}

export function setMode(wanted) {
  mode = MODES.includes(wanted) ? wanted : mode;
  for (const button of document.querySelectorAll("[data-mode]")) button.ariaPressed = button.dataset.mode === mode;
  draw();
}

function panes({ old, fresh, difference, change }) {
  const amber = Number.isInteger(change.difference?.outside_range) ? ", and amber is within range" : "";
  const [oldName, newName] = change.names ?? SIDES;
  const [before, after, changes] = [
    { id: "old", caption: capitalized(oldName), picture: old },
    { id: "new", caption: capitalized(newName), picture: fresh },
    { id: "difference", caption: `Changes in red${amber}`, picture: difference },
  ];
  if (change.text) return [];
  if (!difference) return [before, after].filter((pane) => pane.picture);
  return {
    beside: [before, after, changes],
    swipe: [{ id: "overlay", caption: `${before.caption} on the left, ${newName} on the right. Drag the line.`, picture: fresh, under: old }],
    flicker: [{ ...(flickerShowsNew ? after : before), id: "overlay" }],
    difference: [changes],
  }[mode];
}

function summary(change) {
  const { old, new: fresh, difference, problems, text, frames } = change;
  if (text) return textSummary(text, shown.isApproved);
  if (frames) return framesSummary(change);
  if (!difference) {
    const { width, height } = fresh ?? old ?? {};
    if (problems.length || !width) return "";
    return fresh ? `A new picture of ${width}x${height}. None is approved yet.` : "No scene draws this picture any longer.";
  }
  const { words, outside_range: outside } = difference;
  const range = outside === null ? "" : ` ${outside || "None"} ${outside > 1 ? "were" : "was"} outside the allowed range.`;
  return `${capitalized(words)}.${range}`;
}

function draw() {
  const legend = shown?.change.legend ? ` The format is ${shown.change.legend}.` : "";
  $("#summary").textContent = shown ? summary(shown.change) + legend : "";
  viewer.show(shown ? panes(shown) : []);
  listeners.onDraw?.(shown?.change);
}

async function readOut(point) {
  pointed = point;
  if (!point) {
    $("#values").textContent = "Point at a pixel for its values. Scroll to zoom, and drag to pan.";
    return;
  }
  const values = await getJson(`pixel/${shown.index}/${point.x}/${point.y}`).catch(() => null);
  if (pointed !== point || !values) return;
  // Exact texels come as text, since JSON has no NaN.
  const levels = (color) => (Array.isArray(color) ? color.map((level) => String(level).padStart(3)).join(" ") : color);
  const [oldName, newName] = shown?.change.names ?? SIDES;
  const width = Math.max(oldName.length, newName.length) + 2;
  const lines = [
    ["pixel", `(${point.x}, ${point.y})`],
    [oldName, values.old && levels(values.old)],
    [newName, values.new && levels(values.new)],
    ["allowed", values.allowed?.map(levels).join("  to  ")],
  ];
  $("#values").textContent = lines.filter(([, text]) => text).map(([name, text]) => name.padEnd(width) + text).join("\n");
}

setInterval(() => {
  flickerShowsNew = !flickerShowsNew;
  if (mode === "flicker" && shown) viewer.show(panes(shown));
}, FLICKER_MS);

/** By their buttons' ids, each with its keys. */
const LOOKS = {
  "zoom-in": ["+=", () => viewer.zoomStep(1)],
  "zoom-out": ["-", () => viewer.zoomStep(-1)],
  "zoom-fit": ["0", () => viewer.fit()],
  marks: ["m", () => viewer.toggleMarks()],
  "next-region": ["n", () => viewer.jump(1)],
  "previous-region": ["p", () => viewer.jump(-1)],
  play: ["l", togglePlaying],
  "previous-frame": [",", () => stepFrame(-1)],
  "next-frame": [".", () => stepFrame(1)],
  "next-changed-frame": ["c", nextChangedFrame],
};
export const LOOK_KEYS = Object.values(LOOKS).flatMap(([letters, action]) => [...letters].map((key) => [key, action]));
for (const [id, [, action]] of Object.entries(LOOKS)) $(`#${id}`).onclick = action;
