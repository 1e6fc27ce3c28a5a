// Requests to the page's own server.

const PULSE_MS = 1000;
/** A server that runs answers a pulse at once, however busy it is. */
const SILENCE_MS = 3000;
const SILENCE = "The server is not answering. If its command is suspended, as by Ctrl-Z, resume it with fg. What you have asked for will be done then.";

/** The server did not answer. */
export class Unreachable extends Error {}
/** The server said no, and the message is its own. */
export class Refused extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function ask(route, options, read) {
  const unreachable = () => Promise.reject(new Unreachable());
  const response = await fetch(route, options).catch(unreachable);
  const body = await response.blob().catch(unreachable);
  if (!response.ok) throw new Refused(await body.text(), response.status);
  return read(body);
}

export const getJson = (route) => ask(route, {}, async (body) => JSON.parse(await body.text()));
export const post = (route) => ask(route, { method: "POST" }, (body) => body.text());
// The colours must be the file's own, with no colour management.
export const getPicture = (route) => ask(route, {}, (body) => createImageBitmap(body, { colorSpaceConversion: "none" }));

/** Keeps a notice up while the server takes requests and answers none. Those are not given up, since it may yet act on them. */
export async function watchForSilence(notice) {
  const [, token] = location.pathname.split("/");
  const timer = setTimeout(() => (notice.textContent = SILENCE), SILENCE_MS);
  const isThere = await fetch(`/${token}/alive`).then(() => true, () => false);
  clearTimeout(timer);
  notice.textContent = "";
  if (isThere) setTimeout(() => watchForSilence(notice), PULSE_MS);
}

export function describe(error) {
  if (error instanceof Unreachable) return "The server cannot be reached. Run the command again, and open the address that it prints.";
  return error instanceof Refused ? error.message : `The page has a bug: ${error}`;
}
