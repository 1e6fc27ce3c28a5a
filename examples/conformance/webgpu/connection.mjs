// The pipes to the server, which makes the wgpu calls. `server/wire.rs` has the format of a message.
//
// WebGPU returns no result of the device's but through a promise. So requests are only queued, and go out together
// once JavaScript has nothing else to do.

import { spawn } from "node:child_process";
import { EventEmitter } from "node:events";

const HEADER_BYTES = 8;
const NO_BYTES = new Uint8Array();
const MAX_STDERR_CHARACTERS = 4000;

/** Emits `uncapturederror ID` with an error of the device of that id, and `close` with the server's last words. */
export class Connection extends EventEmitter {
  #server;
  #outgoing = [];
  #incoming = [];
  #incomingBytes = 0;
  #neededBytes = HEADER_BYTES;
  /** The server answers in order, so the first of these is the next to be settled. */
  #waiting = [];
  #lastId = 0;
  #collectedIds = [];
  #registry = new FinalizationRegistry((id) => this.#collectedIds.push(id));

  constructor(program, adapter) {
    super();
    this.#server = spawn(program, [adapter]);
    let stderr = "";
    this.#server.stdout.on("data", (chunk) => this.#receive(chunk));
    this.#server.stderr.on("data", (chunk) => (stderr = (stderr + chunk).slice(-MAX_STDERR_CHARACTERS)));
    // A write fails only if the server has ended, and `close` then says why.
    this.#server.stdin.on("error", () => {});
    this.#server.on("error", (error) => (stderr = error.message));
    this.#server.on("close", (code, signal) => this.emit("close", `the server ended with ${signal ?? code}: ${stderr.trim()}`));
  }

  get pid() {
    return this.#server.pid;
  }

  /** Returns the id under which the server is to keep the counterpart of this object, for as long as the object lives. */
  register(object) {
    this.#lastId += 1;
    this.#registry.register(object, this.#lastId);
    return this.#lastId;
  }

  /** Queues a request that has no answer. The bytes are copied. */
  send(request, bytes = NO_BYTES) {
    if (this.#outgoing.length === 0) setImmediate(() => this.#flush());
    this.#outgoing.push(frame(request, bytes));
  }

  /** Resolves to `{ value }`, `{ bytes }` or `{ refusal }`. */
  ask(request) {
    this.send(request);
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  #flush() {
    // These go last, since a request in the queue may still name one of them.
    if (this.#collectedIds.length > 0) this.#outgoing.push(frame({ release: { ids: this.#collectedIds.splice(0) } }, NO_BYTES));
    this.#server.stdin.write(Buffer.concat(this.#outgoing.splice(0)));
  }

  #receive(chunk) {
    this.#incoming.push(chunk);
    this.#incomingBytes += chunk.length;
    // To join the chunks each time would make a long reply cost the square of its length.
    if (this.#incomingBytes < this.#neededBytes) return;
    let rest = this.#incoming.length === 1 ? chunk : Buffer.concat(this.#incoming);
    for (;;) {
      this.#neededBytes = HEADER_BYTES;
      if (rest.length < HEADER_BYTES) break;
      const jsonEnd = HEADER_BYTES + rest.readUInt32LE(0);
      this.#neededBytes = jsonEnd + rest.readUInt32LE(4);
      if (rest.length < this.#neededBytes) break;
      const reply = JSON.parse(rest.toString("utf8", HEADER_BYTES, jsonEnd));
      reply.bytes = rest.subarray(jsonEnd, this.#neededBytes);
      rest = rest.subarray(this.#neededBytes);
      // Each reply has a task of its own, so that all which one promise sets off has run before the next is settled.
      setImmediate(() => this.#deliver(reply));
    }
    this.#incoming = rest.length > 0 ? [rest] : [];
    this.#incomingBytes = rest.length;
  }

  #deliver(reply) {
    if (reply.uncaptured) this.emit(`uncapturederror ${reply.device}`, reply.uncaptured);
    else this.#waiting.shift()(reply);
  }
}

function frame(request, bytes) {
  const json = JSON.stringify(request);
  const jsonLength = Buffer.byteLength(json);
  const message = Buffer.allocUnsafe(HEADER_BYTES + jsonLength + bytes.length);
  message.writeUInt32LE(jsonLength, 0);
  message.writeUInt32LE(bytes.length, 4);
  message.write(json, HEADER_BYTES);
  message.set(bytes, HEADER_BYTES + jsonLength);
  return message;
}
