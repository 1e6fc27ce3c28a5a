// Runs cases in a worker process, and starts another after a crash or a timeout. It reads `/proc`, so it needs Linux.

import { fork } from "node:child_process";
import { readFileSync } from "node:fs";

const TICKS_PER_SECOND = 100;
const PAGE_BYTES = 4096;
const POLL_MILLISECONDS = 1000;
/** A case that waits for ever uses no CPU. It has hung once both processes are found asleep this many times in a row. */
const MAX_IDLE_POLLS = 20;
/** The suite caches pipelines and data without limit, so a worker that has grown this large is replaced. */
const MAX_RESIDENT_BYTES = 3 * 2 ** 30;
// Nearly all of the suite's objects die young, so a large young generation saves much of the collector's time.
const NODE_FLAGS = ["--expose-gc", "--max-semi-space-size=64", "--max-old-space-size=4096"];

/** Sums what these processes have used. One that has ended counts as nothing. */
function usageOf(pids) {
  const usage = { seconds: 0, residentBytes: 0, isAsleep: true };
  for (const pid of pids) {
    let stat;
    try {
      stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    } catch {
      continue;
    }
    // proc(5) numbers the fields from 1, and the second is a name in brackets that may hold spaces.
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    const field = (number) => fields[number - 3];
    usage.seconds += (Number(field(14)) + Number(field(15))) / TICKS_PER_SECOND;
    usage.residentBytes += Number(field(24)) * PAGE_BYTES;
    usage.isAsleep &&= field(3) === "S";
  }
  return usage;
}

export class Supervisor {
  #settings;
  #worker = null;
  #pids = [];
  /** This settles the promise of the worker's next message. */
  #settle = null;

  /** The settings are `{ suite, server, adapter, subcases, caseSeconds }`. */
  constructor(settings) {
    this.#settings = settings;
  }

  /** Starts a worker, and returns the description of its adapter. */
  async start() {
    const worker = fork(new URL("worker.mjs", import.meta.url), [JSON.stringify(this.#settings)], { execArgv: [...process.execArgv, ...NODE_FLAGS] });
    worker.on("message", (message) => this.#settle(message));
    worker.on("exit", (code, signal) => this.#settle({ status: "crash", messages: [`the worker ended with ${signal ?? code}`] }));
    this.#worker = worker;
    this.#pids = [worker.pid];
    const greeting = await this.#nextMessage();
    if (greeting.status === "crash") {
      this.stop();
      throw new Error(greeting.messages[0]);
    }
    this.#pids.push(greeting.serverPid);
    return greeting.description;
  }

  stop() {
    this.#worker?.removeAllListeners();
    this.#worker = null;
    for (const pid of this.#pids.splice(0)) {
      try {
        process.kill(pid, "SIGKILL");
      } catch {
        // It has ended by itself.
      }
    }
  }

  /** Returns `{ query, status, seconds, messages }`. The seconds are the CPU time of the worker and the server. */
  async run(testCase) {
    if (!this.#worker) await this.start();
    const before = usageOf(this.#pids);
    const watchdog = this.#watch(before.seconds);
    this.#worker.send(testCase);
    const result = await this.#nextMessage();
    clearInterval(watchdog);
    const after = usageOf(this.#pids);
    if (["crash", "timeout"].includes(result.status) || after.residentBytes > MAX_RESIDENT_BYTES) this.stop();
    const seconds = Math.max(0, after.seconds - before.seconds);
    return { query: testCase.query, seconds: Number(seconds.toFixed(2)), ...result };
  }

  #nextMessage() {
    return new Promise((resolve) => (this.#settle = resolve));
  }

  /** The limit is in CPU time, so that a busy machine gives the same results. */
  #watch(startSeconds) {
    let lastSeconds = startSeconds;
    let idlePolls = 0;
    return setInterval(() => {
      const { seconds, isAsleep } = usageOf(this.#pids);
      idlePolls = isAsleep && seconds === lastSeconds ? idlePolls + 1 : 0;
      lastSeconds = seconds;
      const { caseSeconds } = this.#settings;
      if (seconds - startSeconds > caseSeconds) this.#settle({ status: "timeout", messages: [`it used over ${caseSeconds} s of CPU time`] });
      if (idlePolls > MAX_IDLE_POLLS) this.#settle({ status: "timeout", messages: ["it waits for something that never comes"] });
    }, POLL_MILLISECONDS);
  }
}
