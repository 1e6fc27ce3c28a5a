// WebGPU's entry point. Importing this sets the globals that a browser has, which the suite reads as it loads.

import * as adapter from "./adapter.mjs";
import * as buffer from "./buffer.mjs";
import * as device from "./device.mjs";
import * as encoders from "./encoders.mjs";
import * as errors from "./errors.mjs";
import * as resources from "./resources.mjs";

const flags = (...names) => Object.fromEntries(names.map((name, bit) => [name, 1 << bit]));

for (const [name, value] of Object.entries({ ...adapter, ...buffer, ...device, ...encoders, ...errors, ...resources })) {
  if (name.startsWith("GPU")) globalThis[name] = value;
}
Object.assign(globalThis, {
  GPUBufferUsage: flags("MAP_READ", "MAP_WRITE", "COPY_SRC", "COPY_DST", "INDEX", "VERTEX", "UNIFORM", "STORAGE", "INDIRECT", "QUERY_RESOLVE"),
  GPUTextureUsage: flags("COPY_SRC", "COPY_DST", "TEXTURE_BINDING", "STORAGE_BINDING", "RENDER_ATTACHMENT"),
  GPUShaderStage: flags("VERTEX", "FRAGMENT", "COMPUTE"),
  GPUMapMode: flags("READ", "WRITE"),
  GPUColorWrite: { ...flags("RED", "GREEN", "BLUE", "ALPHA"), ALL: 0xf },
});

/** Turns wgpu's name for a language feature, such as `Packed4x8IntegerDotProduct`, into WGSL's. */
function wgslName(name) {
  const words = name.replace("ReadOnlyAndReadWrite", "ReadonlyAndReadwrite");
  return words.replace(/(?<=.)([A-Z]|4x8)/g, "_$1").toLowerCase();
}

/** Returns what a browser has as `navigator.gpu`. */
export async function createGPU(connection) {
  const { value: description } = await connection.ask({ describeAdapter: {} });
  return {
    wgslLanguageFeatures: new Set(description.wgslLanguageFeatures.map(wgslName)),
    getPreferredCanvasFormat: () => "rgba8unorm",
    async requestAdapter({ featureLevel = "core", forceFallbackAdapter = false } = {}) {
      const isOffered = ["core", "compatibility"].includes(featureLevel) && !forceFallbackAdapter;
      return isOffered ? new adapter.GPUAdapter(connection, description) : null;
    },
  };
}
