// A buffer and its state of mapping. A mapped range is a copy, which is written back when the buffer is unmapped.

import { CHANNEL, GPUObjectBase } from "./object.mjs";

/** Tests of allocation ask for more than any device has. */
const MAX_WRITTEN_BYTES = 2 ** 31;

export class GPUBuffer extends GPUObjectBase {
  /** While it is mapped, this is `{ isForWriting, offset, size, bytes, ranges }`. A new buffer has no bytes, being zero. */
  #mapping = null;
  /** While a map is pending, this rejects its promise. */
  #rejectMap = null;
  /** wgpu does not let a map for writing be read. Only maps can write such a buffer, so this is all that it holds. */
  #written = null;

  constructor(channel, descriptor) {
    super(channel, descriptor);
    this.size = descriptor.size;
    this.usage = descriptor.usage;
    if (this.usage & GPUBufferUsage.MAP_WRITE && this.size <= MAX_WRITTEN_BYTES) this.#written = new Uint8Array(this.size);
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
        this.#mapping = { isForWriting, offset, size, bytes: this.#written?.subarray(offset) ?? bytes, ranges: [] };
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
      this.#written?.set(range, offset);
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
