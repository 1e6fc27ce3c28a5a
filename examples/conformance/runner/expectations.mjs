// Holds results to the list of expected failures.

import { isFailure } from "./results.mjs";

/** Each cause has patterns of its own, so that one which no longer fails is noticed even while the others do. */
function entriesOf(causes) {
  return causes.flatMap((cause) => cause.cases.map((pattern) => ({ cause, pattern, failureCount: 0 })));
}

/**
 * Returns the failures that are not listed, the entries that are stale, and the number of failures for each cause.
 *
 * A failure is listed only if its query and its first message both match, so an entry does not hide another kind of failure.
 * An entry is stale if all the cases that it names have run, and none has failed in its way.
 */
export function holdToExpectations(causes, cases, results) {
  const entries = entriesOf(causes);
  const unexpected = [];
  const counts = new Map();
  for (const result of results.values()) {
    if (!isFailure(result)) continue;
    const matches = entries.filter(({ cause, pattern }) => pattern.test(result.query) && cause.message.test(result.messages[0] ?? ""));
    for (const entry of matches) entry.failureCount += 1;
    if (matches.length === 0) unexpected.push(result);
    else counts.set(matches[0].cause, (counts.get(matches[0].cause) ?? 0) + 1);
  }
  const hasRunWholly = ({ pattern }) => cases.every(({ query }) => results.has(query) || !pattern.test(query));
  const stale = entries.filter((entry) => entry.failureCount === 0 && hasRunWholly(entry));
  return { unexpected, stale, counts };
}
