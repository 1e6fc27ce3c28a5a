// Lists the suite's cases, and puts them in an order in which a run that is cut short is still an even sample.

import { shuffled } from "./shuffle.mjs";

const TREES = ["api,operation,", "shader,execution,"];
/** A run completes the sample of each of these sizes in turn. More rounds would load the suite's data more often. */
const ROUNDS = [1024, 256, 64, 16, 8, 4, 2, 1];

/**
 * Returns each case as `{ query, file, testIndex, caseIndex, rank }`.
 *
 * The rank is its place in a shuffle of its test's cases, as a share of their number. So it is 0 for one case of each test.
 */
export async function listCases(suite) {
  const files = (await suite.files()).filter((file) => TREES.some((tree) => `${file},`.startsWith(tree)));
  const cases = [];
  for (const file of shuffled(files, "files")) {
    for (const [testIndex, test] of (await suite.testsIn(file)).entries()) {
      const ofTest = shuffled([...test.iterate(null)].entries(), `${file}:${test.testPath}`);
      for (const [place, [caseIndex, testCase]] of ofTest.entries()) {
        const query = `${await suite.queryOf(file, testCase)}`;
        cases.push({ query, file, testIndex, caseIndex, rank: place / ofTest.length });
      }
    }
  }
  return cases;
}

/** A sample has one in so many of each test's cases, rounded up. Each holds all the smaller ones. */
export const isInSample = ({ rank }, oneIn) => rank < 1 / oneIn;

/** The sort is stable, so a file's cases stay together within a round, and share its data and its pipelines. */
export function inRunningOrder(cases) {
  const roundOf = (testCase) => ROUNDS.findIndex((oneIn) => isInSample(testCase, oneIn));
  return cases.toSorted((one, other) => roundOf(one) - roundOf(other));
}
