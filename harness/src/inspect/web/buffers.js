// Any part of a call's buffer, before and after that call.

import { counted, element, form, headings, path, quiet, row, transition } from "./elements.js";
import { writerLine } from "./history.js";
import { go, link, writerLink } from "./place.js";

const isSameField = (a, b) => a.name === b.name && (a.name !== "" || a.offset === b.offset);

/** `both` has the old capture's rows too, if there is one. */
export function bufferPanel({ pass, call, part, view, both }) {
  const { binding, label, size, rows, next, next_change: nextChange } = view;
  const said = element("div", { role: "status" });
  const word = (field, when, text) => {
    const route = `pass/${pass}/writer/${call}/${encodeURIComponent(`${binding}+${field.offset}`)}/${when}`;
    const onEnd = (writer) => {
      said.replaceChildren(element("h4", {}, field.name || `Byte ${field.offset}`), writerLine(writer));
      said.scrollIntoView({ block: "nearest" });
    };
    return writerLink(route, text, onEnd, { className: `word ${when}` });
  };
  const fieldRow = (field) => {
    const { offset, name, type, value, after } = field;
    const old = both?.old?.rows.find((other) => isSameField(other, field));
    const oldText = old ? transition(old.value, old.after) : "(none)";
    const values = both
      ? [oldText, value === after ? word(field, "after", after) : [word(field, "before", value), "  →  ", word(field, "after", after)]]
      : [word(field, "before", value), word(field, "after", value === after ? "the same" : after)];
    const isChanged = both ? oldText !== transition(value, after) : value !== after;
    return row([`+${offset}`, path(name), type, ...values], { className: `${name ? "" : "padding"} ${isChanged ? "changed" : ""}` });
  };
  const start = rows[0]?.offset ?? 0;
  const span = (next ?? size) - start;
  const step = (offset, text) => Number.isInteger(offset) && link({ buffer: `${binding}+${offset}` }, text);
  // A bare index or member is one of this binding.
  const show = (text) => go({ buffer: /^\d/.test(text) ? `${binding}[${text}]` : /^[[.+]/.test(text) ? binding + text : text });
  return [
    element("h3", {}, `${binding} `, quiet([label && `"${label}"`, counted(size, "byte"), `around call ${call}`].filter(Boolean).join(" · "))),
    form([{ name: "element", value: part, size: 30, title: "An index, a path such as lights[20].color, or a byte such as +640" }], "Show", (text) => show(text.trim())),
    element(
      "p",
      { className: "row" },
      start > 0 && step(Math.max(0, start - Math.max(span, 64)), "Earlier"),
      step(next, "Later"),
      step(nextChange, "Next that the call changes"),
      step(both?.next_difference, "Next that differs"),
      quiet("A value leads to what wrote it."),
    ),
    said,
    element("table", { className: "fields" }, headings(["byte", "", "", ...(both ? ["old", "new"] : ["before the call", "after it"])]), rows.map(fieldRow)),
  ];
}
