// The panels beside the picture. All text from the capture goes in as text.

/** Lines about those that have a value. The rest of a long module is folded away. */
const CONTEXT_LINES = 2;
const MAX_EARLIER = 300;
const MAX_LABELS = 3;
const FATES = {
  drawn: "drawn",
  cull: "culled",
  scissor: "outside the scissor or viewport",
  "sample-mask": "no sample in the mask",
  discard: "discarded",
  stencil: "failed the stencil test",
  depth: "failed the depth test",
};

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child || child === 0));
  return made;
}

export const counted = (count, noun, nouns = `${noun}s`) => `${count.toLocaleString("en")} ${count === 1 ? noun : nouns}`;
export const texts = (texels) => texels.map((texel) => texel.text).join(", ");
const button = (text, onclick, className = "") => element("button", { onclick, className }, text);
const quiet = (text) => element("small", {}, text);

function table(rows, className = "") {
  const row = (cells) => element("tr", {}, cells.map((cell) => element("td", {}, String(cell))));
  return element("table", { className }, rows.filter((cells) => cells?.[1]).map(row));
}

const change = (before, after) => (before === after ? before : `${before}  →  ${after}`);

function fragmentCard(fragment, index, { showFragment, showVertex }) {
  const { view, draw, primitive, instance, vertices, is_front: isFront, samples, fate, depth, output, before, after } = fragment;
  const hasShader = !["cull", "scissor"].includes(fate) && (output.length || fate === "discard");
  const heading = element(
    "div",
    { className: "row" },
    element("span", { className: `fate ${fate}` }, FATES[fate]),
    `${view === undefined ? "" : `view ${view}, `}draw ${draw}, primitive ${primitive}${instance ? `, instance ${instance}` : ""}${isFront ? "" : ", back face"}`,
    element("span", { className: "grow" }),
    hasShader && button("Fragment", () => showFragment(index), "fragment"),
    element("span", { className: "row" }, quiet("vertices"), vertices.map((vertex) => button(`${vertex}`, () => showVertex(draw, vertex, instance), "vertex"))),
  );
  const rows = [
    samples.join() !== "0" && ["samples", samples.join(", ")],
    ...output.map((texel, slot) => [`shader gave${output.length > 1 ? ` ${slot}` : ""}`, texel.text]),
    ...(fate === "drawn" ? before.colors.flatMap((texel, slot) => [["before blending", texel.text], ["after blending", after.colors[slot].text]]) : []),
    before.depth && ["depth", `${depth} against ${change(before.depth.text, after.depth.text)}`],
    before.stencil && ["stencil", change(before.stencil.text, after.stencil.text)],
  ];
  return element("div", { className: "choice" }, heading, table(rows));
}

export function historyPanel({ pixel: [x, y], attachments, fragments }, isRender, actions) {
  const result = (one) => [one.name, texts(one.after) + (one.is_discarded ? ", and then discarded" : "")];
  const results = attachments.filter((one) => one.after.length).map(result);
  return [
    element("h3", {}, `Pixel (${x}, ${y}) `, quiet(isRender ? counted(fragments.length, "fragment") : "")),
    ...fragments.map((fragment, index) => fragmentCard(fragment, index, actions)),
    element("h4", {}, "After the pass"),
    table(results),
  ];
}

const noteLine = ({ name, value, is_part: isPart }) => element("div", { className: isPart ? "part" : "" }, value ? `${name} = ${value}` : name);

/** A line in a loop or in a function that is called again shows its last values, with the earlier ones folded away. */
function notesOf(notes) {
  const isLast = (note, index) => notes.findLastIndex((other) => other.name === note.name) === index;
  const [last, shown] = [notes.filter(isLast), notes.slice(0, MAX_EARLIER)];
  const all = element("details", {}, element("summary", {}, `all ${notes.length} values, in order`));
  all.ontoggle = () => all.children.length === 1 && all.append(...shown.map(noteLine), notes.length > shown.length ? "…" : "");
  return element("div", { className: "notes" }, last.map(noteLine), last.length < notes.length && all);
}

export function shaderPanel(what, { module, entry_point: entry, source, notes, is_cut: isCut }) {
  const [byLine, texts] = [Map.groupBy(notes, (note) => note.line), source.split(/\r?\n/)];
  const isNear = (number) => Array.from({ length: 2 * CONTEXT_LINES + 1 }).some((_, step) => byLine.has(number + step - CONTEXT_LINES));
  const line = (number) =>
    element("div", { className: byLine.has(number) ? "line ran" : "line" }, element("span", {}, number), element("code", {}, texts[number - 1]), byLine.has(number) && notesOf(byLine.get(number)));
  const runs = [];
  texts.forEach((_, index) => (runs.at(-1)?.isNear === isNear(index + 1) ? runs.at(-1) : runs[runs.push({ isNear: isNear(index + 1), numbers: [] }) - 1]).numbers.push(index + 1));
  const folded = (numbers) => element("div", { className: "gap", onclick: ({ target }) => target.replaceWith(...numbers.map(line)) }, `⋯ show ${counted(numbers.length, "line")}`);
  return [
    element("h3", {}, `${what} `, quiet([entry, module].filter(Boolean).join(" in "))),
    isCut && element("p", { className: "notice" }, `Only the first ${counted(notes.length, "value")} are shown.`),
    element("div", { className: "source" }, runs.flatMap(({ isNear, numbers }) => (isNear || numbers.length < 4 ? numbers.map(line) : [folded(numbers)]))),
  ].filter(Boolean);
}

function numberFields(names, onSubmit, label) {
  const inputs = names.map((name) => element("input", { type: "number", min: 0, value: 0, name, required: true }));
  const onsubmit = (event) => {
    event.preventDefault();
    onSubmit(...inputs.map((input) => input.valueAsNumber));
  };
  return element("form", { className: "row", onsubmit }, inputs.map((input) => element("label", {}, `${input.name} `, input)), element("button", {}, label));
}

export function callPanel({ number, pipeline, arguments: given, state, bindings }, isRender, { showVertex, showCompute }) {
  const binding = ({ name, type, place, resource, fields }) => [
    element("h4", {}, `${name}: ${type} `, quiet(`${place} · ${resource}`)),
    table(fields.map((field) => [`+${field.offset}`, field.name, field.type, field.value]), "fields"),
  ];
  return [
    element("h3", {}, `${isRender ? "Draw" : "Dispatch"} ${number} `, quiet(`${pipeline} · ${given}`)),
    isRender
      ? numberFields(["vertex", "instance"], (vertex, instance) => showVertex(number, vertex, instance), "Show vertex")
      : numberFields(["x", "y", "z"], (...id) => showCompute(number, id), "Show invocation"),
    ...bindings.flatMap(binding),
    state.length && element("h4", {}, "State"),
    table(state),
  ].filter(Boolean);
}

export function callsPanel({ operations, calls, cost, size }, { showCall }) {
  const [noun, total] = size ? ["Draw", cost.draws] : ["Dispatch", cost.dispatches];
  const row = ({ number, pipeline, arguments: given, buffers }) => element("div", { className: "row" }, button(`${noun} ${number}`, () => showCall(number)), pipeline, quiet([given, ...buffers.slice(0, MAX_LABELS)].join(" · ")));
  return [
    element("h3", {}, "The pass"),
    ...operations.map((words) => element("p", { className: "quiet" }, words)),
    ...calls.map(row),
    total > calls.length ? quiet(`and ${total - calls.length} more, which a pixel's history leads to`) : "",
  ];
}
