// The pending snapshots as a list: their names, the filter, and the groups.

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const kindOf = (item) => (!item.new ? "removed" : !item.old ? "new" : "changed");
/** The same for every version of one snapshot. */
export const keyOf = (item) => `${item.folder}/${item.name}`;

/** A scene's snapshot is SCENE@VIEW@FRAME, and a test's is MODULE__NAME. */
function partsOf({ name, folder }) {
  const [, scene, view, frame] = name.match(/^(.*?)@(.*)@(\d+)$/s) ?? [];
  const [, module = "", test] = name.match(/^(?:(.*)__)?(.*)$/s);
  const place = folder.replace(/^\.[/\\]/, "").replace(/[/\\]?snapshots$/, "");
  return frame ? { place, group: scene, label: `${view}, frame ${frame}` } : { place, group: module.replaceAll("__", "::"), label: test };
}

const collator = new Intl.Collator("en", { numeric: true });
const headingOf = ({ place, group }) => [place, group].filter(Boolean).join("/");

export function inOrder(items) {
  const compare = (a, b) => collator.compare(headingOf(a), headingOf(b)) || collator.compare(a.label, b.label);
  return items.map((item) => ({ ...item, ...partsOf(item) })).sort(compare);
}

/** Each word of the filter must begin a word of the item, so "layers" does not find "four-players". */
export function matches(item, filter) {
  const text = `${item.place}/${item.name} ${item.group} ${item.label} ${kindOf(item)}`;
  const literal = (word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const begins = (word) => new RegExp(`${/^[\p{L}\p{N}]/u.test(word) ? "(?<![\\p{L}\\p{N}])" : ""}${literal(word)}`, "iu");
  return filter.split(/\s+/).every((word) => begins(word).test(text));
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

export function drawList(list, items, current, onChoose) {
  const row = (item) => {
    const made = element("li", element("span", item.label), element("small", kindOf(item)));
    if (item.index === current?.index) made.setAttribute("aria-current", "true");
    made.onclick = () => onChoose(item);
    return made;
  };
  const groups = [...Map.groupBy(items, headingOf)];
  list.replaceChildren(...groups.flatMap(([heading, group]) => [element("h3", heading), element("ul", ...group.map(row))]));
  list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
}
