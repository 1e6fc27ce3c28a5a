// A pixel's fragments, and what wrote a texel.

import { counted, element, quiet, table, texts, transition } from "./elements.js";
import { NO_DETAIL, link, toWriter } from "./place.js";

const FATES = {
  drawn: "drawn",
  cull: "culled",
  scissor: "outside the scissor or viewport",
  "sample-mask": "no sample in the mask",
  discard: "discarded",
  stencil: "failed the stencil test",
  depth: "failed the depth test",
};

function valuesOf({ samples, drawn_samples: drawn, sample, slots, fate, depth, output, before, after }) {
  const named = (words, index) => (slots.join() === "0" ? words : `${words} @location(${slots[index]})`);
  const blending = (texel, index) => [[named("before blending", index), texel.text], [named("after blending", index), after.colors[index].text]];
  return table([
    samples.join() !== "0" && ["samples", `covers ${samples.join(", ")}; draws ${drawn.join(", ") || "none"}. Below is sample ${sample}.`],
    ...output.map((texel, index) => [named("shader gave", index), texel.text]),
    ...(fate === "drawn" ? before.colors.flatMap(blending) : []),
    before.depth && ["depth", `${depth} against ${transition(before.depth.text, after.depth.text)}`],
    before.stencil && ["stencil", transition(before.stencil.text, after.stencil.text)],
  ]);
}

/** With no `index`, it is of the old capture, and has no links. */
function card(fragment, index, mode) {
  const { view, draw, primitive, instance, vertices, is_front: isFront, fate, is_shaded: isShaded } = fragment;
  const linked = (change, text, properties) => (index === null ? text : link({ ...NO_DETAIL, ...change }, text, properties));
  const heading = element(
    "div",
    { className: "row" },
    element("span", { className: `fate ${fate}` }, FATES[fate]),
    element(
      "span",
      { className: "grow" },
      view !== undefined && `view ${view}, `,
      linked({ call: draw, mode: "call" }, `draw ${draw}`, { className: "draw", title: "Light up its pixels" }),
      `, primitive ${primitive}${instance ? `, instance ${instance}` : ""}${isFront ? "" : ", back face"}`,
    ),
    isShaded && index !== null && linked({ fragment: index, call: mode === "call" ? draw : null }, "shader", { className: "fragment" }),
    quiet("vertices"),
    vertices.map((vertex) => element("span", {}, linked({ call: draw, vertex: [vertex, instance] }, `${vertex}`, { className: "vertex" }))),
  );
  return element("div", { className: index === null ? "choice old" : "choice" }, heading, valuesOf(fragment));
}

function results({ attachments }) {
  const result = (one) => [one.name, texts(one.after) + (one.is_discarded ? ", and then discarded" : "")];
  return table(attachments.filter((one) => one.after.length).map(result));
}

export function writerLine(writer) {
  const words = writer.pass === null ? writer.words : link(toWriter(writer), writer.words, { className: "writer" });
  return element("p", {}, "It was last written by ", words, ".");
}

/** `old` is the same pixel's history in the old capture, if there is one. `writer` is there if no fragment was drawn. */
export function historyPanel({ history, old, writer, mode }) {
  const { pixel, fragments } = history;
  return [
    element("h3", {}, `Pixel (${pixel.join(", ")}) `, quiet(counted(fragments.length, "fragment"))),
    fragments.map((fragment, index) => card(fragment, index, mode)),
    element("h4", {}, "After the pass"),
    results(history),
    writer && writerLine(writer),
    old && [
      element("h4", {}, "In the old capture ", quiet(counted(old.fragments.length, "fragment"))),
      old.fragments.map((fragment) => card(fragment, null)),
      results(old),
    ],
  ];
}

export function texelPanel({ pixel, values: { name, before, after }, old, writer }) {
  return [
    element("h3", {}, `Texel (${pixel.join(", ")}) `, quiet(`of ${name}`)),
    table([["before", texts(before)], ["after", texts(after)], old && ["in the old capture", texts(old.after)]]),
    writerLine(writer),
  ];
}
