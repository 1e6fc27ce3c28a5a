// What a pass or a call is given differently in the new capture, and where its results differ.

import { capitalized, counted, element, folded, marked, quiet } from "./elements.js";
import { NO_DETAIL, link, oldPageLink, surfaceKey } from "./place.js";

const MAX_OPEN_CHANGES = 6;

function changeBlock(change) {
  const { kind, name, call, calls, part, surface, texel } = change;
  const target = surface ? { texture: surfaceKey(surface), pixel: texel, mode: "compare" } : call !== null && { call, buffer: part };
  const where = call !== null && (calls > 1 ? ` in ${counted(calls, "call")}` : ` in call ${call}`);
  const sides = [change.old, change.new];
  const [old, now] = sides.includes(null) ? sides.map((text) => text ?? "(none)") : marked(sides);
  return element(
    "div",
    { className: `change ${kind}` },
    quiet(`${kind} `),
    target ? link({ ...NO_DETAIL, ...target }, name) : name,
    quiet(where),
    (change.old !== null || change.new !== null) && element("div", { className: "pair" }, element("div", { className: "old" }, old), element("div", { className: "new" }, now)),
  );
}

export function changeList(changes, more = 0) {
  if (!changes.length) return element("p", { className: "quiet" }, "All that it is given is the same in both captures.");
  const rest = changes.slice(MAX_OPEN_CHANGES);
  return [
    changes.slice(0, MAX_OPEN_CHANGES).map(changeBlock),
    rest.length > 0 && folded(counted(rest.length + more, "more change"), () => [rest.map(changeBlock), more > 0 && quiet(`Choose a call for the last ${more}.`)]),
  ];
}

export function differencesPanel({ old, outputs, buffers, changes, more_changes: more }) {
  const output = ({ name, surface, count, furthest }) => {
    const pixel = link({ ...NO_DETAIL, texture: surfaceKey(surface), pixel: furthest }, `(${furthest.join(", ")})`, { className: "pixel" });
    return element("p", {}, `${capitalized(name)} differs in ${counted(count, "texel")}, and most at `, pixel, ".");
  };
  const buffer = ({ name, call, part, ...values }) =>
    element("p", {}, "Its results first differ at ", link({ ...NO_DETAIL, call, buffer: part }, name), `: ${values.old ?? "(none)"}, and now ${values.new}.`);
  const oldPass = oldPageLink({ pass: old }, `pass ${old} of the old capture`);
  return [element("h3", {}, "What differs ", quiet("from ", oldPass, ": old on the left, and new on the right")), outputs.map(output), buffers.map(buffer), changeList(changes, more)];
}

export function unpairedPanel({ leads_to_the_picture: leads }) {
  const words = leads ? "The old capture has no pass in the place of this one." : "The picture does not depend on this pass, so it is not compared.";
  return [element("h3", {}, "What differs"), element("p", {}, words)];
}
