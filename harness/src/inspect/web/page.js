// Shows the place that the address names, and turns keys and buttons into changes of it.

import { showAside } from "./aside.js";
import { $, capitalized, counted, element, figures, present } from "./elements.js";
import { PassList, passName } from "./passes.js";
import { Pictures } from "./pictures.js";
import { amend, ask, go, numberIn, numbersIn, onPlace, place, surfaceKey, toOpening, withPixelLinks } from "./place.js";
import { describe, getJson, post, watchForSilence } from "./server.js";

const POLL_MS = 1000;
const MAX_STOPS = 16;
const LONG_STEP = 10;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const say = (error) => ($("#message").textContent = error ? capitalized(describe(error)) : "");
addEventListener("unhandledrejection", ({ reason }) => say(reason));
addEventListener("error", ({ error }) => error && say(error));
watchForSilence($("#silence"));

const capture = await getJson("passes");
const list = new PassList(capture);
const pictures = new Pictures(capture.textures);
const modeButtons = [...document.querySelectorAll("[data-mode]")];
const stopsIn = (text) => Math.max(-MAX_STOPS, Math.min(MAX_STOPS, Number.parseInt(text, 10) || 0));

/** Reads a place, and fills in what it leaves open. */
async function sceneOf(chosen, isReturn) {
  const pass = await ask(`pass/${numberIn(chosen.pass)}`);
  const [texture, level, layer, stencil] = numbersIn(chosen.texture, 4) ?? [];
  const surface = texture === undefined ? pass.attachments[0]?.surface : { texture, level, layer, is_stencil: stencil === 1 };
  const size = capture.textures[surface?.texture]?.size.slice(0, 2).map((side) => Math.max(1, side >> surface.level));
  const image = surface && pass.attachments.find((one) => surfaceKey(one.surface) === surfaceKey(surface));
  const isAttachment = Boolean(image?.is_attachment);
  const call = numberIn(chosen.call);
  const oldPass = list.oldOf(pass.number);
  const isPaired = oldPass !== null;
  const modes = { after: true, both: true, verdict: Boolean(image), call: call !== null, compare: isPaired };
  const mode = modes[chosen.mode] === true ? chosen.mode : isPaired ? "compare" : "after";
  return {
    pass, surface, size, isAttachment, call, oldPass, isPaired, modes, mode, isReturn,
    route: surface && `pass/${pass.number}/surface/${surfaceKey(surface)}/${mode === "call" ? call : "-"}`,
    stops: stopsIn(chosen.stops),
    view: chosen.view,
    pixel: numbersIn(chosen.pixel, 2),
    fragment: numberIn(chosen.fragment),
    vertex: numbersIn(chosen.vertex, 2),
    id: numbersIn(chosen.invocation, 3),
    buffer: chosen.buffer,
    isComparison: Boolean(capture.comparison),
    verdict: list.verdictOf(pass.number),
  };
}

async function show(chosen, isReturn) {
  const scene = await sceneOf(chosen, isReturn);
  for (const button of modeButtons) {
    button.ariaPressed = button.dataset.mode === scene.mode;
    button.disabled = !scene.modes[button.dataset.mode];
  }
  const results = await Promise.allSettled([pictures.show(scene), showAside(scene)]);
  const failure = results.find((result) => result.reason);
  if (failure) throw failure.reason;
  const { pixel, size } = scene;
  if (size && pixel?.some((at, axis) => at >= size[axis])) $("#values").textContent = `Pixel (${pixel.join(", ")}) lies outside this texture.`;
}

function drawTitle(pass) {
  const { primitives, fragments, overdraw, shader_steps: steps } = pass.cost;
  const drawn = pass.size ? [counted(primitives, "primitive"), counted(fragments, "fragment"), `${figures(overdraw)} overdrawn`] : [];
  $("#title").textContent = passName(pass);
  $("#cost").textContent = [...drawn, counted(steps, "shader step")].join(" · ");
  document.title = `${passName(pass)} · Viewproof inspect`;
  list.choose(pass.number);
}

let wanted = null;
let isFirst = true;
let isShowing = false;

/** The list and the title follow at once. The server is asked about one place at a time, and then only about the latest. */
async function follow({ isReturn }) {
  if (!capture.passes.length) return;
  // A link that names only the blamed pass, as the review's does, also opens on its pixel.
  const isBare = isFirst && Object.keys(place()).join() === "pass";
  isFirst = false;
  if (numberIn(place().pass) === null || isBare) {
    const opening = await ask("opening");
    const pass = numberIn(place().pass) ?? opening.pass;
    amend({ ...(pass === opening.pass && toOpening(opening)), ...place(), pass });
  }
  wanted = { chosen: place(), isReturn };
  const pass = capture.passes[wanted.chosen.pass];
  if (pass) drawTitle(pass);
  if (isShowing) return;
  isShowing = document.body.ariaBusy = true;
  while (wanted) {
    const { chosen, isReturn } = wanted;
    wanted = null;
    say(await show(chosen, isReturn).catch((error) => error));
  }
  isShowing = document.body.ariaBusy = false;
}

async function drawOverview() {
  const { title, note, passes, picture, comparison } = capture;
  $("#count").textContent = counted(passes.length, "pass", "passes");
  $("#file").replaceChildren(...present([comparison && ["Old: ", element("a", { href: "old/", target: "_blank" }, comparison.old_title), element("br", {}), "New: "], title]));
  $("[data-mode=compare]").hidden = !comparison;
  const gone = comparison?.pairs.filter((pair) => pair.new === null && pair.has_own_change).map(({ label }) => JSON.stringify(label));
  const lines = [
    comparison && !note.includes(comparison.cause) && `${capitalized(comparison.cause ?? "the two have the same results")}.`,
    gone?.length > 0 && `Only the old capture has ${[...new Set(gone)].join(", ")}.`,
    note,
  ];
  $("#note").classList.toggle("has-source", note.includes("┌─"));
  // A snapshot's failure names pixels of its picture, and a finding those of its own pass.
  const base = toOpening(picture ?? (await ask("opening")));
  $("#note").replaceChildren(...present(withPixelLinks(present(lines).join("\n"), (pixel) => ({ ...base, pixel }))));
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

const expose = (by) => go({ stops: stopsIn(stopsIn(place().stops) + by) || null }, { small: true });
$("#darker").onclick = () => expose(-1);
$("#brighter").onclick = () => expose(1);
$("#done").onclick = finish;
for (const button of modeButtons) button.onclick = () => go({ mode: button.dataset.mode });

const BUTTON_KEYS = { "+": "#zoom-in", "=": "#zoom-in", "-": "#zoom-out", 0: "#zoom-fit", "[": "#darker", "]": "#brighter" };
const keys = new Map([
  ["j", () => list.step(1)],
  ["k", () => list.step(-1)],
  ...modeButtons.map((button, index) => [String(index + 1), () => go({ mode: button.dataset.mode })]),
  ...Object.entries(BUTTON_KEYS).map(([key, id]) => [key, () => $(id).click()]),
]);

addEventListener("keydown", (event) => {
  const { key, target, ctrlKey, metaKey, altKey, shiftKey } = event;
  if (ctrlKey || metaKey || altKey || target.matches("input")) return;
  // Elsewhere the arrows scroll, or choose among options.
  const arrow = target.matches("body, #stage, main button") && ARROWS[key];
  const action = arrow ? () => pictures.movePixel(arrow.map((step) => (shiftKey ? LONG_STEP * step : step))) : keys.get(key);
  if (!action) return;
  event.preventDefault();
  action();
});

// A page that lies within another's address leaves it to that one to end the server.
$("#done").hidden = location.pathname.split("/").length > 3;
if (location.pathname.includes("/inspect/")) followFile();
onPlace(follow);
if (capture.passes.length) {
  drawOverview();
  await follow({ isReturn: true });
  list.followChecks(() => place().mode === "verdict" && follow({ isReturn: true }));
} else {
  $("#title").textContent = "The capture has no pass";
  document.body.ariaBusy = false;
}
