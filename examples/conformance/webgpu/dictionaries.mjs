// Copies WebGPU's dictionaries into the shapes that the server reads, with the specification's defaults filled in.
// Each function has the name of its dictionary.

import { GPUBuffer } from "./buffer.mjs";
import { GPUSampler, GPUTexture, GPUTextureView } from "./resources.mjs";

/** Converts each item of a sequence in which some may be null. */
const sparse = (items, convert) => Array.from(items, (item) => (item ? convert(item) : null));

/** WebGPU takes a texture wherever it takes a view, and wgpu does not. */
const viewOf = (resource) => (resource instanceof GPUTexture ? resource.createView() : resource);

export function extent3D(size) {
  const [width, height = 1, depthOrArrayLayers = 1] = Symbol.iterator in size ? size : [size.width, size.height, size.depthOrArrayLayers];
  return { width, height, depthOrArrayLayers };
}

function origin3D(origin) {
  const [x = 0, y = 0, z = 0] = Symbol.iterator in origin ? origin : [origin.x, origin.y, origin.z];
  return { x, y, z };
}

export function color(value) {
  const [r, g, b, a] = Symbol.iterator in value ? value : [value.r, value.g, value.b, value.a];
  return { r, g, b, a };
}

export const texelCopyBufferLayout = ({ offset = 0, bytesPerRow, rowsPerImage }) => ({ offset, bytesPerRow, rowsPerImage });

export const texelCopyBufferInfo = (info) => ({ buffer: info.buffer, layout: texelCopyBufferLayout(info) });

export function texelCopyTextureInfo({ texture, mipLevel = 0, origin = {}, aspect = "all" }) {
  return { texture, mipLevel, origin: origin3D(origin), aspect };
}

export function bufferDescriptor({ label = "", size, usage, mappedAtCreation = false }) {
  return { label, size, usage, mappedAtCreation };
}

export function textureDescriptor(descriptor) {
  const { label = "", size, mipLevelCount = 1, sampleCount = 1, dimension = "2d", format, usage, viewFormats = [] } = descriptor;
  return { label, size: extent3D(size), mipLevelCount, sampleCount, dimension, format, usage, viewFormats: [...viewFormats] };
}

export function samplerDescriptor(descriptor = {}) {
  const { label = "", lodMinClamp = 0, lodMaxClamp = 32, compare, maxAnisotropy = 1 } = descriptor;
  const { addressModeU = "clamp-to-edge", addressModeV = "clamp-to-edge", addressModeW = "clamp-to-edge" } = descriptor;
  const { magFilter = "nearest", minFilter = "nearest", mipmapFilter = "nearest" } = descriptor;
  const filters = { magFilter, minFilter, mipmapFilter };
  return { label, addressModeU, addressModeV, addressModeW, ...filters, lodMinClamp, lodMaxClamp, compare, maxAnisotropy };
}

export const querySetDescriptor = ({ label = "", type, count }) => ({ label, type, count });

function bindingLayout({ buffer, sampler, texture, storageTexture }) {
  if (buffer) {
    const { type = "uniform", hasDynamicOffset = false, minBindingSize = 0 } = buffer;
    return { buffer: { type, hasDynamicOffset, minBindingSize } };
  }
  if (sampler) return { sampler: { type: sampler.type ?? "filtering" } };
  if (texture) {
    const { sampleType = "float", viewDimension = "2d", multisampled = false } = texture;
    return { texture: { sampleType, viewDimension, multisampled } };
  }
  if (storageTexture) {
    const { access = "write-only", format, viewDimension = "2d" } = storageTexture;
    return { storageTexture: { access, format, viewDimension } };
  }
  return { externalTexture: {} };
}

export function bindGroupLayoutDescriptor({ label = "", entries }) {
  const convert = (entry) => ({ binding: entry.binding, visibility: entry.visibility, layout: bindingLayout(entry) });
  return { label, entries: Array.from(entries, convert) };
}

function bindingResource(resource) {
  if (resource instanceof GPUSampler) return { sampler: resource };
  if (resource instanceof GPUTextureView || resource instanceof GPUTexture) return { textureView: viewOf(resource) };
  const { buffer, offset = 0, size } = resource instanceof GPUBuffer ? { buffer: resource } : resource;
  return { bufferBinding: { buffer, offset, size } };
}

export function bindGroupDescriptor({ label = "", layout, entries }) {
  return { label, layout, entries: Array.from(entries, ({ binding, resource }) => ({ binding, resource: bindingResource(resource) })) };
}

export const pipelineLayoutDescriptor = ({ label = "", bindGroupLayouts }) => ({ label, bindGroupLayouts: [...bindGroupLayouts] });

function programmableStage({ module, entryPoint, constants = {} }) {
  const numbers = Object.entries(constants).map(([name, value]) => [name, Number(value)]);
  return { module, entryPoint, constants: Object.fromEntries(numbers) };
}

const pipelineDescriptorBase = ({ label = "", layout }) => ({ label, layout: layout === "auto" ? null : layout });

export function computePipelineDescriptor(descriptor) {
  return { ...pipelineDescriptorBase(descriptor), compute: programmableStage(descriptor.compute) };
}

function vertexBufferLayout({ arrayStride, stepMode = "vertex", attributes }) {
  const convert = ({ format, offset, shaderLocation }) => ({ format, offset, shaderLocation });
  return { arrayStride, stepMode, attributes: Array.from(attributes, convert) };
}

function primitiveState(state = {}) {
  const { topology = "triangle-list", stripIndexFormat, frontFace = "ccw", cullMode = "none", unclippedDepth = false } = state;
  return { topology, stripIndexFormat, frontFace, cullMode: cullMode === "none" ? null : cullMode, unclippedDepth };
}

function stencilFaceState({ compare = "always", failOp = "keep", depthFailOp = "keep", passOp = "keep" } = {}) {
  return { compare, failOp, depthFailOp, passOp };
}

function depthStencilState(state) {
  const { format, depthWriteEnabled, depthCompare, stencilReadMask = 0xffffffff, stencilWriteMask = 0xffffffff } = state;
  const { depthBias = 0, depthBiasSlopeScale = 0, depthBiasClamp = 0 } = state;
  const faces = { stencilFront: stencilFaceState(state.stencilFront), stencilBack: stencilFaceState(state.stencilBack) };
  const bias = { depthBias, depthBiasSlopeScale, depthBiasClamp };
  return { format, depthWriteEnabled, depthCompare, ...faces, stencilReadMask, stencilWriteMask, ...bias };
}

function multisampleState({ count = 1, mask = 0xffffffff, alphaToCoverageEnabled = false } = {}) {
  return { count, mask, alphaToCoverageEnabled };
}

const blendComponent = ({ operation = "add", srcFactor = "one", dstFactor = "zero" }) => ({ operation, srcFactor, dstFactor });

function colorTargetState({ format, blend, writeMask = GPUColorWrite.ALL }) {
  return { format, blend: blend && { color: blendComponent(blend.color), alpha: blendComponent(blend.alpha) }, writeMask };
}

export function renderPipelineDescriptor(descriptor) {
  const { vertex, primitive, depthStencil, multisample, fragment } = descriptor;
  return {
    ...pipelineDescriptorBase(descriptor),
    vertex: programmableStage(vertex),
    buffers: sparse(vertex.buffers ?? [], vertexBufferLayout),
    primitive: primitiveState(primitive),
    depthStencil: depthStencil && depthStencilState(depthStencil),
    multisample: multisampleState(multisample),
    fragment: fragment && programmableStage(fragment),
    targets: sparse(fragment?.targets ?? [], colorTargetState),
  };
}

function passTimestampWrites({ querySet, beginningOfPassWriteIndex, endOfPassWriteIndex }) {
  return { querySet, beginningOfPassWriteIndex, endOfPassWriteIndex };
}

export function computePassDescriptor({ label = "", timestampWrites } = {}) {
  return { label, timestampWrites: timestampWrites && passTimestampWrites(timestampWrites) };
}

function renderPassColorAttachment({ view, depthSlice, resolveTarget, clearValue = [0, 0, 0, 0], loadOp, storeOp }) {
  const operations = { clearValue: color(clearValue), loadOp, storeOp };
  return { view: viewOf(view), depthSlice, resolveTarget: viewOf(resolveTarget), operations };
}

function renderPassDepthStencilAttachment(attachment) {
  const { depthClearValue = 0, depthLoadOp, depthStoreOp, stencilClearValue = 0, stencilLoadOp, stencilStoreOp } = attachment;
  return {
    view: viewOf(attachment.view),
    depth: depthLoadOp && { clearValue: depthClearValue, loadOp: depthLoadOp, storeOp: depthStoreOp },
    stencil: stencilLoadOp && { clearValue: stencilClearValue, loadOp: stencilLoadOp, storeOp: stencilStoreOp },
  };
}

export function renderPassDescriptor({ label = "", colorAttachments, depthStencilAttachment, occlusionQuerySet, timestampWrites }) {
  return {
    label,
    colorAttachments: sparse(colorAttachments, renderPassColorAttachment),
    depthStencilAttachment: depthStencilAttachment && renderPassDepthStencilAttachment(depthStencilAttachment),
    occlusionQuerySet,
    timestampWrites: timestampWrites && passTimestampWrites(timestampWrites),
  };
}

export function renderBundleEncoderDescriptor(descriptor) {
  const { label = "", colorFormats, depthStencilFormat, sampleCount = 1, depthReadOnly = false, stencilReadOnly = false } = descriptor;
  return { label, colorFormats: [...colorFormats], depthStencilFormat, sampleCount, depthReadOnly, stencilReadOnly };
}
