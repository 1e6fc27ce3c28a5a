// Shows pictures of one size in panes that share one zoom and one position.
//
// A pane is {caption, picture}. With `under`, that picture shows left of a line that can be dragged.
// Each canvas is as large as its pane, whatever the size of the picture, so drawing costs the same at any zoom.

const SCALES = { least: 1 / 64, most: 128 };
const MARK = { color: "#3de1ff", chosenColor: "#ffffff", margin: 5 };
const SWIPE = { color: "#8ab8ff", reach: 10 };
/** A press that moves further, in CSS pixels, is a drag. */
const CLICK_REACH = 3;
const LOUPE_SIDE = 11;
/** A region that is jumped to fills about this share of a pane. */
const REGION_SHARE = 0.4;
const CAPTION_HEIGHT = 22;

const clamp = (value, least, most) => Math.min(most, Math.max(least, value));

export class Viewer {
  #stage;
  #loupe;
  #listeners;
  #panes = [];
  #size = { width: 1, height: 1 };
  /** {scale, x, y}: the point of the picture that is at each pane's centre. With null the picture fits. */
  #view = null;
  /** {canvas, x, y}, in CSS pixels from the pane's centre. */
  #pointer = null;
  /** As a share of the pane's width. */
  #swipe = 0.5;
  #drag = null;
  #pressedAt = null;
  /** {x, y} under the pointer, or null. */
  #pixel = null;
  #regions = [];
  #chosenRegion = null;
  #showsMarks = true;

  /** `onPoint` hears the pixel under the pointer, or null. `onView` hears of each change of zoom or region.
   *  `onClick`, if there is one, hears the pixel of a press that did not drag. */
  constructor(stage, loupe, listeners) {
    [this.#stage, this.#loupe, this.#listeners] = [stage, loupe, listeners];
    loupe.width = loupe.height = LOUPE_SIDE;
    new ResizeObserver(() => this.#layOut()).observe(stage);
  }

  /** Starts on another picture. The view is kept if the size is the same, as for the frames of one scene. */
  open(size, regions) {
    if (size.width !== this.#size.width || size.height !== this.#size.height || this.#chosenRegion !== null) this.#view = null;
    [this.#size, this.#regions, this.#chosenRegion, this.#pointer] = [size, regions, null, null];
    this.#point();
  }

  /** Fits the picture, unless the view has all of its regions in sight. With no region, all of the picture matters. */
  revealRegions() {
    const { scale, x, y } = this.#placement();
    const { clientWidth = 0, clientHeight = 0 } = this.#panes[0]?.canvas ?? {};
    const across = clientWidth / 2 / scale;
    const down = clientHeight / 2 / scale;
    const isInSight = ({ left, top, right, bottom }) => left >= x - across && right <= x + across && top >= y - down && bottom <= y + down;
    if (!this.#regions.length || !this.#regions.every(isInSight)) this.fit();
  }

  /** Puts boxes about these regions, and leaves the view as it is. */
  mark(regions) {
    [this.#regions, this.#chosenRegion] = [regions, null];
    this.#draw();
  }

  /** Reads the pixel under the pointer again, since the panes have other pictures. */
  repoint() {
    this.#point();
  }

  show(panes) {
    while (this.#stage.children.length > panes.length) this.#stage.lastElementChild.remove();
    while (this.#stage.children.length < panes.length) this.#stage.append(this.#makeFigure());
    this.#panes = panes.map((pane, index) => {
      const figure = this.#stage.children[index];
      [figure.id, figure.firstElementChild.textContent] = [pane.id, pane.caption];
      return { ...pane, canvas: figure.lastElementChild };
    });
    this.#layOut();
  }

  get scale() {
    return this.#placement().scale;
  }

  /** {scale, x, y}, or null while the picture fits. */
  get view() {
    return this.#view;
  }

  set view(view) {
    if (view) this.#moveTo(clamp(view.scale, SCALES.least, SCALES.most), view.x, view.y);
    else this.fit();
  }

  fit() {
    [this.#view, this.#chosenRegion] = [null, null];
    this.#draw();
    this.#point();
  }

  /** To the next power of two. */
  zoomStep(direction) {
    const exponent = Math.log2(this.scale);
    this.#zoomTo(2 ** (direction > 0 ? Math.floor(exponent + 1e-6) + 1 : Math.ceil(exponent - 1e-6) - 1));
  }

  toggleMarks() {
    this.#showsMarks = !this.#showsMarks;
    this.#draw();
  }

  jump(direction) {
    const count = this.#regions.length;
    if (!count || !this.#panes.length) return;
    this.#chosenRegion = ((this.#chosenRegion ?? (direction > 0 ? -1 : 0)) + direction + count) % count;
    const { left, top, right, bottom } = this.#regions[this.#chosenRegion];
    const { clientWidth, clientHeight } = this.#panes[0].canvas;
    const room = REGION_SHARE * Math.min(clientWidth / (right - left), clientHeight / (bottom - top));
    const scale = Math.max(this.#fitted().scale, Math.min(16, 2 ** Math.floor(Math.log2(room))));
    this.#moveTo(scale, (left + right) / 2, (top + bottom) / 2);
    this.#point();
  }

  #fitted() {
    const { width, height } = this.#size;
    const { clientWidth = 1, clientHeight = 1 } = this.#panes[0]?.canvas ?? {};
    return { scale: Math.max(SCALES.least, Math.min(clientWidth / width, clientHeight / height)), x: width / 2, y: height / 2 };
  }

  #placement() {
    return this.#view ?? this.#fitted();
  }

  /** The point under the pointer stays there. */
  #zoomTo(wanted) {
    const [from, scale] = [this.#placement(), clamp(wanted, SCALES.least, SCALES.most)];
    const { x = 0, y = 0 } = this.#pointer ?? {};
    this.#moveTo(scale, from.x + x / from.scale - x / scale, from.y + y / from.scale - y / scale);
  }

  /** Some of the picture always stays in sight. */
  #moveTo(scale, x, y) {
    const { clientWidth = 0, clientHeight = 0 } = this.#panes[0]?.canvas ?? {};
    const [across, down] = [clientWidth, clientHeight].map((side) => (0.45 * side) / scale);
    this.#view = { scale, x: clamp(x, -across, this.#size.width + across), y: clamp(y, -down, this.#size.height + down) };
    this.#draw();
  }

  #makeFigure() {
    const [figure, caption, canvas] = ["figure", "figcaption", "canvas"].map((tag) => document.createElement(tag));
    figure.append(caption, canvas);
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#follow(event);
      this.#drag = this.#isOnSwipeLine() ? "swipe" : "pan";
      this.#pressedAt = this.#pointer;
    };
    canvas.onpointercancel = () => (this.#drag = null);
    canvas.onpointerup = () => {
      const [from, to] = [this.#pressedAt, this.#pointer];
      const isClick = this.#drag && to && Math.hypot(to.x - from.x, to.y - from.y) <= CLICK_REACH;
      this.#drag = null;
      if (isClick && this.#pixel) this.#listeners.onClick?.(this.#pixel);
    };
    canvas.onpointermove = (event) => this.#follow(event);
    canvas.onpointerleave = () => (this.#pointer = null);
    canvas.onwheel = (event) => {
      event.preventDefault();
      // A wheel event's place is rounded to whole pixels, so the last move's is better.
      if (!this.#pointer) this.#follow(event);
      this.#zoomTo(this.scale * 2 ** (-event.deltaY / (event.deltaMode ? 12 : 400)));
    };
    return figure;
  }

  #follow({ target: canvas, clientX, clientY }) {
    const [box, last, { scale, x, y }] = [canvas.getBoundingClientRect(), this.#pointer, this.#placement()];
    this.#pointer = { canvas, x: clientX - box.x - box.width / 2, y: clientY - box.y - box.height / 2 };
    if (this.#drag === "swipe") {
      this.#swipe = clamp(0.5 + this.#pointer.x / box.width, 0, 1);
      this.#draw();
    } else if (this.#drag === "pan" && last) {
      this.#moveTo(scale, x - (this.#pointer.x - last.x) / scale, y - (this.#pointer.y - last.y) / scale);
    }
    canvas.style.cursor = this.#isOnSwipeLine() ? "ew-resize" : this.#drag ? "grabbing" : "";
    this.#point();
  }

  #paneUnderPointer() {
    return this.#panes.find((pane) => pane.canvas === this.#pointer?.canvas);
  }

  #pastSwipeLine(pane) {
    return this.#pointer.x - (this.#swipe - 0.5) * pane.canvas.clientWidth;
  }

  #isOnSwipeLine() {
    const pane = this.#paneUnderPointer();
    return Boolean(pane?.under) && Math.abs(this.#pastSwipeLine(pane)) <= SWIPE.reach;
  }

  #point() {
    const [pane, view, context] = [this.#paneUnderPointer(), this.#placement(), this.#loupe.getContext("2d")];
    context.clearRect(0, 0, LOUPE_SIDE, LOUPE_SIDE);
    const [x, y] = ["x", "y"].map((axis) => Math.floor(view[axis] + this.#pointer?.[axis] / view.scale));
    this.#pixel = pane && x >= 0 && y >= 0 && x < this.#size.width && y < this.#size.height ? { x, y } : null;
    if (!this.#pixel) return this.#listeners.onPoint(null);
    const half = Math.floor(LOUPE_SIDE / 2);
    context.drawImage(pane.under && this.#pastSwipeLine(pane) < 0 ? pane.under : pane.picture, half - x, half - y);
    this.#listeners.onPoint({ x, y });
  }

  /** Takes the number of columns in which the pictures come out largest. */
  #layOut() {
    const [{ clientWidth, clientHeight }, { width, height }, count] = [this.#stage, this.#size, this.#panes.length];
    const scaleIn = (columns) => Math.min(clientWidth / columns / width, (clientHeight / Math.ceil(count / columns) - CAPTION_HEIGHT) / height);
    const columns = this.#panes.map((_, index) => index + 1).reduce((best, other) => (scaleIn(other) >= scaleIn(best) ? other : best), 1);
    this.#stage.style.setProperty("--columns", columns);
    this.#draw();
  }

  #draw() {
    this.#panes.forEach((pane) => this.#drawPane(pane));
    this.#listeners.onView({ scale: this.scale, region: this.#chosenRegion, regions: this.#regions.length, showsMarks: this.#showsMarks });
  }

  #drawPane({ canvas, picture, under }) {
    const [width, height, { scale, x, y }] = [canvas.clientWidth, canvas.clientHeight, this.#placement()];
    [canvas.width, canvas.height] = [width, height].map((side) => Math.round(side * devicePixelRatio));
    const context = canvas.getContext("2d");
    const [left, top] = [width / 2 - x * scale, height / 2 - y * scale];
    context.scale(devicePixelRatio, devicePixelRatio);
    context.imageSmoothingEnabled = scale < 1;
    const paint = (bitmap, from, to) => {
      context.save();
      context.beginPath();
      context.rect(from, 0, to - from, height);
      context.clip();
      context.drawImage(bitmap, left, top, bitmap.width * scale, bitmap.height * scale);
      context.restore();
    };
    const split = under ? Math.round(this.#swipe * width) : 0;
    paint(picture, split, width);
    if (under) {
      paint(under, 0, split);
      context.fillStyle = SWIPE.color;
      context.fillRect(split - 1, 0, 2, height);
      context.fillRect(split - 5, height / 2 - 16, 10, 32);
    }
    // The margin is on the screen, so one pixel's mark is as large at any zoom.
    context.lineWidth = 2;
    (this.#showsMarks ? this.#regions : []).forEach((region, index) => {
      context.strokeStyle = index === this.#chosenRegion ? MARK.chosenColor : MARK.color;
      const [across, down] = [region.right - region.left, region.bottom - region.top].map((side) => side * scale + 2 * MARK.margin);
      context.strokeRect(left + region.left * scale - MARK.margin, top + region.top * scale - MARK.margin, across, down);
    });
  }
}
