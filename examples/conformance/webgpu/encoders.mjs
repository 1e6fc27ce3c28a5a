// WebGPU's encoders. They only record, since wgpu's passes borrow their encoder and so cannot be kept between requests.
// The server encodes all the commands at `finish`.

import * as dictionaries from "./dictionaries.mjs";
import { CHANNEL, GPUObjectBase } from "./object.mjs";
import { GPUCommandBuffer, GPURenderBundle } from "./resources.mjs";

const COMMANDS = Symbol("commands");

function setBindGroupCommand(index, bindGroup, offsets = [], start = 0, length = Infinity) {
  return { setBindGroup: { index, bindGroup, dynamicOffsets: [...offsets].slice(start, start + length) } };
}

class Encoder extends GPUObjectBase {
  [COMMANDS] = [];

  pushDebugGroup(groupLabel) {
    this[COMMANDS].push({ pushDebugGroup: groupLabel.toWellFormed() });
  }

  popDebugGroup() {
    this[COMMANDS].push("popDebugGroup");
  }

  insertDebugMarker(markerLabel) {
    this[COMMANDS].push({ insertDebugMarker: markerLabel.toWellFormed() });
  }
}

export class GPUCommandEncoder extends Encoder {
  beginComputePass(descriptor) {
    const pass = new GPUComputePassEncoder(this[CHANNEL], descriptor);
    this[COMMANDS].push({ computePass: { ...dictionaries.computePassDescriptor(descriptor), commands: pass[COMMANDS] } });
    return pass;
  }

  beginRenderPass(descriptor) {
    const pass = new GPURenderPassEncoder(this[CHANNEL], descriptor);
    this[COMMANDS].push({ renderPass: { ...dictionaries.renderPassDescriptor(descriptor), commands: pass[COMMANDS] } });
    return pass;
  }

  copyBufferToBuffer(source, ...rest) {
    const hasOffsets = rest.length > 2;
    const [sourceOffset, destination, destinationOffset, size] = hasOffsets ? rest : [0, rest[0], 0, rest[1]];
    this[COMMANDS].push({ copyBufferToBuffer: { source, sourceOffset, destination, destinationOffset, size } });
  }

  copyBufferToTexture(source, destination, copySize) {
    this.#copy("copyBufferToTexture", dictionaries.texelCopyBufferInfo(source), dictionaries.texelCopyTextureInfo(destination), copySize);
  }

  copyTextureToBuffer(source, destination, copySize) {
    this.#copy("copyTextureToBuffer", dictionaries.texelCopyTextureInfo(source), dictionaries.texelCopyBufferInfo(destination), copySize);
  }

  copyTextureToTexture(source, destination, copySize) {
    this.#copy("copyTextureToTexture", dictionaries.texelCopyTextureInfo(source), dictionaries.texelCopyTextureInfo(destination), copySize);
  }

  #copy(name, source, destination, copySize) {
    this[COMMANDS].push({ [name]: { source, destination, copySize: dictionaries.extent3D(copySize) } });
  }

  clearBuffer(buffer, offset = 0, size = undefined) {
    this[COMMANDS].push({ clearBuffer: { buffer, offset, size } });
  }

  resolveQuerySet(querySet, firstQuery, queryCount, destination, destinationOffset) {
    this[COMMANDS].push({ resolveQuerySet: { querySet, firstQuery, queryCount, destination, destinationOffset } });
  }

  finish(descriptor) {
    const commandBuffer = { label: this.label.toWellFormed(), commands: this[COMMANDS] };
    return this[CHANNEL].create(new GPUCommandBuffer(this[CHANNEL], descriptor), { commandBuffer });
  }
}

export class GPUComputePassEncoder extends Encoder {
  setPipeline(pipeline) {
    this[COMMANDS].push({ setPipeline: pipeline });
  }

  setBindGroup(...parameters) {
    this[COMMANDS].push(setBindGroupCommand(...parameters));
  }

  dispatchWorkgroups(x, y = 1, z = 1) {
    this[COMMANDS].push({ dispatchWorkgroups: { x, y, z } });
  }

  dispatchWorkgroupsIndirect(indirectBuffer, indirectOffset) {
    this[COMMANDS].push({ dispatchWorkgroupsIndirect: { indirectBuffer, indirectOffset } });
  }

  end() {}
}

class RenderEncoder extends Encoder {
  #record(command) {
    this[COMMANDS].push({ shared: command });
  }

  setPipeline(pipeline) {
    this.#record({ setPipeline: pipeline });
  }

  setBindGroup(...parameters) {
    this.#record(setBindGroupCommand(...parameters));
  }

  setIndexBuffer(buffer, indexFormat, offset = 0, size = undefined) {
    this.#record({ setIndexBuffer: { range: { buffer, offset, size }, indexFormat } });
  }

  setVertexBuffer(slot, buffer, offset = 0, size = undefined) {
    this.#record({ setVertexBuffer: { slot, range: buffer && { buffer, offset, size } } });
  }

  draw(vertexCount, instanceCount = 1, firstVertex = 0, firstInstance = 0) {
    this.#record({ draw: { vertexCount, instanceCount, firstVertex, firstInstance } });
  }

  drawIndexed(indexCount, instanceCount = 1, firstIndex = 0, baseVertex = 0, firstInstance = 0) {
    this.#record({ drawIndexed: { indexCount, instanceCount, firstIndex, baseVertex, firstInstance } });
  }

  drawIndirect(indirectBuffer, indirectOffset) {
    this.#record({ drawIndirect: { indirectBuffer, indirectOffset } });
  }

  drawIndexedIndirect(indirectBuffer, indirectOffset) {
    this.#record({ drawIndexedIndirect: { indirectBuffer, indirectOffset } });
  }
}

export class GPURenderPassEncoder extends RenderEncoder {
  setViewport(x, y, width, height, minDepth, maxDepth) {
    this[COMMANDS].push({ setViewport: { x, y, width, height, minDepth, maxDepth } });
  }

  setScissorRect(x, y, width, height) {
    this[COMMANDS].push({ setScissorRect: { x, y, width, height } });
  }

  setBlendConstant(color) {
    this[COMMANDS].push({ setBlendConstant: dictionaries.color(color) });
  }

  setStencilReference(reference) {
    this[COMMANDS].push({ setStencilReference: reference });
  }

  beginOcclusionQuery(queryIndex) {
    this[COMMANDS].push({ beginOcclusionQuery: queryIndex });
  }

  endOcclusionQuery() {
    this[COMMANDS].push("endOcclusionQuery");
  }

  executeBundles(bundles) {
    this[COMMANDS].push({ executeBundles: [...bundles] });
  }

  end() {}
}

export class GPURenderBundleEncoder extends RenderEncoder {
  #descriptor;

  constructor(channel, descriptor) {
    super(channel, descriptor);
    this.#descriptor = dictionaries.renderBundleEncoderDescriptor(descriptor);
  }

  finish(descriptor) {
    const renderBundle = { ...this.#descriptor, commands: this[COMMANDS] };
    return this[CHANNEL].create(new GPURenderBundle(this[CHANNEL], descriptor), { renderBundle });
  }
}
