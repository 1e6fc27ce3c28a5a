// Fills the sections beside the picture with the answers about a place. Each is drawn again only if its question changes.

import { bufferPanel } from "./buffers.js";
import { callPanel, callsPanel } from "./calls.js";
import { changeList, differencesPanel, unpairedPanel } from "./changes.js";
import { $, element, present } from "./elements.js";
import { historyPanel, texelPanel } from "./history.js";
import { ask, surfaceKey } from "./place.js";
import { scrollToParting, shaderPanel, sideBySidePanel } from "./shader.js";

/** The question that each section answers. */
const questions = new Map();
/** The pass and the call that were last chosen. */
let lastCall = null;

/** Returns whether the section has a new answer. With no question it is emptied. */
async function fill(id, question, draw) {
  const key = question && JSON.stringify(question);
  if ((questions.get(id) ?? null) === (key || null)) return false;
  questions.delete(id);
  try {
    $(id).replaceChildren(...(key ? present([await draw()]) : []));
  } catch (error) {
    $(id).replaceChildren();
    throw error;
  }
  questions.set(id, key || null);
  return Boolean(key);
}

function routeOf({ stage, pixel, index, draw, vertex, instance, dispatch, global_id: id }) {
  return { fragment: () => [...pixel, index], vertex: () => [draw, vertex, instance], compute: () => [dispatch, ...id] }[stage]().join("/");
}

const isInPicture = ({ pixel, isAttachment, pass }) => pixel && isAttachment && pixel.every((at, axis) => at < pass.size[axis]);

/** Returns the fragment that is asked for, or else the likeliest question: the call's last, or the last that was drawn. */
async function chosenFragment(scene) {
  const { pass, pixel, fragment, call } = scene;
  if (fragment !== null) return fragment;
  const { fragments } = await ask(`pass/${pass.number}/history/${pixel.join("/")}`);
  const index = fragments.findLastIndex((one) => one.is_shaded && (call === null ? one.fate === "drawn" : one.draw === call));
  return index < 0 ? null : index;
}

/** Returns {invocation, invoked}, and `both` if the old capture has one in its place. */
async function shownInvocation(scene) {
  const { pass, pixel, call, vertex, id, fragment, isPaired } = scene;
  const root = `pass/${pass.number}`;
  const ofBoth = (both) => both && { invocation: both.invocations[1], invoked: both.new, both };
  let invocation = null;
  if (call !== null && vertex) invocation = { stage: "vertex", draw: call, vertex: vertex[0], instance: vertex[1] };
  else if (call !== null && id) invocation = { stage: "compute", dispatch: call, global_id: id };
  else if (pixel && pass.size && (fragment !== null || isInPicture(scene))) {
    const isFree = isPaired && fragment === null && call === null;
    const first = isFree && ofBoth((await ask(`${root}/both/pixel/${pixel.join("/")}/-`).catch(() => null))?.side_by_side);
    if (first) return first;
    const index = await chosenFragment(scene);
    if (index !== null) invocation = { stage: "fragment", pixel, index };
  }
  if (!invocation) return null;
  const route = `${invocation.stage}/${routeOf(invocation)}`;
  // What the old capture lacks is shown alone.
  const both = isPaired && (await ask(`${root}/both/${route}`).catch(() => null));
  return ofBoth(both) || { invocation, invoked: await ask(`${root}/${route}`) };
}

async function pixelPanel(scene) {
  const { pass, pixel, surface, route, mode, call, isPaired } = scene;
  const at = pixel.join("/");
  const writer = () => ask(`pass/${pass.number}/surface/${surfaceKey(surface)}/${mode === "call" ? call + 1 : "-"}/writer/${at}`);
  if (!scene.isAttachment) {
    const old = isPaired && (await ask(`${route}/both-texels/${at}`).catch(() => null))?.[0];
    return texelPanel({ pixel, values: await ask(`${route}/texel/${at}`), old, writer: await writer() });
  }
  const history = await ask(`pass/${pass.number}/history/${at}`);
  const old = isPaired && (await ask(`pass/${pass.number}/both/pixel/${at}/-`).catch(() => null))?.old;
  const isDrawn = history.fragments.some(({ fate }) => fate === "drawn");
  return historyPanel({ history, old, mode, writer: !isDrawn && (await writer()) });
}

async function bufferSection({ pass: { number: pass }, call, buffer: part, isPaired }) {
  const route = `buffer/${call}/${encodeURIComponent(part)}`;
  const both = isPaired ? await ask(`pass/${pass}/both/${route}`) : null;
  return bufferPanel({ pass, call, part, both, view: both?.new ?? (await ask(`pass/${pass}/${route}`)) });
}

async function invocationSections(scene) {
  const { pass, isPaired } = scene;
  const [shown] = await Promise.allSettled([shownInvocation(scene)]);
  const { invocation, invoked, both } = shown.value ?? {};
  const hasShader = await fill("#shader", invocation && [pass.number, invocation], () => (both ? sideBySidePanel(pass.number, scene.oldPass, both) : shaderPanel(pass.number, invocation, invoked)));
  const number = invoked?.call.number ?? scene.call;
  await fill("#call", number !== null && [pass.number, number, invocation?.stage !== "fragment" && invocation], async () => {
    const changes = isPaired && (both?.changes ?? (await ask(`pass/${pass.number}/both/call/${number}`)));
    return callPanel(invoked?.call ?? (await ask(`pass/${pass.number}/call/${number}`)), pass, changes && changeList(changes));
  });
  // The call's form stays, so that an id that does not exist can be mended.
  if (shown.reason) throw shown.reason;
  return { invocation, number, hasShader };
}

function markChosen({ invocation, number }) {
  const mark = (selector, chosen) => document.querySelectorAll(selector).forEach((one, index) => (one.ariaCurrent = index === chosen ? "true" : null));
  mark("#history .choice:not(.old)", invocation?.index);
  mark("#calls tbody", number);
}

function drawContents() {
  const filled = [...document.querySelectorAll("#sections section:not(:empty)")];
  const stops = filled.map((section) => [section.dataset.name, () => section.scrollIntoView()]);
  if ($("#shader .first")) stops.push(["First difference", scrollToParting]);
  const names = stops.map(([name]) => name).join();
  if ($("#contents").dataset.names === names) return;
  $("#contents").dataset.names = names;
  $("#contents").replaceChildren(...stops.map(([name, onclick]) => element("button", { onclick }, name)));
}

export async function showAside(scene) {
  const { pass, pixel, surface, size, call, buffer, fragment, mode, isComparison, isPaired } = scene;
  const difference = () => ask(`pass/${pass.number}/both`);
  const hasPixel = pixel && surface && pixel.every((at, axis) => at < size[axis]);
  const results = await Promise.allSettled([
    fill("#differences", isComparison && [pass.number], async () => (isPaired ? differencesPanel(await difference()) : unpairedPanel(pass))),
    fill("#history", hasPixel && [pass.number, surface, pixel, mode === "call" && call], () => pixelPanel(scene)),
    invocationSections(scene),
    fill("#buffer", buffer && call !== null && [pass.number, call, buffer], () => bufferSection(scene)),
    fill("#calls", [pass.number], async () => {
      const differing = isPaired && (await difference()).calls.filter((pair) => pair.differs).map((pair) => pair.new);
      return callsPanel(pass, new Set(differing || []));
    }),
  ]);
  const [, hasHistory, shown = {}, hasBuffer, hasOtherPass] = results.map((result) => result.value);
  markChosen(shown);
  drawContents();

  // The most particular of the new answers comes into sight.
  const isFragment = shown.invocation?.stage === "fragment";
  const hasOtherCall = call !== null && lastCall !== `${pass.number} ${call}`;
  lastCall = `${pass.number} ${call}`;
  if (hasBuffer) $("#buffer").scrollIntoView();
  else if (shown.hasShader && !isFragment && call !== null) $("#shader").scrollIntoView();
  else if (hasOtherPass && call === null) $("#sections").scrollTop = 0;
  else if (hasOtherCall && fragment === null && (mode === "call" || !hasHistory)) $("#call").scrollIntoView();
  else if (hasHistory) $("#history").scrollIntoView();

  const failure = results.find((result) => result.reason);
  if (failure) throw failure.reason;
}
