// Lists the page's failures, and shows one at a time in the viewer. The address says which, so a link leads to it.

import { filterFor, learnNames, matches } from "./filter.js";
import { counted, drawList } from "./list.js";
import { LOOK_KEYS, MODES, listeners, load, setMode, show } from "./picture.js";
import { failures } from "./server.js";

const $ = (selector) => document.querySelector(selector);
const items = failures.map((failure) => ({ ...failure, place: "", name: failure.label }));
let current = null;

const listed = () => items.filter((item) => matches(item, $("#filter").value));
const address = () => new URLSearchParams(location.hash.slice(1));

function remember(key, value) {
  const place = address();
  place.set(key, value);
  history.replaceState(null, "", `#${place}`);
}

async function select(item) {
  const isSame = item === current;
  current = item;
  drawList($("#list"), listed(), item, { onChoose: choose, onChooseHeading: (heading) => setFilter(filterFor(heading)) });
  if (isSame) return;
  $("#title").textContent = item?.label ?? "Nothing matches the filter";
  $("#folder").textContent = item ? `in ${item.group}` : "";
  $("#words").replaceChildren(item?.article.querySelector(".words").cloneNode(true) ?? "");
  $("#words").scrollTop = 0;
  $("main").classList.toggle("no-pictures", !item?.changes);
  // The message already says all that the summary would, but for the frame that is up and the scale of a wide texture.
  $("#summary").hidden = !item?.changes?.some((change) => change.frames || change.legend);
  show(null);
  if (!item?.changes) return;
  const pictures = await load(item);
  if (current === item) show(pictures);
}

function choose(item) {
  if (item) remember("item", item.key);
  return select(item);
}

function setFilter(filter) {
  if ($("#filter").value !== filter) $("#filter").value = filter;
  remember("filter", filter);
  choose(listed().includes(current) ? current : listed()[0]);
}

function chooseMode(mode) {
  remember("mode", mode);
  setMode(mode);
}

function followAddress() {
  $("#filter").value = address().get("filter") ?? "";
  setMode(address().get("mode"));
  select(items.find((item) => item.key === address().get("item")) ?? listed()[0]);
}

const step = (by) => choose(listed()[listed().indexOf(current) + by] ?? current);
const keys = new Map([
  ...["j", "ArrowDown"].map((key) => [key, () => step(1)]),
  ...["k", "ArrowUp"].map((key) => [key, () => step(-1)]),
  ["/", () => $("#filter").select()],
  ...MODES.map((mode, index) => [String(index + 1), () => chooseMode(mode)]),
  ...LOOK_KEYS,
]);

function press(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === $("#filter")) {
    if (event.key === "Escape" || event.key === "Enter") {
      event.preventDefault();
      event.target.blur();
    }
  } else if (keys.has(event.key) && !(event.target === $("#words") && event.key.startsWith("Arrow"))) {
    event.preventDefault();
    keys.get(event.key)();
  }
}

for (const button of document.querySelectorAll("[data-mode]")) button.onclick = () => chooseMode(button.dataset.mode);
$("#filter").oninput = () => setFilter($("#filter").value);
listeners.onDraw = (change) => ($("#warning").textContent = change?.problems.join("\n") ?? "");
addEventListener("keydown", press);
addEventListener("hashchange", followAddress);
addEventListener("unhandledrejection", ({ reason }) => ($("#warning").textContent = `The page has a bug: ${reason}`));

document.body.classList.remove("plain");
$("nav").hidden = $("main").hidden = false;
$("#count").textContent = counted(items.length, "failure");
learnNames(items);
followAddress();
