// The process that runs the suite's code. It is sent one case at a time, and sends back each result.

import { readFile } from "node:fs/promises";
import { resolve } from "node:path";

import { Connection } from "../webgpu/connection.mjs";
import { createGPU } from "../webgpu/gpu.mjs";
import { isAcceptedSubcase } from "../webgpu/workarounds.mjs";
import { shuffled } from "./shuffle.mjs";
import { Suite } from "./suite.mjs";

const MAX_LOGS = 3;
const MAX_MESSAGE_CHARACTERS = 1500;

const settings = JSON.parse(process.argv[2]);
const suite = new Suite(settings.suite);
const connection = new Connection(settings.server, settings.adapter);
connection.on("close", (reason) => process.send({ status: "crash", messages: [reason] }));
process.on("disconnect", () => process.exit());
// A browser only logs these, and some tests leave a rejected promise behind on purpose.
process.on("unhandledRejection", () => {});
// The suite makes an Error for each line of its log, and their stacks are not read.
Error.stackTraceLimit = 1;

const gpu = await createGPU(connection);
const { TestCaseRecorder } = await suite.load("common/internal/logging/test_case_recorder.js");
const { setGPUProvider } = await suite.load("common/util/navigator_gpu.js");
const { dataCache } = await suite.load("common/framework/data_cache.js");
const { globalTestConfig } = await suite.load("common/framework/test_config.js");
setGPUProvider(() => gpu);
dataCache.setStore({ load: (path) => readFile(resolve(suite.folder, "resources/cache", path)) });
// The suite's own limits are in wall time, which a busy machine would exceed.
globalTestConfig.noRaceWithRejectOnTimeout = true;
// `limitSubcases` must know how one subcase ended before the next starts.
globalTestConfig.maxSubcasesInFlight = 1;

let current = { key: null, cases: [] };

/** To list a test's cases takes far longer than to run one, so the list is kept while that test runs. */
async function findCase({ file, testIndex, caseIndex }) {
  const key = `${file}:${testIndex}`;
  if (current.key !== key) current = { key, cases: [...(await suite.testsIn(file))[testIndex].iterate(null)] };
  return current.cases[caseIndex];
}

/** Makes a case end once enough subcases have run. One that is skipped does not count, so it cannot hide the rest. */
function limitSubcases(testCase, key) {
  const subcases = shuffled(testCase.subcases, key);
  const accepted = subcases.filter(isAcceptedSubcase);
  const runSubcase = testCase.runTest.bind(testCase);
  let count = 0;
  testCase.runTest = async (...parameters) => {
    // The suite takes the next subcase from the list while the one before it is still running.
    if (count >= settings.subcases) return;
    await runSubcase(...parameters);
    count += 1;
  };
  testCase.subcases = (function* () {
    for (const subcase of accepted.length > 0 ? accepted : subcases) {
      if (count >= settings.subcases) return;
      yield subcase;
    }
  })();
}

async function run(job) {
  const testCase = await findCase(job);
  if (testCase.subcases) limitSubcases(testCase, job.query);
  const outcome = {};
  await testCase.run(new TestCaseRecorder(outcome, false), await suite.queryOf(job.file, testCase), []);
  const { value: diagnosis } = await connection.ask({ takeDiagnosis: {} });
  // The suite has accepted the driver's results, so the verdict should have too.
  if (outcome.status === "pass" && diagnosis.alarm) return { status: "alarm", messages: [diagnosis.alarm] };
  if (outcome.status === "pass") return { status: "pass" };

  const isSkipped = outcome.status === "skip";
  const logs = outcome.logs.filter(({ name }) => !name.endsWith("INFO") && name.endsWith("SKIP") === isSkipped);
  const lines = logs.slice(0, isSkipped ? 1 : MAX_LOGS).map(({ name, message }) => `${name}: ${message}`);
  const messages = isSkipped ? lines : [diagnosis.error, ...lines, ...diagnosis.findings.slice(0, MAX_LOGS)].filter(Boolean);
  return { status: outcome.status, messages: messages.map((message) => message.slice(0, MAX_MESSAGE_CHARACTERS)) };
}

process.on("message", async (job) => {
  process.send(await run(job).catch((error) => ({ status: "crash", messages: [`${error.stack}`] })));
});
process.send({ serverPid: connection.pid, description: (await gpu.requestAdapter()).info.description });
