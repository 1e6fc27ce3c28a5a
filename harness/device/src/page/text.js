// A text snapshot's difference, line by line.

import { counted, element } from "./list.js";

const $ = (selector) => document.querySelector(selector);

function row({ old, new: fresh, pieces }) {
  const [tag, sign] = old === null ? ["ins", "+"] : fresh === null ? ["del", "−"] : ["span", ""];
  const text = element(tag, ...pieces.map(([hasChanged, piece]) => (hasChanged ? element("mark", piece) : piece)));
  const made = element("tr", ...[old ?? "", fresh ?? "", sign, text].map((cell) => element("td", cell)));
  made.className = tag;
  return made;
}

/** Takes the server's account of the difference, or null. */
export function showText(difference) {
  const hunks = (difference?.hunks ?? []).map((lines) => element("tbody", ...lines.map(row)));
  $("#text").hidden = !difference;
  $("#stage").hidden = Boolean(difference);
  $("#text").replaceChildren(Object.assign(element("table", ...hunks), { className: "lines" }));
  $("#text").scrollTop = 0;
}

export function textSummary({ removed, added, left_out: leftOut }, isApproved) {
  const rest = leftOut ? ` Of those, ${leftOut} are not shown.` : "";
  if (!isApproved) return `A new text of ${counted(added, "line")}. None is approved yet.${rest}`;
  if (!removed && !added) return "The text is the same. Only its header, or white space at its end, has changed.";
  return `${counted(removed, "line")} removed and ${added} added.${rest}`;
}
