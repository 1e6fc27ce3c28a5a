// Answers the viewer's requests from the page's own articles, where the review page asks its server.

const MAX_LEVEL = 255;
const reader = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

export const failures = [...document.querySelectorAll("article")].map((article, index) => ({ ...JSON.parse(article.dataset.facts), article, index }));
/** The pictures of the frame that was last pointed at, since each move of the pointer asks for them. */
let pointed = { id: null };

/** `id` is a failure's index, and for another frame than its first, a dash and that frame's place. */
function frameOf(id) {
  const [index, asked] = id.split("-").map(Number);
  const { article, changes, first } = failures[index];
  const place = asked ?? first;
  const { frames } = changes[first];
  return { article, change: { ...changes[place], frames: frames && { ...frames, place } } };
}

export async function getPicture(route) {
  const [side, id] = route.split("/");
  const { article, change } = frameOf(id);
  if (!change[side]) return null;
  const [, base64] = article.querySelectorAll("img")[change[side].image].src.split(",");
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  // The colours must be the file's own, with no colour management.
  return createImageBitmap(new Blob([bytes]), { colorSpaceConversion: "none" });
}

/** A canvas rounds the colour of a translucent pixel, and a wide texture is here only as it is shown. Both are said. */
function valueAt(picture, x, y, isScaled) {
  if (!picture || x >= picture.width || y >= picture.height) return null;
  reader.clearRect(0, 0, 1, 1);
  reader.drawImage(picture, -x, -y);
  const levels = [...reader.getImageData(0, 0, 1, 1).data];
  if (isScaled) return `${levels.join(" ")}, as it is shown`;
  return levels[3] === MAX_LEVEL ? levels : `about ${levels.join(" ")}`;
}

export async function getJson(route) {
  const [what, id, x, y] = route.split("/");
  const { change } = frameOf(id);
  if (what === "change") return change;
  if (what !== "pixel") throw new Error(`only a server can answer ${route}`);
  if (pointed.id !== id) pointed = { id, pictures: Promise.all([getPicture(`old/${id}`), getPicture(`new/${id}`)]) };
  const [old, fresh] = (await pointed.pictures).map((picture) => valueAt(picture, Number(x), Number(y), Boolean(change.legend)));
  return { old, new: fresh };
}
