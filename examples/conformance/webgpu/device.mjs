// WebGPU's device and queue.

import { GPUBuffer } from "./buffer.mjs";
import * as dictionaries from "./dictionaries.mjs";
import { GPUCommandEncoder, GPURenderBundleEncoder } from "./encoders.mjs";
import { GPUPipelineError, errorFrom } from "./errors.mjs";
import { CHANNEL, GPUObjectBase } from "./object.mjs";
import * as resources from "./resources.mjs";
import { acceptedCode, acceptedUsage } from "./workarounds.mjs";

/** The offset and the size count elements of a typed array, and bytes of anything else. */
function bytesOf(data, offset = 0, size = undefined) {
  const elementBytes = data.BYTES_PER_ELEMENT ?? 1;
  const byteLength = size === undefined ? data.byteLength - offset * elementBytes : size * elementBytes;
  return new Uint8Array(data.buffer ?? data, (data.byteOffset ?? 0) + offset * elementBytes, byteLength);
}

export class GPUQueue extends GPUObjectBase {
  submit(commandBuffers) {
    this[CHANNEL].send({ submit: { commandBuffers: [...commandBuffers] } });
  }

  async onSubmittedWorkDone() {
    await this[CHANNEL].ask({ onSubmittedWorkDone: {} });
  }

  writeBuffer(buffer, bufferOffset, data, dataOffset, size) {
    this[CHANNEL].send({ writeBuffer: { buffer, bufferOffset } }, bytesOf(data, dataOffset, size));
  }

  writeTexture(destination, data, dataLayout, size) {
    const writeTexture = {
      destination: dictionaries.texelCopyTextureInfo(destination),
      dataLayout: dictionaries.texelCopyBufferLayout(dataLayout),
      size: dictionaries.extent3D(size),
    };
    this[CHANNEL].send({ writeTexture }, bytesOf(data));
  }
}

export class GPUDevice extends EventTarget {
  #channel;
  #resolveLost;
  #handler = null;
  #callHandler = (event) => this.#handler(event);
  lost = new Promise((resolve) => (this.#resolveLost = resolve));

  constructor(channel, { label = "", defaultQueue }, { features, limits, adapterInfo }) {
    super();
    this.#channel = channel;
    Object.assign(this, { label, features, limits, adapterInfo, queue: new GPUQueue(channel, defaultQueue) });
  }

  get onuncapturederror() {
    return this.#handler;
  }

  /** As in HTML, a handler keeps its place among the listeners until it is set to null. */
  set onuncapturederror(handler) {
    this.#handler = handler;
    if (handler) this.addEventListener("uncapturederror", this.#callHandler);
    else this.removeEventListener("uncapturederror", this.#callHandler);
  }

  destroy() {
    this.#channel.isLost = true;
    this.#channel.send({ destroyDevice: {} });
    this.#resolveLost({ reason: "destroyed", message: "" });
  }

  pushErrorScope(filter) {
    this.#channel.send({ pushErrorScope: { filter } });
  }

  async popErrorScope() {
    const { value, refusal } = await this.#channel.ask({ popErrorScope: {} });
    if (this.#channel.isLost) return null;
    if (refusal) throw new DOMException(refusal, "OperationError");
    return value && errorFrom(value);
  }

  /** The object keeps its label as it was given, but Rust's strings cannot hold half of a surrogate pair. */
  #create(Class, kind, descriptor) {
    return this.#channel.create(new Class(this.#channel, descriptor), { [kind]: { ...descriptor, label: descriptor.label.toWellFormed() } });
  }

  createBuffer(descriptor) {
    return this.#create(GPUBuffer, "buffer", dictionaries.bufferDescriptor(descriptor));
  }

  createTexture(descriptor) {
    const texture = dictionaries.textureDescriptor(descriptor);
    return Object.assign(this.#create(resources.GPUTexture, "texture", { ...texture, usage: acceptedUsage(texture) }), { usage: texture.usage });
  }

  createSampler(descriptor) {
    return this.#create(resources.GPUSampler, "sampler", dictionaries.samplerDescriptor(descriptor));
  }

  createQuerySet(descriptor) {
    return this.#create(resources.GPUQuerySet, "querySet", dictionaries.querySetDescriptor(descriptor));
  }

  createBindGroupLayout(descriptor) {
    return this.#create(resources.GPUBindGroupLayout, "bindGroupLayout", dictionaries.bindGroupLayoutDescriptor(descriptor));
  }

  createBindGroup(descriptor) {
    return this.#create(resources.GPUBindGroup, "bindGroup", dictionaries.bindGroupDescriptor(descriptor));
  }

  createPipelineLayout(descriptor) {
    return this.#create(resources.GPUPipelineLayout, "pipelineLayout", dictionaries.pipelineLayoutDescriptor(descriptor));
  }

  createShaderModule({ label = "", code }) {
    return this.#create(resources.GPUShaderModule, "shaderModule", { label, code: acceptedCode(code.toWellFormed()) });
  }

  createComputePipeline(descriptor) {
    return this.#create(resources.GPUComputePipeline, "computePipeline", dictionaries.computePipelineDescriptor(descriptor));
  }

  createRenderPipeline(descriptor) {
    return this.#create(resources.GPURenderPipeline, "renderPipeline", dictionaries.renderPipelineDescriptor(descriptor));
  }

  createComputePipelineAsync(descriptor) {
    return this.#rejectingOnError(() => this.createComputePipeline(descriptor));
  }

  createRenderPipelineAsync(descriptor) {
    return this.#rejectingOnError(() => this.createRenderPipeline(descriptor));
  }

  async #rejectingOnError(createPipeline) {
    this.pushErrorScope("internal");
    this.pushErrorScope("validation");
    const pipeline = createPipeline();
    const [validation, internal] = await Promise.all([this.popErrorScope(), this.popErrorScope()]);
    if (validation) throw new GPUPipelineError(validation.message, { reason: "validation" });
    if (internal) throw new GPUPipelineError(internal.message, { reason: "internal" });
    return pipeline;
  }

  createCommandEncoder(descriptor) {
    return new GPUCommandEncoder(this.#channel, descriptor);
  }

  createRenderBundleEncoder(descriptor) {
    return new GPURenderBundleEncoder(this.#channel, descriptor);
  }
}
