// The pending snapshots as a list: their names and their groups.

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const kindOf = (item) => item.kind ?? (!item.new ? "removed" : !item.old ? "new" : "changed");
/** The same for every version of one snapshot. */
export const keyOf = (item) => `${item.folder}/${item.name}`;

/** A scene's snapshot is SCENE@VIEW@FRAME, and a test's is MODULE__NAME. */
function partsOf({ name, folder }) {
  const [, scene, view, frame] = name.match(/^(.*?)@(.*)@(\d+)$/s) ?? [];
  const [, module = "", test] = name.match(/^(?:(.*)__)?(.*)$/s);
  const place = folder.replace(/^\.[/\\]/, "").replace(/[/\\]?snapshots$/, "");
  if (!frame) return { place, group: module.replaceAll("__", "::"), label: test };
  const file = scene.endsWith("+json") ? scene.replace(/\+json$/, ".json") : `${scene}.toml`;
  return { place, group: scene, file, label: `${view}, frame ${frame}` };
}

const collator = new Intl.Collator("en", { numeric: true });
export const headingOf = ({ place, group }) => [place, group].filter(Boolean).join("/");

export function inOrder(items) {
  const compare = (a, b) => collator.compare(headingOf(a), headingOf(b)) || collator.compare(a.label, b.label);
  return items.map((item) => ({ ...item, ...partsOf(item) })).sort(compare);
}

export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** A test's name has no spaces, so it may break after each of its words. */
const breakable = (name) => name.split(/(?<=_|::)/).flatMap((word) => [word, element("wbr")]);

export function drawList(list, items, current, { onChoose, onChooseHeading }) {
  const row = (item) => {
    const made = element("li", element("span", ...breakable(item.label)), element("small", kindOf(item)));
    if (item.index === current?.index) made.setAttribute("aria-current", "true");
    made.onclick = () => onChoose(item);
    return made;
  };
  const title = (heading) => {
    const made = element("h3", heading);
    made.title = "List only these";
    made.onclick = () => onChooseHeading(heading);
    return made;
  };
  const groups = [...Map.groupBy(items, headingOf)];
  list.replaceChildren(...groups.flatMap(([heading, group]) => [title(heading), element("ul", ...group.map(row))]));
  list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
}
