const $ = (selector) => document.querySelector(selector);
const MODES = ["beside", "swipe", "flicker"];
const FLICKER_MS = 450;

const state = { pending: [], current: null, pictures: null, mode: "beside", zoom: null, flickerShowsNew: false };

const shown = () => {
  const wanted = $("#filter").value.toLowerCase();
  return state.pending.filter((item) => `${item.folder}/${item.name} ${kind(item)}`.toLowerCase().includes(wanted));
};
const kind = (item) => (!item.old ? "new" : !item.new ? "no longer drawn" : "changed");

async function fetchPicture(path) {
  const response = await fetch(path);
  if (!response.ok) return null;
  // The values must be the file's own, with no colour management.
  const bitmap = await createImageBitmap(await response.blob(), { colorSpaceConversion: "none" }).catch(() => null);
  if (!bitmap) return null;
  const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext("2d");
  context.drawImage(bitmap, 0, 0);
  return context.getImageData(0, 0, bitmap.width, bitmap.height);
}

function pixel(picture, x, y) {
  if (!picture || x < 0 || y < 0 || x >= picture.width || y >= picture.height) return null;
  const start = 4 * (y * picture.width + x);
  return picture.data.subarray(start, start + 3);
}

// The range picture holds the least colours above the greatest.
function allowed(x, y) {
  const { range } = state.pictures;
  return range && y < range.height / 2 && x < range.width ? [pixel(range, x, y), pixel(range, x, y + range.height / 2)] : null;
}

function compare() {
  const { old, fresh, width, height } = state.pictures;
  const picture = new ImageData(width, height);
  let changed = 0;
  let beyond = 0;
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const [before, after] = [pixel(old, x, y), pixel(fresh, x, y)];
      let color;
      if (before && after && before.every((level, c) => level === after[c])) {
        color = Array(3).fill((after[0] + after[1] + after[2]) / 10);
      } else {
        const ends = before && allowed(x, y);
        const within = ends && before.every((level, c) => ends[0][c] <= level && level <= ends[1][c]);
        color = within ? [255, 190, 40] : [255, 40, 40];
        changed += 1;
        beyond += within ? 0 : 1;
      }
      picture.data.set([...color, 255], 4 * (y * width + x));
    }
  }
  Object.assign(state.pictures, { difference: picture, changed, beyond });
}

function paint(name, picture) {
  const canvas = $(`#${name} canvas`);
  [canvas.width, canvas.height] = [state.pictures.width, state.pictures.height];
  if (picture) canvas.getContext("2d").putImageData(picture, 0, 0);
  return canvas.getContext("2d");
}

function paintOverlay() {
  const { old, fresh, width, height } = state.pictures;
  if (state.mode === "flicker") {
    paint("overlay", state.flickerShowsNew ? fresh : old);
    $("#overlay figcaption").textContent = state.flickerShowsNew ? "New" : "Old";
    return;
  }
  const context = paint("overlay", old);
  const split = Math.round((width * $("#swipe").value) / 100);
  context.clearRect(split, 0, width, height);
  if (fresh) context.putImageData(fresh, 0, 0, split, 0, width, height);
  context.fillStyle = "#8ab8ff";
  context.fillRect(split, 0, Math.max(1, Math.round(1 / zoom())), height);
  $("#overlay figcaption").textContent = "Old on the left, new on the right";
}

function zoom() {
  const frame = $("figure:not([hidden]) .frame");
  return state.zoom ?? Math.min(frame.clientWidth / state.pictures.width, frame.clientHeight / state.pictures.height);
}

function draw() {
  const { pictures, mode, current } = state;
  for (const id of ["#tools", "#stage", "#inspector", "#accept", "#reject"]) $(id).hidden = !pictures;
  $("#title").textContent = current?.name ?? (state.pending.length ? "Nothing matches the filter" : "Nothing is left to review");
  $("#summary").textContent = "";
  if (!pictures) return;
  const outside = pictures.range ? `, ${pictures.beyond} of them outside the allowed range` : "";
  $("#summary").textContent = kind(current) === "changed" ? `${pictures.changed} pixels changed${outside}` : kind(current);
  for (const figure of document.querySelectorAll("figure")) figure.hidden = (figure.id === "overlay") === (mode === "beside");
  for (const button of document.querySelectorAll("[data-mode]")) button.ariaPressed = button.dataset.mode === mode;
  $("#swipe").hidden = mode !== "swipe";
  paint("old", pictures.old);
  paint("new", pictures.fresh);
  paint("difference", pictures.old && pictures.fresh && pictures.difference);
  paintOverlay();
  const scale = zoom();
  for (const canvas of document.querySelectorAll("figure canvas")) canvas.style.width = `${Math.floor(pictures.width * scale)}px`;
  $("#zoom").textContent = `${Math.round(100 * scale)}%`;
}

function drawList() {
  $("#count").textContent = `${state.pending.length} pending`;
  $("#list").replaceChildren(...shown().map((item) => {
    const [row, note] = [document.createElement("li"), document.createElement("small")];
    note.textContent = `${kind(item)} · ${item.folder}`;
    row.append(item.name, note);
    row.ariaCurrent = item.index === state.current?.index ? "true" : null;
    row.onclick = () => select(item);
    return row;
  }));
  $("li[aria-current]")?.scrollIntoView({ block: "nearest" });
}

async function select(item) {
  Object.assign(state, { current: item ?? null, pictures: null });
  drawList();
  draw();
  if (!item) return;
  const [old, fresh] = await Promise.all(["old", "new"].map((side) => (item[side] ? fetchPicture(`${side}/${item.index}`) : null)));
  if (state.current !== item) return;
  const [width, height] = ["width", "height"].map((side) => Math.max(old?.[side] ?? 1, fresh?.[side] ?? 1));
  state.pictures = { old, fresh, width, height, range: null };
  compare();
  draw();
  // The range takes a render, so the pictures do not wait for it.
  const range = fresh && (await fetchPicture(`range/${item.index}`));
  if (state.current !== item || !range) return;
  state.pictures.range = range;
  compare();
  draw();
}

async function refresh(position) {
  state.pending = await (await fetch("pending")).json();
  await select(shown()[Math.max(0, Math.min(position, shown().length - 1))]);
}

const position = () => shown().findIndex((item) => item.index === state.current?.index);

async function decide(action, items) {
  const from = position();
  // Nothing can be decided twice, or unseen, while the list is out of date.
  Object.assign(state, { current: null, pictures: null });
  $("#message").textContent = "";
  for (const item of items) {
    const response = await fetch(`${action}/${item.index}`, { method: "POST" });
    if (!response.ok) $("#message").textContent = `${item.name}: ${await response.text()}`;
  }
  await refresh(from);
}

function inspect(event) {
  if (!state.pictures) return;
  const { target } = event;
  const [x, y] = [event.offsetX, event.offsetY].map((offset) => Math.floor((offset * target.width) / target.clientWidth));
  const loupe = $("#loupe").getContext("2d");
  loupe.clearRect(0, 0, 11, 11);
  loupe.drawImage(target, 5 - x, 5 - y);
  const show = (color) => (color ? Array.from(color, (level) => String(level).padStart(3)).join(" ") : "none");
  const ends = allowed(x, y);
  $("#values").textContent = [
    `pixel    (${x}, ${y})`,
    `old      ${show(pixel(state.pictures.old, x, y))}`,
    `new      ${show(pixel(state.pictures.fresh, x, y))}`,
    `allowed  ${ends ? `${show(ends[0])}  to  ${show(ends[1])}` : "known only for a scene file that still draws this picture"}`,
  ].join("\n");
}

function change(changes) {
  Object.assign(state, changes);
  draw();
}

const zoomBy = (factor) => state.pictures && change({ zoom: Math.min(64, Math.max(1 / 16, 2 ** Math.round(Math.log2(zoom() * factor)))) });
const step = (by) => shown()[position() + by] && select(shown()[position() + by]);
const actions = {
  accept: () => state.pictures && decide("accept", [state.current]),
  reject: () => state.pictures && decide("reject", [state.current]),
  "accept-all": () => state.current && decide("accept", shown()),
  "reject-all": () => state.current && decide("reject", shown()),
  "zoom-in": () => zoomBy(2),
  "zoom-out": () => zoomBy(1 / 2),
  "zoom-fit": () => change({ zoom: null }),
  done: async () => {
    await fetch("done", { method: "POST" });
    document.body.textContent = "The review is over. You can close this page.";
  },
};
const keys = {
  a: actions.accept, r: actions.reject, A: actions["accept-all"], R: actions["reject-all"],
  "+": actions["zoom-in"], "=": actions["zoom-in"], "-": actions["zoom-out"], 0: actions["zoom-fit"],
  j: () => step(1), ArrowDown: () => step(1), k: () => step(-1), ArrowUp: () => step(-1),
  "/": () => $("#filter").focus(),
  ...Object.fromEntries(MODES.map((mode, index) => [index + 1, () => change({ mode })])),
};

for (const [id, action] of Object.entries(actions)) $(`#${id}`).onclick = action;
for (const button of document.querySelectorAll("[data-mode]")) button.onclick = () => change({ mode: button.dataset.mode });
for (const frame of document.querySelectorAll(".frame")) {
  frame.firstElementChild.onmousemove = inspect;
  frame.onscroll = () => document.querySelectorAll(".frame").forEach((other) => other.scrollTo(frame.scrollLeft, frame.scrollTop));
}
$("#filter").oninput = () => select(shown()[0]);
$("#swipe").oninput = paintOverlay;
addEventListener("resize", () => $("#stage") && draw());
addEventListener("unhandledrejection", () => ($("#message").textContent = "The server cannot be reached. Run viewproof review again."));
addEventListener("keydown", (event) => {
  if (event.target === $("#filter")) {
    if (event.key === "Escape" || event.key === "Enter") event.target.blur();
  } else if (keys[event.key] && $("#stage") && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    keys[event.key]();
  }
});
setInterval(() => {
  state.flickerShowsNew = !state.flickerShowsNew;
  if (state.mode === "flicker" && state.pictures && $("#stage")) paintOverlay();
}, FLICKER_MS);

refresh(0);
