// WebGPU's objects that have little or no state of their own.

import { CHANNEL, GPUObjectBase } from "./object.mjs";

export class GPUTextureView extends GPUObjectBase {}
export class GPUSampler extends GPUObjectBase {}
export class GPUBindGroupLayout extends GPUObjectBase {}
export class GPUBindGroup extends GPUObjectBase {}
export class GPUPipelineLayout extends GPUObjectBase {}
export class GPUCommandBuffer extends GPUObjectBase {}
export class GPURenderBundle extends GPUObjectBase {}
export class GPUCompilationInfo {}
/** Node has no video to make one from, but the suite asks whether a texture is one. */
export class GPUExternalTexture {}

export class GPUTexture extends GPUObjectBase {
  constructor(channel, descriptor) {
    super(channel, descriptor);
    const { size, mipLevelCount, sampleCount, dimension, format, usage } = descriptor;
    Object.assign(this, size, { mipLevelCount, sampleCount, dimension, format, usage });
  }

  createView(descriptor = {}) {
    const { label = "", format, dimension, usage = 0, aspect = "all" } = descriptor;
    const { baseMipLevel = 0, mipLevelCount, baseArrayLayer = 0, arrayLayerCount } = descriptor;
    const { r = "r", g = "g", b = "b", a = "a" } = descriptor.swizzle ?? {};
    const subresources = { aspect, baseMipLevel, mipLevelCount, baseArrayLayer, arrayLayerCount };
    const textureView = { texture: this, label, format, dimension, usage, swizzle: [r, g, b, a], ...subresources };
    return this[CHANNEL].create(new GPUTextureView(this[CHANNEL], descriptor), { textureView });
  }

  destroy() {
    this[CHANNEL].send({ destroyTexture: { texture: this } });
  }
}

export class GPUQuerySet extends GPUObjectBase {
  constructor(channel, descriptor) {
    super(channel, descriptor);
    this.type = descriptor.type;
    this.count = descriptor.count;
  }

  destroy() {
    this[CHANNEL].send({ destroyQuerySet: { querySet: this } });
  }
}

export class GPUShaderModule extends GPUObjectBase {
  async getCompilationInfo() {
    const { value } = await this[CHANNEL].ask({ getCompilationInfo: { module: this } });
    const messages = value.map(({ message, message_type: type, location }) => {
      const { line_number: lineNum = 0, line_position: linePos = 0, offset = 0, length = 0 } = location ?? {};
      return { message, type: type.toLowerCase(), lineNum, linePos, offset, length };
    });
    return Object.assign(new GPUCompilationInfo(), { messages });
  }
}

export class GPUComputePipeline extends GPUObjectBase {
  getBindGroupLayout(index) {
    return this[CHANNEL].create(new GPUBindGroupLayout(this[CHANNEL]), { layoutOfComputePipeline: { pipeline: this, index } });
  }
}

export class GPURenderPipeline extends GPUObjectBase {
  getBindGroupLayout(index) {
    return this[CHANNEL].create(new GPUBindGroupLayout(this[CHANNEL]), { layoutOfRenderPipeline: { pipeline: this, index } });
  }
}
