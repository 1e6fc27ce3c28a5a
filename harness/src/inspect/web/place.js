// All that the user has chosen lies in the address, so Back, a reload and a pasted link show the same.
//
// | Key | Value |
// |---|---|
// | pass, call, fragment | A number |
// | texture | A surface: its texture, level, layer, and 1 for a stencil |
// | pixel, vertex, invocation | x,y; vertex,instance; x,y,z |
// | buffer | A part, such as lights[20] or lights+640 |
// | mode, stops | The panes, and their exposure |
// | view | The zoom, the point at the centre, and the size of picture that those are for |

import { element } from "./elements.js";
import { getJson } from "./server.js";

const MAX_ANSWERS = 64;
/** What belongs to one choice of pixel or call, and goes with it. */
export const NO_DETAIL = { fragment: null, call: null, vertex: null, invocation: null, buffer: null };

const answers = new Map();
let listener = () => {};

/** The server's answers never change, so the latest are kept. */
export function ask(route) {
  const answer = answers.get(route) ?? getJson(route);
  answers.delete(route);
  answers.set(route, answer);
  if (answers.size > MAX_ANSWERS) answers.delete(answers.keys().next().value);
  answer.catch(() => answers.delete(route));
  return answer;
}

export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** Returns null unless the text is just so many whole numbers. */
export function numbersIn(text, count) {
  const numbers = (text ?? "").split(",").map((part) => (/^\d+$/.test(part) ? Number(part) : NaN));
  return numbers.length === count && !numbers.includes(NaN) ? numbers : null;
}

export const numberIn = (text) => numbersIn(text, 1)?.[0] ?? null;
export const surfaceKey = ({ texture, level, layer, is_stencil: isStencil }) => [texture, level, layer, Number(isStencil)].join();

function address(change, from = place()) {
  const entries = Object.entries({ ...from, ...change }).filter(([, value]) => value !== null && value !== undefined);
  return `#${String(new URLSearchParams(entries)).replaceAll("%2C", ",")}`;
}

/** Changes the address, and shows nothing anew. */
export function amend(change) {
  history.replaceState(null, "", address(change));
}

/** A key whose value is null goes. A step that is `small`, such as one of an arrow key, makes no entry for Back. */
export function go(change, { small = false } = {}) {
  if (small) amend(change);
  else if (address(change) !== location.hash) history.pushState(null, "", address(change));
  listener({ isReturn: false });
}

export function onPlace(follow) {
  listener = follow;
  addEventListener("popstate", () => follow({ isReturn: true }));
}

export const toPass = (pass) => ({ ...NO_DETAIL, pass, texture: null });
export const toOpening = ({ pass, surface, pixel }) => ({ ...toPass(pass), texture: surface && surfaceKey(surface), pixel });

export function toInvocation(invocation) {
  const { stage, pixel, index, draw, vertex, instance, dispatch, global_id: id } = invocation;
  if (stage === "fragment") return { ...NO_DETAIL, pixel, fragment: index };
  return stage === "vertex" ? { ...NO_DETAIL, call: draw, vertex: [vertex, instance] } : { ...NO_DETAIL, call: dispatch, invocation: id };
}

/** Leads to the pass, the call and the invocation that wrote something. */
export function toWriter({ pass, call, invocation, surface, texel }) {
  const detail = invocation ? toInvocation(invocation) : { call };
  return { ...toOpening({ pass, surface, pixel: texel }), ...detail };
}

const isPlainClick = ({ ctrlKey, metaKey, shiftKey }) => !(ctrlKey || metaKey || shiftKey);

export function link(change, children, properties = {}) {
  const made = element("a", { ...properties, href: address(change) }, children);
  // The rest of the place, such as the zoom, may have changed since the link was made.
  made.onpointerenter = made.onfocus = () => (made.href = address(change));
  made.onclick = (event) => {
    if (!isPlainClick(event)) return;
    event.preventDefault();
    go(change);
  };
  return made;
}

/** Opens a place in the old capture's own page. */
export const oldPageLink = (to, children) => element("a", { href: `old/${address(to, {})}`, target: "_blank" }, children);

/** A link whose end must be asked for. `onEnd` hears of a writer that is no pass. */
export function writerLink(route, children, onEnd, properties = {}) {
  const onclick = async (event) => {
    event.preventDefault();
    const from = location.hash;
    const writer = await ask(route);
    if (location.hash !== from) return;
    if (writer.pass === null) onEnd(writer);
    else go(toWriter(writer));
  };
  return element("a", { title: "Go to what wrote it", ...properties, href: location.hash, onclick }, children);
}

/** Makes a link of each pixel that some text names. `toPixel` gives its change of place. */
export function withPixelLinks(text, toPixel) {
  const pieces = text.split(/((?<=\b(?:pixel|texel|from|to) )\(\d+, \d+\))/);
  return pieces.map((piece, index) => (index % 2 ? link(toPixel(piece.match(/\d+/g)), piece, { className: "pixel" }) : piece));
}
