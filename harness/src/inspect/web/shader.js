// One invocation's WGSL with its values, or two invocations side by side.

import { $, counted, element, folded, marked, quiet } from "./elements.js";
import { go, link, oldPageLink, surfaceKey, toInvocation, writerLink } from "./place.js";

/** Lines about those that have a value. The rest of a long module is folded away. */
const CONTEXT_LINES = 2;
const MIN_FOLDED_LINES = 4;
const MAX_EARLIER = 300;
/** A lookup that has more has them folded away. */
const MAX_OPEN_TEXELS = 4;
const ABSENT = "(not computed)";

export function invocationName({ stage, index, draw, vertex, instance, global_id: id }) {
  if (stage === "fragment") return `Fragment ${index}`;
  return stage === "vertex" ? `Vertex ${vertex}${instance ? ` of instance ${instance}` : ""} of draw ${draw}` : `Invocation (${id.join(", ")})`;
}

function lookupBlock({ binding, writes, coordinates, level, depth_ref: depth, texels }, pass, call) {
  const toTexel = ({ surface, texel }) => ({ texture: surfaceKey(surface), pixel: texel, fragment: null, vertex: null, invocation: null, call, mode: null });
  const follow = (tap, text, className) => {
    const route = `pass/${pass}/surface/${surfaceKey(tap.surface)}/${call}/writer/${tap.texel.join("/")}`;
    return writes ? link(toTexel(tap), text) : writerLink(route, text, () => go(toTexel(tap)), { className });
  };
  const texelItem = (tap) => {
    const { surface, texel, value, weight } = tap;
    const where = `${surface.level ? ` level ${surface.level}` : ""}${surface.layer ? ` layer ${surface.layer}` : ""}`;
    return element("li", {}, follow(tap, `(${texel.join(", ")})`, "texel"), `${where} ${writes ? "held" : "has"} ${value.text}${weight === null ? "" : ` × ${weight.toFixed(4)}`}`);
  };
  const list = () => element("ul", {}, texels.map(texelItem));
  return element(
    "div",
    { className: "lookup" },
    writes ? "stores in " : "reads ",
    texels.length ? link(toTexel(texels[0]), binding, { className: "texture", title: "Show the texture there" }) : binding,
    ` at (${coordinates.join(", ")}), level ${Number(level?.toFixed(3))}${depth === null ? "" : `, against ${depth}`}`,
    texels.length ? !writes && [" · ", follow(texels[0], "follow", "follow")] : ", which is outside the texture",
    texels.length > MAX_OPEN_TEXELS ? folded(counted(texels.length, "texel"), list) : list(),
  );
}

/** Returns what gives each of an invocation's notes its links to the memory that it came from. */
function memoryLinks(pass, invocation, { call: { number: call }, lookups, buffer_accesses: accesses }) {
  const lookupsByNote = Map.groupBy(lookups, (lookup) => lookup.note);
  const accessByNote = new Map(accesses.map((access) => [access.note, access]));
  return {
    name(note, text) {
      const access = accessByNote.get(note);
      return access ? link({ ...toInvocation(invocation), call, buffer: access.part }, text, { className: "buffer", title: "Show it in its buffer" }) : text;
    },
    lookups: (note) => (lookupsByNote.get(note) ?? []).map((lookup) => lookupBlock(lookup, pass, call)),
  };
}

/** A line in a loop or in a function that is called again shows its last values, with the earlier ones folded away. */
function valuesOf(values, draw) {
  const lasts = new Map(values.map((value) => [value.name, value]));
  const shown = values.filter((value) => lasts.get(value.name) === value || value.is_first_difference);
  const all = () => [values.slice(0, MAX_EARLIER).map(draw), values.length > MAX_EARLIER && "…"];
  return element("div", { className: "notes" }, shown.map(draw), shown.length < values.length && folded(`all ${values.length} values, in order`, all));
}

/** Each line is {number, code, values}. */
function listing(lines, drawValue) {
  const drawLine = ({ number, code, values }) =>
    element("div", { className: values.length ? "line ran" : "line" }, element("span", {}, number), code(), values.length > 0 && valuesOf(values, drawValue));
  const isNear = (index) => lines.slice(Math.max(0, index - CONTEXT_LINES), index + CONTEXT_LINES + 1).some((line) => line.values.length);
  const runs = [];
  lines.forEach((line, index) => {
    if (runs.at(-1)?.isNear !== isNear(index)) runs.push({ isNear: isNear(index), lines: [] });
    runs.at(-1).lines.push(line);
  });
  const gap = (hidden) => element("button", { className: "gap", onclick: ({ target }) => target.replaceWith(...hidden.map(drawLine)) }, `⋯ show ${counted(hidden.length, "line")}`);
  return element("div", { className: "source" }, runs.map((run) => (run.isNear || run.lines.length < MIN_FOLDED_LINES ? run.lines.map(drawLine) : gap(run.lines))));
}

function heading(name, { module, entry_point: entry, notes, is_cut: isCut, lookups, more_lookups: more }) {
  return [
    element("h3", {}, `${name} `, quiet([entry, module].filter(Boolean).join(" in "))),
    isCut && element("p", { className: "notice" }, `Only the first ${counted(notes.length, "value")} are shown.`),
    more > 0 && element("p", { className: "notice" }, `Only the first ${counted(lookups.length, "lookup")} have their texels.`),
  ];
}

const linesOf = ({ source }) => source.split(/\r?\n/);

export function shaderPanel(pass, invocation, invoked) {
  const memory = memoryLinks(pass, invocation, invoked);
  const byLine = Map.groupBy(invoked.notes.map((one, note) => ({ ...one, note })), ({ line }) => line);
  const lines = linesOf(invoked).map((text, index) => ({ number: index + 1, code: () => element("code", {}, text), values: byLine.get(index + 1) ?? [] }));
  const drawValue = ({ name, value, note, is_part: isPart }) =>
    element("div", { className: isPart ? "part" : "" }, memory.name(note, name), value && ` = ${value}`, memory.lookups(note));
  return [heading(invocationName(invocation), invoked), listing(lines, drawValue)];
}

export const scrollToParting = () => $("#shader .first").scrollIntoView({ block: "center" });

export function sideBySidePanel(pass, oldPass, both) {
  const memory = memoryLinks(pass, both.invocations[1], both.new);
  const [oldText, newText] = [both.old, both.new].map(linesOf);
  const lines = both.lines.map((line) => {
    const texts = [oldText[line.old - 1], newText[line.new - 1]];
    const sides = () => marked(texts.map((text) => text?.trim() ?? "")).map((text, side) => element("code", { className: side ? "new" : "old" }, text));
    const code = () => (line.is_edited ? element("div", { className: "pair" }, sides()) : element("code", {}, texts[1]));
    return { number: line.new, code, values: line.values };
  });
  const drawValue = (value) => {
    const side = (name, text) => element("div", {}, name, text !== "" && ` = ${text ?? ABSENT}`);
    const className = `pair${value.old === value.new ? "" : " changed"}${value.is_first_difference ? " first" : ""}`;
    const name = value.note === null ? value.name : memory.name(value.note, value.name);
    return [element("div", { className }, side(value.name, value.old), side(name, value.new)), value.note !== null && value.old !== value.new && memory.lookups(value.note)];
  };
  const line = both.lines.find(({ values }) => values.some((value) => value.is_first_difference));
  const first = line?.values.find((value) => value.is_first_difference);
  const [oldName, newName] = both.invocations.map(invocationName);
  return [
    heading(newName, both.new),
    element("p", { id: "parting" }, first ? ["They part at ", element("button", { onclick: scrollToParting }, `${first.name}, in line ${line.new ?? line.old}`)] : "Each value is the same in both."),
    element("div", { className: "pair heading source" }, element("div", {}, "Old: ", oldPageLink({ pass: oldPass, ...toInvocation(both.invocations[0]) }, oldName.toLowerCase())), element("div", {}, `New: ${newName.toLowerCase()}`)),
    listing(lines, drawValue),
  ];
}
