// A shuffle that is the same on every run, so that each adapter gets the same sample and the same subcases.

import { createHash } from "node:crypto";

/** Returns the items in an order that depends only on their number and the key. */
export function shuffled(items, key) {
  const result = [...items];
  // This is Marsaglia's xorshift, whose state must not be 0.
  let state = createHash("sha256").update(key).digest().readUInt32LE() || 1;
  for (let last = result.length - 1; last > 0; last--) {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    const other = (state >>> 0) % (last + 1);
    [result[last], result[other]] = [result[other], result[last]];
  }
  return result;
}
