// Requests to the page's own server.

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

export function describe(error) {
  if (error instanceof Unreachable) return "The server cannot be reached. Run the command again, and open the address that it prints.";
  return error instanceof Refused ? error.message : `The page has a bug: ${error}`;
}
