// Which pending snapshots a filter lists.

import { headingOf, kindOf } from "./list.js";

/** Every name that a scene or a module has had in the list. None is forgotten, so that deciding the last snapshot of
 *  "forest" does not make that filter list "forest-night". */
const knownNames = new Set();

/** The ways to name an item's scene or module: with or without its folders, and its file's extension. */
function namesOf({ place, group, file }) {
  const folders = place.split(/[/\\]/).filter(Boolean);
  const starts = [...folders.keys(), folders.length].map((first) => folders.slice(first));
  const names = [group, file, file?.replace(/\.\w+$/, "")].filter(Boolean);
  return starts.flatMap((start) => names.map((name) => [...start, name].join("/").toLowerCase()));
}

export function learnNames(items) {
  for (const name of items.flatMap(namesOf)) knownNames.add(name);
}

/** The filter that lists just one heading's snapshots. */
export const filterFor = (heading) => JSON.stringify(heading);

const asName = (word) => word.replaceAll("\\", "/").replace(/^\.\//, "").toLowerCase();
const literal = (word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const LETTER = "[\\p{L}\\p{N}]";

/** A word must begin a word, so "layers" does not find "four-players". A number must be whole, so "1" does not find "10". */
function begins(word, text) {
  const start = new RegExp(`^${LETTER}`, "u").test(word) ? `(?<!${LETTER})` : "";
  const end = /\d$/.test(word) ? "(?!\\d)" : "";
  return new RegExp(start + literal(word) + end, "iu").test(text);
}

function matchesWord(item, word) {
  if (/^".*"$/.test(word)) return word === filterFor(headingOf(item));
  const name = asName(word);
  const own = `${item.label} ${kindOf(item)}`;
  if (knownNames.has(name) || /.\.(toml|json)$/.test(name)) return namesOf(item).includes(name) || own.toLowerCase().split(/[\s,]+/).includes(name);
  return begins(word, `${item.place}/${item.name} ${item.place}/${item.file ?? ""} ${item.group} ${own}`);
}

/** Each word must match. One that is the whole name of a scene matches no scene whose name only starts with it. */
export function matches(item, filter) {
  const whole = filter.trim();
  const words = knownNames.has(asName(whole)) ? [whole] : (whole.match(/"(?:[^"\\]|\\.)*"|\S+/g) ?? []);
  return words.every((word) => matchesWord(item, word));
}
