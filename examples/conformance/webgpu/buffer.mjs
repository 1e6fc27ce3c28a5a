// A buffer and its state of mapping. A mapped range is a copy, which is written back when the buffer is unmapped.

import { CHANNEL, GPUObjectBase } from "./object.mjs";

export class GPUBuffer extends GPUObjectBase {
  /** While it is mapped, this is `{ isForWriting, offset, size, bytes, ranges }`. A new buffer has no bytes, being zero. */
  #mapping = null;
  /** While a map is pending, this rejects its promise. */
  #rejectMap = null;

  constructor(channel, descriptor) {
    super(channel, descriptor);
    this.size = descriptor.size;
    this.usage = descriptor.usage;
    if (descriptor.mappedAtCreation) this.#mapping = { isForWriting: true, offset: 0, size: this.size, bytes: null, ranges: [] };
  }

  get mapState() {
    if (this.#mapping) return "mapped";
    return this.#rejectMap ? "pending" : "unmapped";
  }

  mapAsync(mode, offset = 0, size = Math.max(0, this.size - offset)) {
    const channel = this[CHANNEL];
    const mistake = this.#mistakeInMap(offset, size);
    if (mistake) {
      channel.send({ raiseValidationError: { message: mistake } });
      return Promise.reject(new DOMException(mistake, "OperationError"));
    }
    const isForWriting = mode === GPUMapMode.WRITE;
    return new Promise((resolve, reject) => {
      this.#rejectMap = reject;
      channel.ask({ mapAsync: { buffer: this, isForWriting, offset, size } }).then(({ refusal, bytes }) => {
        const wasAborted = this.#rejectMap !== reject;
        if (wasAborted) return;
        this.#rejectMap = null;
        if (refusal) return reject(new DOMException(refusal, channel.isLost ? "AbortError" : "OperationError"));
        this.#mapping = { isForWriting, offset, size, bytes, ranges: [] };
        resolve();
      });
    });
  }

  /** WebGPU makes errors of these, where wgpu would panic. */
  #mistakeInMap(offset, size) {
    if (this.mapState !== "unmapped") return `the buffer is ${this.mapState}`;
    return offset + size > this.size ? "the range ends past the buffer" : null;
  }

  getMappedRange(offset = 0, size = Math.max(0, this.size - offset)) {
    const mapping = this.#mapping;
    if (!mapping || offset < mapping.offset || offset + size > mapping.offset + mapping.size) {
      throw new DOMException("the range is not mapped", "OperationError");
    }
    const range = new Uint8Array(size);
    const start = offset - mapping.offset;
    if (mapping.bytes) range.set(mapping.bytes.subarray(start, start + size));
    mapping.ranges.push({ offset, range });
    return range.buffer;
  }

  unmap() {
    if (this.mapState === "unmapped") return;
    this.#rejectMap?.(new DOMException("the buffer was unmapped", "AbortError"));
    for (const { offset, range } of this.#mapping?.ranges ?? []) {
      if (this.#mapping.isForWriting && range.length > 0) this[CHANNEL].send({ writeMappedRange: { buffer: this, offset } }, range);
      // To transfer an ArrayBuffer is the only way to detach it.
      structuredClone(range.buffer, { transfer: [range.buffer] });
    }
    this.#mapping = null;
    this.#rejectMap = null;
    this[CHANNEL].send({ unmap: { buffer: this } });
  }

  destroy() {
    this.unmap();
    this[CHANNEL].send({ destroyBuffer: { buffer: this } });
  }
}
