// The file of results, which has one line of JSON for each case that has run. A run resumes from it.

import { appendFileSync, existsSync, readFileSync } from "node:fs";

export const isFailure = ({ status }) => status !== "pass" && status !== "skip";

/** Returns the results by query. */
export function readResults(path) {
  const lines = existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean) : [];
  return new Map(lines.map((line) => JSON.parse(line)).map((result) => [result.query, result]));
}

export function appendResult(path, result) {
  appendFileSync(path, `${JSON.stringify(result)}\n`);
}
