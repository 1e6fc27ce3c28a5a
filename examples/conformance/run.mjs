// Runs WebGPU's conformance suite on one adapter, and fails unless just the expected cases fail.
// `docs/conformance.md` describes the options.

import { parseArgs } from "node:util";

import { EXPECTED_FAILURES } from "./expected-failures.mjs";
import { holdToExpectations } from "./runner/expectations.mjs";
import { inRunningOrder, isInSample, listCases } from "./runner/plan.mjs";
import { appendResult, isFailure, readResults } from "./runner/results.mjs";
import { Suite } from "./runner/suite.mjs";
import { Supervisor } from "./runner/supervisor.mjs";

const USAGE = `usage: node run.mjs SUITE SERVER RESULTS [--adapter reference] [--one-in 1] [--only PATTERN] [--failed-in RESULTS]
                    [--subcases 1] [--case-seconds 120] [--no-run]`;
const MAX_PRINTED_FAILURES = 20;
const CASES_BETWEEN_PROGRESS = 5000;

function parseSettings() {
  const text = (fallback) => ({ type: "string", default: fallback });
  const options = {
    adapter: text("reference"),
    "one-in": text("1"),
    only: text(""),
    "failed-in": text(""),
    subcases: text("1"),
    "case-seconds": text("120"),
    "no-run": { type: "boolean" },
  };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const [oneIn, subcases, caseSeconds] = ["one-in", "subcases", "case-seconds"].map((name) => Number(values[name]));
  if (positionals.length !== 3 || ![oneIn, subcases, caseSeconds].every((number) => number >= 1)) {
    console.error(USAGE);
    process.exit(2);
  }
  const [suite, server, results] = positionals;
  const selection = { oneIn, only: values.only, failedIn: values["failed-in"] };
  return { suite, server, results, adapter: values.adapter, subcases, caseSeconds, isRunning: !values["no-run"], ...selection };
}

function select(cases, { oneIn, only, failedIn }) {
  const pattern = new RegExp(only);
  const selected = cases.filter((testCase) => isInSample(testCase, oneIn) && pattern.test(testCase.query));
  if (!failedIn) return selected;
  const earlier = readResults(failedIn);
  return selected.filter(({ query }) => earlier.has(query) && isFailure(earlier.get(query)));
}

async function runAll(cases, settings) {
  const supervisor = new Supervisor(settings);
  // A server that is busy with an endless shader would not notice that its input has ended.
  process.on("exit", () => supervisor.stop());
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
  console.log(`${cases.length} cases are to run on ${await supervisor.start()}`);
  for (const [index, testCase] of inRunningOrder(cases).entries()) {
    appendResult(settings.results, await supervisor.run(testCase));
    if ((index + 1) % CASES_BETWEEN_PROGRESS === 0) console.log(`${index + 1} have run`);
  }
  supervisor.stop();
}

/** Prints the counts, and returns whether all is as expected. */
function report(cases, selected, stored, adapter) {
  const causes = EXPECTED_FAILURES.filter((cause) => (cause.adapter ?? adapter) === adapter);
  const results = new Map(selected.filter(({ query }) => stored.has(query)).map(({ query }) => [query, stored.get(query)]));
  const { unexpected, stale, counts } = holdToExpectations(causes, cases, results);
  for (const { query, status, messages } of unexpected.slice(0, MAX_PRINTED_FAILURES)) {
    console.log(`${status}: ${query}\n${messages.join("\n").replace(/^/gm, "    ")}\n`);
  }
  for (const { cause, pattern } of stale) console.log(`no longer fails: ${pattern}, listed under "${cause.summary}"`);
  for (const [{ owner, summary }, count] of counts) console.log(`${String(count).padStart(7)}  ${owner}: ${summary}`);

  const countOf = (status) => [...results.values()].filter((result) => result.status === status).length;
  const expectedCount = [...counts.values()].reduce((sum, count) => sum + count, 0);
  console.log(
    `${results.size} of the suite's ${cases.length} cases ran: ${countOf("pass")} passed, ${countOf("skip")} were skipped, ` +
      `${expectedCount} failed as expected, and ${unexpected.length} failed otherwise`,
  );
  return countOf("pass") + expectedCount > 0 && unexpected.length === 0 && stale.length === 0;
}

const settings = parseSettings();
const cases = await listCases(new Suite(settings.suite));
const selected = select(cases, settings);
if (settings.isRunning) {
  const done = readResults(settings.results);
  await runAll(selected.filter(({ query }) => !done.has(query)), settings);
}
process.exitCode = report(cases, selected, readResults(settings.results), settings.adapter) ? 0 : 1;
