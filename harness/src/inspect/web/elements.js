// Makes the page's elements. All text from a capture goes in as text.

export const $ = (selector) => document.querySelector(selector);

/** Leaves out what is false, null or empty, so that a child can be conditional. */
export const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...present(children));
  return made;
}

export const figures = (count) => count.toLocaleString("en");
export const counted = (count, noun, nouns = `${noun}s`) => `${figures(count)} ${count === 1 ? noun : nouns}`;
export const capitalized = (words) => `${words[0].toUpperCase()}${words.slice(1)}`;
export const texts = (texels) => texels.map((texel) => texel.text).join(", ");
export const transition = (before, after) => (before === after ? before : `${before}  →  ${after}`);
export const quiet = (...children) => element("small", {}, children);
export const row = (cells, properties = {}) => element("tr", properties, cells.map((cell) => element("td", {}, cell)));
export const headings = (names) => element("tr", {}, names.map((name) => element("th", {}, name)));

/** Takes pairs of a name and a value. One that has no value is left out. */
export const table = (rows) => element("table", {}, rows.filter((cells) => cells?.[1]).map((cells) => row(cells)));

/** Lets a long path, such as `lights[2].color`, break before a dot. */
export const path = (name) => name.split(/(?=\.)/).map((part) => [element("wbr", {}), part]);

/** Returns each of two texts with the part in which they differ marked. */
export function marked(texts) {
  const [a, b] = texts.map((text) => text.split(/\b/));
  const most = Math.min(a.length, b.length);
  let start = 0;
  while (start < most && a[start] === b[start]) start++;
  let end = 0;
  while (start + end < most && a.at(-1 - end) === b.at(-1 - end)) end++;
  const mark = (words) => [words.slice(0, start), element("mark", {}, words.slice(start, words.length - end)), words.slice(words.length - end)];
  return [a, b].map(mark);
}

/** Its contents are made when it is first opened. */
export function folded(summary, contents) {
  const made = element("details", {}, element("summary", {}, summary));
  made.ontoggle = () => made.children.length === 1 && made.append(...present([contents()]));
  return made;
}

/** `fields` has the properties of each input. `onSubmit` is given their values. */
export function form(fields, label, onSubmit) {
  const inputs = fields.map((field) => element("input", { required: true, ...field }));
  const onsubmit = (event) => {
    event.preventDefault();
    onSubmit(...inputs.map((input) => input.value));
  };
  const labelled = inputs.map((input) => element("label", {}, `${input.name} `, input));
  return element("form", { className: "row", onsubmit }, labelled, element("button", {}, label));
}
