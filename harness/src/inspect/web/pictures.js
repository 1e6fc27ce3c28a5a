// The middle of the page: the choice of a texture, its panes, and the values under the pointer.

import { $, counted, element, texts } from "./elements.js";
import { NO_DETAIL, amend, ask, go, numbersIn, place, surfaceKey } from "./place.js";
import { getJson, getPicture } from "./server.js";
import { Viewer } from "./viewer.js";

const FACES = ["+X", "−X", "+Y", "−Y", "+Z", "−Z"];
const HINT = "Click a pixel for its history, or move it with the arrow keys. Scroll to zoom, and drag to pan.";
/** Browsers limit how often the address may change. */
const VIEW_DELAY_MS = 150;

const share = (part, whole) => `${Math.floor((1000 * part) / whole) / 10}%`;
const option = (value, text) => element("option", { value }, text);
const textureName = ({ number, label, format, size: [width, height] }) => `${label || `texture ${number}`} · ${format}, ${width} × ${height}`;

function verdictCaption(verdict) {
  if (!verdict) return "This pass has not been judged yet";
  const { written, tight, wrong, unjudged } = verdict;
  return written ? `${share(tight, written)} tight · loose in blue · ${unjudged} not judged, in amber · ${wrong} wrong, in red` : "It only clears";
}

/** Returns the kind and the caption of each pane. */
function panesOf({ mode, call, isAttachment, verdict }) {
  if (mode === "call" && isAttachment) return [["lit", `Draw ${call}: drawn in green, rejected by depth or stencil in red, discarded in amber`]];
  return {
    after: [["alone", "After the pass"]],
    both: [["before", "Before the pass"], ["after", "After the pass"]],
    verdict: [["verdict", verdictCaption(verdict)]],
    call: [["before", `Before call ${call}`], ["after", `After call ${call}`]],
    compare: [["old", "Old"], ["new", "New"], ["difference", "What differs, in red"]],
  }[mode];
}

function fill(select, names, chosen) {
  select.hidden = names.length < 2;
  select.replaceChildren(...names.map((name, index) => option(index, name)));
  select.value = chosen;
}

export class Pictures {
  #textures;
  #viewer;
  /** What is on the stage: {scene, key, size}. */
  #shown = null;
  #point = null;
  #viewTimer = null;
  /** Whether the address is being applied, so that the viewer's changes are not the user's. */
  #isApplying = false;

  constructor(textures) {
    this.#textures = textures;
    this.#viewer = new Viewer($("#stage"), $("#loupe"), {
      onPoint: (point) => this.#readOut(point && [point.x, point.y]),
      onView: ({ scale }) => this.#noteView(scale),
      onClick: ({ x, y }) => this.choosePixel([x, y]),
    });
    const part = (id) => Number($(id).value);
    const choose = (texture) => go({ texture, fragment: null });
    $("#texture").onchange = ({ target }) => choose(target.value);
    for (const id of ["#level", "#layer", "#aspect"]) {
      $(id).onchange = () => {
        const { number, size, layer_noun: noun } = textures[this.#shown.scene.surface.texture];
        const layers = noun === "slice" ? Math.max(1, size[2] >> part("#level")) : size[2];
        choose([number, part("#level"), Math.min(part("#layer"), layers - 1), part("#aspect")]);
      };
    }
    $("#go-to-pixel").onsubmit = (event) => {
      event.preventDefault();
      this.choosePixel($("#pixel").value.match(/\d+/g).map(Number));
      $("#stage").focus();
    };
    $("#zoom-in").onclick = () => this.#viewer.zoomStep(1);
    $("#zoom-out").onclick = () => this.#viewer.zoomStep(-1);
    $("#zoom-fit").onclick = () => this.#viewer.fit();
  }

  /** A call whose pixels are lit stays chosen. */
  choosePixel(pixel, options) {
    const { mode, call } = place();
    go({ ...NO_DETAIL, call: mode === "call" ? call : null, pixel }, options);
  }

  /** With no pixel chosen, it starts at the centre. */
  movePixel(steps) {
    const size = this.#shown?.size;
    if (!size) return;
    const from = numbersIn(place().pixel, 2);
    const pixel = size.map((side, axis) => (from ? Math.max(0, Math.min(side - 1, from[axis] + steps[axis])) : side >> 1));
    this.choosePixel(pixel, { small: Boolean(from) });
  }

  #noteView(scale) {
    $("#zoom").textContent = `${Math.round(100 * scale)}%`;
    if (this.#isApplying || !this.#shown) return;
    const { view } = this.#viewer;
    const text = view && [...[view.scale, view.x, view.y].map((value) => Number(value.toFixed(3))), ...this.#shown.size].join();
    clearTimeout(this.#viewTimer);
    if (text !== this.#shown.view) this.#viewTimer = setTimeout(() => amend({ view: (this.#shown.view = text) }), VIEW_DELAY_MS);
  }

  async #readOut(point) {
    this.#point = point;
    const { route, mode } = this.#shown?.scene ?? {};
    if (!point || !route) return ($("#values").textContent = HINT);
    const answer = await getJson(`${route}/${mode === "compare" ? "both-texels" : "texel"}/${point.join("/")}`).catch(() => null);
    if (this.#point !== point || !answer) return;
    const lines = mode === "compare" ? [`old     ${texts(answer[0].after)}`, `new     ${texts(answer[1].after)}`] : [`before  ${texts(answer.before)}`, `after   ${texts(answer.after)}`];
    $("#values").textContent = [`pixel   (${point.join(", ")})`, ...lines].join("\n");
  }

  #drawChoices({ pass, surface }) {
    const written = new Set(pass.attachments.map((image) => image.surface.texture));
    const first = (texture) => option(`${texture.number},0,0,0`, textureName(texture));
    const others = this.#textures.filter(({ number }) => !written.has(number));
    const groups = [
      ["Written by this pass", pass.attachments.map(({ name, format, size, surface }) => option(surfaceKey(surface), `${name} · ${format}, ${size.join(" × ")}`))],
      ["Read by this pass", others.filter(({ number }) => pass.textures.includes(number)).map(first)],
      ["Other textures", others.filter(({ number }) => !pass.textures.includes(number)).map(first)],
    ];
    const select = $("#texture");
    const prompt = surface ? [] : [option("", "This pass writes no texture. Choose one to see…")];
    select.replaceChildren(...prompt, ...groups.filter(([, options]) => options.length).map(([label, options]) => element("optgroup", { label }, options)));
    const texture = this.#textures[surface?.texture];
    const values = [...select.options].map(({ value }) => value);
    select.value = texture ? (values.find((value) => value === surfaceKey(surface)) ?? values.find((value) => value.startsWith(`${texture.number},`))) : "";
    const { levels = 0, size = [], layer_noun: noun, has_two_aspects: hasTwoAspects } = texture ?? {};
    const layerName = (layer) => (noun === "face" ? `face ${FACES[layer % 6]}${size[2] > 6 ? ` of cube ${Math.floor(layer / 6)}` : ""}` : `${noun} ${layer}`);
    const layers = noun === "slice" ? Math.max(1, size[2] >> surface.level) : size[2];
    fill($("#level"), Array.from({ length: levels }, (_, level) => `level ${level}`), surface?.level);
    fill($("#layer"), Array.from({ length: layers }, (_, layer) => layerName(layer)), surface?.layer);
    fill($("#aspect"), hasTwoAspects ? ["depth", "stencil"] : [], Number(surface?.is_stencil));
  }

  /** Takes the zoom from the address. Unless the user has come back to a place, it also brings the pixel into sight. */
  #applyView({ pixel, view, isReturn }, hasOtherPixel) {
    const { size } = this.#shown;
    const [scale, x, y, ...viewedSize] = (view ?? "").split(",").map(Number);
    const isUsable = viewedSize.join() === size.join() && scale > 0 && Number.isFinite(x + y);
    this.#isApplying = true;
    if ((view ?? null) !== this.#shown.view) this.#viewer.view = isUsable ? { scale, x, y } : null;
    this.#shown.view = view ?? null;
    this.#viewer.mark(pixel ? [{ left: pixel[0], top: pixel[1], right: pixel[0] + 1, bottom: pixel[1] + 1 }] : []);
    this.#isApplying = false;
    const now = this.#viewer.view;
    const { clientWidth, clientHeight } = $("#stage canvas");
    if (!pixel || !now || isReturn || !hasOtherPixel) return;
    const isInSight = 2 * now.scale * Math.abs(pixel[0] + 0.5 - now.x) < clientWidth && 2 * now.scale * Math.abs(pixel[1] + 0.5 - now.y) < clientHeight;
    if (!isInSight) this.#viewer.view = { scale: now.scale, x: pixel[0] + 0.5, y: pixel[1] + 0.5 };
  }

  async show(scene) {
    const { surface, route, stops, pixel } = scene;
    $("#exposure").textContent = stops < 0 ? `÷${2 ** -stops}` : `×${2 ** stops}`;
    if (document.activeElement !== $("#pixel")) $("#pixel").value = pixel?.join(", ") ?? "";
    for (const id of ["#tools", "#readout", "#looks", "#legend"]) $(id).hidden = !surface;
    document.body.classList.toggle("no-picture", !surface);
    const panes = surface ? panesOf(scene) : [];
    const key = JSON.stringify([scene.pass.number, route, stops, panes]);
    const last = this.#shown;
    if (key !== last?.key) {
      this.#drawChoices(scene);
      this.#isApplying = true;
      try {
        await this.#drawPanes(scene, key, panes);
      } finally {
        this.#isApplying = false;
      }
    }
    if (!this.#shown) return;
    this.#shown.scene = scene;
    this.#applyView(scene, String(last?.scene.pixel) !== String(pixel));
    if (key !== last?.key) this.#viewer.repoint();
  }

  async #drawPanes(scene, key, panes) {
    const { route, stops } = scene;
    const clear = () => {
      this.#shown = null;
      this.#viewer.show([]);
      $("#legend").textContent = "";
    };
    if (!panes.length) return clear();
    const questions = [ask(`${route}/legend/${panes[0][0]}`), ...panes.map(([kind]) => getPicture(`${route}/picture/${kind}/${stops}`))];
    const [{ image, legend, difference }, ...pictures] = await Promise.all(questions).catch((error) => {
      clear();
      throw error;
    });
    const [width, height] = image.size;
    const view = String(this.#shown?.size) === String(image.size) ? this.#shown.view : undefined;
    this.#shown = { scene, key, size: image.size, view };
    const samples = this.#textures[image.surface.texture].samples > 1 ? " Each pixel's first sample is shown." : "";
    const differing = scene.mode === "compare" ? ` ${difference ? counted(difference.count, "texel differs", "texels differ") : "No texel differs"}.` : "";
    $("#legend").textContent = `${image.name}, ${image.format}, ${width} × ${height}: ${legend}.${samples}${differing}`;
    this.#viewer.open({ width, height }, []);
    this.#viewer.show(panes.map(([kind, caption], index) => ({ id: `${kind}-pane`, caption, picture: pictures[index] })));
  }
}
