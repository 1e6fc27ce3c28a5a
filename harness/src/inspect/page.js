// Keeps the choice of pass, attachment and pixel, and asks the server about them.

import { callPanel, callsPanel, counted, element, historyPanel, shaderPanel, texts } from "./panels.js";
import { describe, getJson, getPicture, post, watchForSilence } from "./server.js";
import { Viewer } from "./viewer.js";

const $ = (selector) => document.querySelector(selector);
const POLL_MS = 1000;
const MODES = ["after", "both", "verdict"];

const state = {
  passes: [],
  /** The server's account of the chosen pass. */
  pass: null,
  attachment: 0,
  mode: MODES[0],
  stops: 0,
  /** {x, y}. It stays from pass to pass, so that one pixel can be followed through a frame. */
  pixel: null,
  checks: { passes: {}, progress: [0, 0] },
};
/** The pass and the pixel, so that a link or a reload leads to them. */
const place = new URLSearchParams(location.hash.slice(1));
const turns = new Map();

/** Answers may come in any order, so each part of the page takes only that to its latest question. */
async function latest(part, question, use) {
  const turn = {};
  turns.set(part, turn);
  const answer = await question;
  if (turns.get(part) === turn) await use(answer);
}

function clear(...parts) {
  for (const part of parts) {
    turns.delete(part);
    $(`#${part}`).replaceChildren();
  }
}

function remember(key, value) {
  place.set(key, value);
  history.replaceState(null, "", `#${place}`);
}

const isRender = () => Boolean(state.pass.size);
const verdictOf = (number) => state.checks.passes[number]?.verdict;
const share = (part, whole) => `${Math.floor((1000 * part) / whole) / 10}%`;

const viewer = new Viewer($("#stage"), $("#loupe"), {
  onPoint(point) {
    const hint = () => ($("#values").textContent = "Click a pixel for its history. Scroll to zoom, and drag to pan.");
    if (!point || !state.pass) return latest("values", null, hint);
    return latest("values", getJson(`values/${state.pass.number}/${point.x}/${point.y}`), (all) => {
      const { before, after } = all[state.attachment];
      $("#values").textContent = `pixel   (${point.x}, ${point.y})\nbefore  ${texts(before)}\nafter   ${texts(after)}`;
    });
  },
  onView: ({ scale }) => ($("#zoom").textContent = `${Math.round(100 * scale)}%`),
  onClick: showPixel,
});

function drawList() {
  const item = ({ number, label, cost, size, leads_to_the_picture: leads }) => {
    const { findings = [], verdict } = state.checks.passes[number] ?? {};
    const trouble = verdict?.wrong ? `${verdict.wrong} wrong` : findings.length && counted(findings.length, "finding");
    const calls = size ? counted(cost.draws, "draw") : counted(cost.dispatches, "dispatch", "dispatches");
    const made = element(
      "li",
      { onclick: () => showPass(number), className: leads ? "" : "aside", title: leads ? "" : "The picture does not depend on this pass." },
      element("span", {}, `${number} ${label || "(no label)"}`),
      element("small", { className: trouble ? "bad" : "" }, trouble || calls),
    );
    made.ariaCurrent = number === state.pass?.number ? "true" : null;
    return made;
  };
  $("#list").replaceChildren(element("ul", {}, state.passes.map(item)));
}

function drawChecks() {
  const { adapter, progress: [portable, judged], is_done: isDone, failure, passes } = state.checks;
  const of = (done) => `${done} of ${state.passes.length}`;
  $("#progress").textContent =
    failure ?? (isDone ? `Judged on ${adapter ?? "nothing"}.` : adapter ? `Judging on ${adapter}: ${of(judged)}` : `Looking for findings: ${of(portable)}`);
  const { findings = [], verdict } = passes[state.pass?.number] ?? {};
  const wrong = verdict?.failure && `${adapter} has ${counted(verdict.wrong, "value")} out of range; ${verdict.failure}`;
  $("#findings").textContent = [wrong, ...findings].filter(Boolean).join("\n\n");
}

function verdictCaption() {
  const verdict = verdictOf(state.pass.number);
  if (!verdict) return "This pass has not been judged yet";
  const { written, tight, wrong, unjudged } = verdict;
  return written ? `${share(tight, written)} tight · loose in blue · ${unjudged} not judged, in amber · ${wrong} wrong, in red` : "It only clears";
}

function drawPictures() {
  const { pass, attachment, mode, stops } = state;
  for (const button of document.querySelectorAll("[data-mode]")) button.ariaPressed = button.dataset.mode === mode;
  [...$("#attachments").children].forEach((button, index) => (button.ariaPressed = index === attachment));
  $("#exposure").textContent = stops < 0 ? `÷${2 ** -stops}` : `×${2 ** stops}`;
  $("#tools").hidden = $("#readout").hidden = !pass.attachments.length;
  if (!pass.attachments.length) return latest("stage", null, () => viewer.show([]));
  const route = (kind) => `picture/${pass.number}/${attachment}/${kind}/${stops}`;
  const kinds = mode === "both" ? ["before", "after"] : [mode];
  return latest("stage", Promise.all([getJson(route("legend")), ...kinds.map((kind) => getPicture(route(kind)))]), ([legend, ...pictures]) => {
    const captions = { before: "Before", after: `After: ${legend}`, verdict: verdictCaption() };
    viewer.open({ width: pictures[0].width, height: pictures[0].height }, marks());
    viewer.show(kinds.map((kind, index) => ({ id: kind, caption: captions[kind], picture: pictures[index] })));
  });
}

const marks = () => (state.pixel ? [{ left: state.pixel.x, top: state.pixel.y, right: state.pixel.x + 1, bottom: state.pixel.y + 1 }] : []);

function choose(change) {
  Object.assign(state, change);
  return state.pass && drawPictures();
}

function showPass(number) {
  if (!state.passes[number]) return;
  $("#message").textContent = "";
  return latest("pass", getJson(`pass/${number}`), async (pass) => {
    const { primitives, fragments, overdraw, shader_steps: steps } = pass.cost;
    const drawn = pass.size ? [counted(primitives, "primitive"), counted(fragments, "fragment"), `${overdraw.toLocaleString("en")} overdrawn`] : [];
    remember("pass", number);
    clear("history", "shader", "call", "values");
    $("#title").textContent = `${number} ${pass.label || "(no label)"}`;
    $("#cost").textContent = [...drawn, counted(steps, "shader step")].join(" · ");
    const tab = ({ name, format, size }, attachment) => element("button", { onclick: () => choose({ attachment }) }, `${name} `, element("small", {}, `${format}, ${size.join(" × ")}`));
    $("#attachments").replaceChildren(...pass.attachments.map(tab));
    $("#calls").replaceChildren(...callsPanel(pass, actions));
    const pictures = choose({ pass, attachment: 0 });
    drawList();
    drawChecks();
    $("#list [aria-current]").scrollIntoView({ block: "nearest" });
    const [width, height] = pass.attachments[0]?.size ?? [];
    await Promise.all([pictures, state.pixel?.x < width && state.pixel.y < height && showPixel(state.pixel)]);
  });
}

function showPixel(pixel) {
  state.pixel = pixel;
  remember("pixel", `${pixel.x},${pixel.y}`);
  viewer.mark(marks());
  return latest("history", getJson(`history/${state.pass.number}/${pixel.x}/${pixel.y}`), (history) => {
    clear("shader", "call");
    $("#history").replaceChildren(...historyPanel(history, isRender(), actions));
    $("aside").scrollTop = 0;
    // The last one that was drawn is the likeliest question.
    const index = history.fragments.findLastIndex(({ fate, output }) => fate === "drawn" && output.length);
    return index >= 0 && actions.showFragment(index);
  });
}

function showInvocation(what, route, chosen = -1) {
  $("#message").textContent = "";
  return latest("shader", getJson(route), (invoked) => {
    $("#history").querySelectorAll(".choice").forEach((card, index) => (card.ariaCurrent = index === chosen ? "true" : null));
    turns.delete("call");
    $("#shader").replaceChildren(...shaderPanel(what, invoked));
    $("#call").replaceChildren(...callPanel(invoked.call, isRender(), actions));
    if (chosen < 0) $("#shader").scrollIntoView();
  });
}

const actions = {
  showFragment: (index) => showInvocation("Fragment", `fragment/${state.pass.number}/${state.pixel.x}/${state.pixel.y}/${index}`, index),
  showVertex: (draw, vertex, instance) => showInvocation(`Vertex ${vertex} of draw ${draw}`, `vertex/${state.pass.number}/${draw}/${vertex}/${instance}`),
  showCompute: (dispatch, id) => showInvocation(`Invocation (${id.join(", ")})`, `compute/${state.pass.number}/${dispatch}/${id.join("/")}`),
  showCall: (number) =>
    latest("call", getJson(`call/${state.pass.number}/${number}`), (call) => {
      clear("shader");
      $("#call").replaceChildren(...callPanel(call, isRender(), actions));
      $("#call").scrollIntoView();
    }),
};

async function followChecks() {
  const [before, checks] = [state.checks, await getJson("checks")];
  const isNew = !verdictOf(state.pass?.number) && checks.passes[state.pass?.number]?.verdict;
  state.checks = checks;
  // Drawing the list again would swallow a click that is under way.
  const troubles = ({ passes }) => Object.entries(passes).filter(([, pass]) => pass.findings.length || pass.verdict?.wrong).map(([number, pass]) => [number, pass.findings.length, pass.verdict?.wrong]).join();
  if (troubles(before) !== troubles(checks)) drawList();
  drawChecks();
  if (isNew && state.mode === "verdict") drawPictures();
  if (!checks.is_done && !$("nav").hidden) setTimeout(() => $("nav").hidden || followChecks(), POLL_MS);
}

/** The review's server follows the disk, where a test may write its capture again. */
async function followFile() {
  const isReplaced = await getJson("is-replaced");
  $("#replaced").hidden = !isReplaced;
  if (!isReplaced) setTimeout(followFile, POLL_MS);
}

async function finish() {
  await post("done");
  for (const part of [$("nav"), $("aside"), ...$("main").children]) part.hidden = true;
  document.body.style.display = "block";
  $("main").append("The inspector has stopped. You can close this page.");
}

const expose = (by) => choose({ stops: Math.max(-16, Math.min(16, state.stops + by)) });
/** By their buttons' ids, each with its keys. */
const LOOKS = {
  "zoom-in": ["+=", () => viewer.zoomStep(1)],
  "zoom-out": ["-", () => viewer.zoomStep(-1)],
  "zoom-fit": ["0", () => viewer.fit()],
  darker: ["[", () => expose(-1)],
  brighter: ["]", () => expose(1)],
  done: ["", finish],
};
const keys = new Map([
  ["j", () => showPass(state.pass?.number + 1)],
  ["k", () => showPass(state.pass?.number - 1)],
  ...MODES.map((mode, index) => [String(index + 1), () => choose({ mode })]),
  ...Object.values(LOOKS).flatMap(([letters, action]) => [...letters].map((key) => [key, action])),
]);

for (const [id, [, action]] of Object.entries(LOOKS)) $(`#${id}`).onclick = action;
for (const button of document.querySelectorAll("[data-mode]")) button.onclick = () => choose({ mode: button.dataset.mode });
addEventListener("keydown", ({ key, target, ctrlKey, metaKey, altKey }) => ctrlKey || metaKey || altKey || target.matches("input") || keys.get(key)?.());
addEventListener("unhandledrejection", ({ reason }) => ($("#message").textContent = describe(reason)));
addEventListener("error", ({ error }) => error && ($("#message").textContent = describe(error)));

const isUnderReview = location.pathname.split("/").length > 3;
// The review page's own button ends its server.
$("#done").hidden = isUnderReview;
if (isUnderReview) followFile();
watchForSilence($("#silence"));
const { title, note, passes } = await getJson("passes");
const [x, y] = (place.get("pixel") ?? "").split(",").map((part) => Number.parseInt(part, 10));
Object.assign(state, { passes, pixel: x >= 0 && y >= 0 ? { x, y } : null });
[$("#file").textContent, $("#note").textContent, $("#count").textContent] = [title, note, counted(passes.length, "pass", "passes")];
$("#title").textContent = passes.length ? "" : "The capture has no pass";
followChecks();
await showPass((passes[place.get("pass")] ?? passes.findLast((pass) => pass.leads_to_the_picture) ?? passes.at(-1))?.number);
