// Follows the disk, and turns each gesture into at most one decision, on a picture that has been seen.

import { followCapture, showCause } from "./cause.js";
import { filterFor, learnNames, matches } from "./filter.js";
import { counted, drawList, headingOf, inOrder, keyOf, kindOf } from "./list.js";
import { LOOK_KEYS, MODES, load, setMode, show } from "./picture.js";
import { Refused, describe, getJson, post, watchForSilence } from "./server.js";

const $ = (selector) => document.querySelector(selector);
const POLL_MS = 1000;
/** Nobody has seen a picture that has been up for less, so a second click or key by then was meant for the last one. */
const SEEING_MS = 300;
/** A reader needs longer to notice a picture that the disk has put in place of the one that they were deciding on. */
const NOTICING_MS = 2000;
const CHANGED_ON_DISK = 409;

const state = {
  pending: [],
  current: null,
  /** The server's account of the current item, once its pictures are up. */
  change: null,
  /** Whether they have been up for long enough. */
  isSeen: false,
  /** Whether the disk, and not the reader, put it in place of another. */
  isUnasked: false,
  /** Whether it has been up for long enough to be noticed, even so. */
  isNoticed: false,
  isSaving: false,
  isOver: false,
  /** The decision that Undo takes back, in words. */
  undoable: null,
  /** What the open question would decide. */
  proposal: null,
};
const seenIndices = new Set();
/** The filter, the mode and the item, so that a reload keeps them. */
const place = new URLSearchParams(location.hash.slice(1));
let refreshes = 0;

const listed = () => state.pending.filter((item) => matches(item, $("#filter").value));
const position = () => listed().findIndex((item) => item.index === state.current?.index);
const say = (text) => ($("#message").textContent = text);

function remember(key, value) {
  place.set(key, value);
  history.replaceState(null, "", `#${place}`);
}

function draw() {
  const { pending, current, change, isSeen, isUnasked, isSaving, undoable } = state;
  const removes = current && kindOf(current) === "removed";
  $("#count").textContent = `${pending.length} pending`;
  $("#title").textContent = current?.name ?? (pending.length ? "Nothing matches the filter" : "Nothing is left to review");
  $("#folder").textContent = current ? `in ${current.folder}` : "";
  $("#accept span").textContent = removes ? "Accept and delete" : "Accept";
  $("#accept").hidden = $("#reject").hidden = !current;
  $("#accept").disabled = isSaving || !isSeen || !change?.can_accept;
  $("#reject").disabled = isSaving || !isSeen;
  $("#accept-all").disabled = $("#reject-all").disabled = isSaving || !current;
  $("#undo").disabled = isSaving || !undoable;
  $("#undo").title = undoable ? `You ${undoable}` : "";
  const warnings = [
    isUnasked && "The files changed on disk, and this is not the snapshot that you were looking at before.",
    removes && `Accepting deletes its approved files from ${current.folder}.`,
    ...(change?.problems ?? []),
  ];
  $("#warning").textContent = warnings.filter(Boolean).join("\n");
}

function drawAll() {
  drawList($("#list"), listed(), state.current, { onChoose: choose, onChooseHeading: (heading) => setFilter(filterFor(heading)) });
  draw();
}

async function select(item, { isUnasked = false } = {}) {
  if (item?.index === state.current?.index) return drawAll();
  Object.assign(state, { current: item ?? null, change: null, isSeen: false, isNoticed: false, isUnasked: isUnasked && Boolean(item) });
  show(null);
  showCause(null);
  drawAll();
  if (!item) return;
  remember("item", keyOf(item));
  let pictures;
  try {
    pictures = await load(item);
  } catch (error) {
    // It is selected afresh when the list next comes.
    if (state.current === item) state.current = { ...item, index: null };
    if (error instanceof Refused && error.status === CHANGED_ON_DISK) return;
    throw error;
  }
  if (state.current !== item) return;
  state.change = pictures.change;
  show(pictures);
  showCause(pictures);
  draw();
  const next = listed()[position() + 1];
  if (next) load(next);
  // A tab that is out of sight draws no frames.
  requestAnimationFrame(() => {
    setTimeout(() => markSeen(item), SEEING_MS);
    setTimeout(() => (state.isNoticed ||= state.current === item), NOTICING_MS);
  });
}

function markSeen(item) {
  if (state.current !== item) return;
  state.isSeen = true;
  seenIndices.add(item.index);
  draw();
}

/** The reader's own choice. */
function choose(item) {
  say("");
  state.isUnasked = false;
  return select(item);
}

/** Reads the list again. `prefer` picks the item to show, or else the current one stays if it can. */
async function refresh(prefer = null) {
  const [turn, from] = [++refreshes, Math.max(0, position())];
  const [pending, undoable] = await Promise.all([getJson("pending"), getJson("undoable")]);
  const indices = (items) => items.map((item) => item.index).sort().join();
  const isSame = indices(pending) === indices(state.pending) && undoable === state.undoable && state.current?.index !== null;
  if (turn !== refreshes || (isSame && !prefer)) return;
  const before = state.pending;
  Object.assign(state, { pending: inOrder(pending), undoable });
  learnNames(state.pending);
  const [items, { current }] = [listed(), state];
  const item = prefer?.(items, before) ?? items.find((item) => current && keyOf(item) === keyOf(current)) ?? items[from] ?? items.at(-1);
  await select(item, { isUnasked: !prefer && Boolean(current) });
}

async function follow() {
  try {
    if (!state.isSaving && !document.hidden) {
      await refresh(refreshes ? null : (items) => items.find((item) => keyOf(item) === place.get("item")));
      await followCapture();
      $("#connection").textContent = "";
    }
  } catch (error) {
    if (!state.isOver) $("#connection").textContent = describe(error);
  }
  if (!state.isOver) setTimeout(follow, POLL_MS);
}

/** `what` says what did not happen, if the server is not there to say so. */
async function save(route, what, prefer = () => null) {
  refreshes += 1;
  state.isSaving = true;
  say("");
  draw();
  try {
    await post(route).catch((error) => say(error instanceof Refused && error.status !== 403 ? error.message : `${what}. ${describe(error)}`));
    // If the server has gone, the message above stands, and `follow` goes on trying.
    await refresh(prefer).catch(() => {});
  } finally {
    state.isSaving = false;
    draw();
  }
}

function decide(action, items) {
  const what = items.length === 1 ? `${items[0].name} was` : `${items.length} snapshots were`;
  return save(`${action}/${items.map((item) => item.index)}`, `${what} not ${action}ed`);
}

function decideCurrent(action) {
  if (!state.isUnasked || state.isNoticed) return decide(action, [state.current]);
  state.isUnasked = false;
  say(`${state.current.name} was not ${action}ed, since it has only just taken the place of another. Look at it, and then decide.`);
  draw();
}

function propose(action) {
  const [items, verb] = [listed(), action === "accept" ? "Accept" : "Reject"];
  const count = (kind) => items.filter((item) => kindOf(item) === kind).length;
  const unseen = items.filter((item) => !seenIndices.has(item.index)).length;
  const scenes = [...Map.groupBy(items, headingOf)].map(([heading, group]) => `${heading || "this folder"} (${group.length})`);
  const lines = [
    `From ${scenes.join(", ")}.`,
    ["changed", "new", "removed"].filter(count).map((kind) => `${count(kind)} ${kind}`).join(", ") + ".",
    action === "accept" && count("removed") && `This deletes ${counted(count("removed"), "approved picture")}.`,
    unseen && `You have not looked at ${unseen} of them.`,
  ];
  state.proposal = { action, items };
  $("#question h2").textContent = `${verb} ${counted(items.length, "snapshot")}?`;
  $("#question p").textContent = lines.filter(Boolean).join("\n");
  $("#confirm span").textContent = `${verb} ${items.length}`;
  $("#confirm").className = `${action}s`;
  $("#question").showModal();
}

function confirmProposal() {
  $("#question").close();
  return decide(state.proposal.action, state.proposal.items);
}

async function finish() {
  await post("done");
  state.isOver = true;
  const left = state.pending.length;
  for (const part of [$("nav"), ...$("main").children]) part.hidden = true;
  document.body.style.display = "block";
  $("main").append(`The review is over${left ? `, with ${left} still pending` : ""}. You can close this page.`);
}

function setFilter(filter) {
  if ($("#filter").value !== filter) $("#filter").value = filter;
  remember("filter", filter);
  choose(listed()[Math.max(0, position())]);
}

function chooseMode(mode) {
  remember("mode", mode);
  setMode(mode);
}

/** By their buttons' ids. A key presses the button, so one that is disabled or hidden holds for both. */
const DECISIONS = {
  accept: ["a", () => decideCurrent("accept")],
  reject: ["r", () => decideCurrent("reject")],
  "accept-all": ["A", () => propose("accept")],
  "reject-all": ["R", () => propose("reject")],
  undo: ["u", () => save("undo", "Nothing was undone", (items, before) => items.find((item) => !before.some((old) => old.index === item.index)))],
  confirm: ["y", confirmProposal],
  cancel: ["Escape", () => $("#question").close()],
  done: [null, finish],
};
const step = (by) => listed()[position() + by] && choose(listed()[position() + by]);
const keys = new Map([
  ...["j", "ArrowDown"].map((key) => [key, () => step(1)]),
  ...["k", "ArrowUp"].map((key) => [key, () => step(-1)]),
  ["/", () => $("#filter").select()],
  ...MODES.map((mode, index) => [String(index + 1), () => chooseMode(mode)]),
  ...LOOK_KEYS,
]);

function press(event) {
  const [id] = Object.entries(DECISIONS).find(([, [key]]) => key === event.key) ?? [];
  const isAsking = $("#question").open;
  if (event.ctrlKey || event.metaKey || event.altKey || state.isOver) return;
  if (event.target === $("#filter")) {
    if (event.key === "Escape" || event.key === "Enter") {
      event.preventDefault();
      event.target.blur();
    }
  } else if (event.repeat && (id || event.key === "Enter")) {
    // A held Enter would press the focused button again and again.
    event.preventDefault();
  } else if (id && $(`#${id}`).checkVisibility() && $("#question").contains($(`#${id}`)) === isAsking) {
    event.preventDefault();
    $(`#${id}`).click();
  } else if (keys.has(event.key) && !isAsking) {
    event.preventDefault();
    keys.get(event.key)();
  }
}

// The later clicks of a double click count from 2.
for (const [id, [, action]] of Object.entries(DECISIONS)) $(`#${id}`).onclick = (event) => void (event.detail > 1 || action());
for (const button of document.querySelectorAll("[data-mode]")) button.onclick = () => chooseMode(button.dataset.mode);
$("#filter").oninput = () => setFilter($("#filter").value);
addEventListener("keydown", press);
addEventListener("resize", drawAll);
addEventListener("unhandledrejection", ({ reason }) => say(describe(reason)));
addEventListener("error", ({ error }) => error && say(describe(error)));

$("#filter").value = place.get("filter") ?? "";
setMode(place.get("mode"));
show(null);
watchForSilence($("#silence"));
follow();
