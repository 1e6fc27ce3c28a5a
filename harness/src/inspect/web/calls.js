// A pass's draws or dispatches, and one call's state and bindings.

import { counted, element, figures, folded, form, headings, path, present, quiet, row, table } from "./elements.js";
import { NO_DETAIL, ask, go, link, numbersIn, place, surfaceKey, withPixelLinks } from "./place.js";

const MAX_LABELS = 3;
const MAX_OPEN_VIEWS = 8;
const REJECTED = "rejected by depth or stencil";
const PRIMITIVE_FATES = { not_finite: "with a position that is not finite", outside: "outside the view", culled: "culled", no_sample: "covering no sample", discarded: "discarded", rejected: REJECTED, drawn: "drawn" };
const SAMPLE_FATES = { discarded: "discarded", rejected: REJECTED, drawn: "drawn" };

/** Names the counts that are not 0. */
function tally(counts, fates) {
  const parts = Object.entries(fates).filter(([fate]) => counts[fate]).map(([fate, words]) => `${figures(counts[fate])} ${words}`);
  return [figures(counts.total), parts.join(", ")].filter(Boolean).join(": ");
}

function outcomeTable({ primitives, samples, pixels_on_top: onTop, bounds, left_out: leftOut }, call, sampleNoun) {
  if (leftOut) return element("p", { className: "notice error" }, leftOut);
  const [[left, right], [top, bottom]] = bounds ?? [[], []];
  const where = `from (${left}, ${top}) to (${right}, ${bottom}); on top in ${counted(onTop, "pixel")}`;
  return table([
    ["primitives", tally(primitives, PRIMITIVE_FATES)],
    [sampleNoun, tally(samples, SAMPLE_FATES)],
    bounds && ["pixels", [withPixelLinks(where, (pixel) => ({ ...NO_DETAIL, call, pixel })), " · ", link({ call, mode: "call", texture: null }, "light up")]],
  ]);
}

function bindingBlock({ name, type, place: slot, resource, fields, buffers, views }, call, pass) {
  // What the pass itself writes may be otherwise at each of its calls.
  const isWritten = ({ texture }) => pass.attachments.some(({ surface }) => surface.texture === texture);
  const viewLink = ({ surface }, text) => {
    const change = { ...NO_DETAIL, call, pixel: null, texture: surfaceKey(surface), mode: isWritten(surface) ? "call" : null };
    return link(change, text, { className: "texture", title: "Show this texture" });
  };
  const bufferLink = (buffer, text) => link({ call, buffer }, text, { className: "buffer", title: "Show any element, before and after this call" });
  const elements = () => element("p", { className: "row" }, views.map((view, index) => viewLink(view, `[${index}]`)));
  const shownName = buffers ? bufferLink(name, name) : views.length ? viewLink(views[0], name) : name;
  const field = ({ offset, name: own, type, value, size }) => row([`+${offset}`, size ? path(own) : bufferLink(`${name}+${offset}`, own), type, value]);
  return [
    element("h4", {}, shownName, `: ${type} `, quiet(`${slot} · ${resource}`)),
    views.length > MAX_OPEN_VIEWS ? folded(counted(views.length, "texture"), elements) : views.length > 1 && elements(),
    element("table", { className: "fields" }, fields.map(field)),
  ];
}

const sampleNounOf = (pass) => (pass.attachments.some(({ format }) => format.includes("×")) ? "samples" : "fragments");

/** Returns the `vertex_index` of a draw's first vertex, which an indexed draw takes from its index buffer. */
async function firstVertex(pass, call, given) {
  const [, kind, start, base = 0] = given.match(/^(vertices|indices) (\d+)\.\.\d+(?: \+ (-?\d+))?/);
  if (kind === "vertices") return Number(start);
  // An empty or overrunning draw may start past the end of the buffer.
  const view = await ask(`pass/${pass}/buffer/${call}/${encodeURIComponent(`index_buffer[${start}]`)}`).catch(() => null);
  return view ? Number(view.rows[0].value) + Number(base) : 0;
}

/** `changes` are those since the old capture, if there is one. */
export async function callPanel({ number, pipeline, arguments: given, outcome, state, overrides, bindings }, pass, changes) {
  const [key, names] = pass.size ? ["vertex", ["vertex", "instance"]] : ["invocation", ["x", "y", "z"]];
  const firsts = pass.size ? [await firstVertex(pass.number, number, given), Number(given.match(/instances (\d+)/)[1])] : [0, 0, 0];
  const values = numbersIn(place()[key], names.length) ?? firsts;
  const fields = names.map((name, index) => ({ type: "number", min: 0, name, value: values[index] }));
  return [
    element("h3", {}, `${pass.size ? "Draw" : "Dispatch"} ${number} `, quiet(`${pipeline} · ${given}`)),
    outcome && outcomeTable(outcome, number, sampleNounOf(pass)),
    form(fields, `Show ${key}`, (...id) => go({ ...NO_DETAIL, call: number, [key]: id })),
    changes,
    overrides.length > 0 && element("h4", {}, "Overrides"),
    table(overrides.map(({ name, value, is_set: isSet }) => [name, `${value}, ${isSet ? "from the pipeline" : "its default"}`])),
    bindings.map((binding) => bindingBlock(binding, number, pass)),
    state.length > 0 && element("h4", {}, "State"),
    table(state),
  ];
}

function outcomeCells({ primitives, samples, left_out: leftOut }) {
  const counts = ["outside", "culled", "no_sample", "discarded", "rejected", "drawn"].map((fate) => primitives[fate]);
  return [figures(primitives.total), ...counts.map((count) => (count ? figures(count) : "")), leftOut ? "left out" : figures(samples.drawn)];
}

export function callsPanel(pass, differing) {
  const { operations, calls, cost, size } = pass;
  const callRow = ({ number, pipeline, arguments: given, buffers, geometry, outcome }) => {
    const labels = [...geometry, ...buffers].slice(0, MAX_LABELS);
    const name = link({ ...NO_DETAIL, call: number, mode: "call" }, `${size ? "Draw" : "Dispatch"} ${number}`);
    const notFinite = outcome?.primitives.not_finite > 0 && `${counted(outcome.primitives.not_finite, "primitive")} not finite`;
    const words = element("td", { colSpan: 9 }, present([notFinite, pipeline, given, labels]).join(" · "));
    const className = `${outcome?.samples.drawn === 0 ? "unseen" : ""} ${differing.has(number) ? "changed" : ""}`;
    return element("tbody", { className }, row([name, ...(outcome ? outcomeCells(outcome) : [])]), element("tr", {}, words));
  };
  const total = size ? cost.draws : cost.dispatches;
  const names = ["", "primitives", "outside the view", "culled", "no sample", "discarded", "rejected by depth", "drawn", `${sampleNounOf(pass)} drawn`];
  return [
    element("h3", {}, "The pass"),
    operations.map((words) => element("p", { className: "quiet" }, words)),
    element("table", { className: "draws" }, size && calls.length > 0 && element("thead", {}, headings(names)), calls.map(callRow)),
    total > calls.length && [
      element("p", { className: "quiet" }, `There are ${figures(total - calls.length)} more.`),
      form([{ type: "number", name: "call", min: 0, max: total - 1 }], "Show", (call) => go({ ...NO_DETAIL, call, mode: "call" })),
    ],
  ];
}
