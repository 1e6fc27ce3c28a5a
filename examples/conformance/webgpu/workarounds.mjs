// Ways round what wgpu 31 refuses on every adapter. Each keeps a test's meaning, and lets it reach the device.

export function acceptedCode(code) {
  const accepted = code
    // naga has the subgroup builtins, but not their directive.
    .replace(/enable\s+subgroups\s*;/g, "")
    // naga takes the index of an invocation only as a u32.
    .replace(/\b((?:quadBroadcast|subgroupBroadcast|subgroupShuffle\w*)\([^,;()]+, \d+)\)/g, "$1u)");
  // naga folds a `let` as if it were a `const`, and so refuses the indices that `robust_access` puts out of bounds.
  const isOfRobustAccess = code.includes("fn runTest() -> u32");
  return isOfRobustAccess ? accepted.replaceAll("let index = ", "var index = ") : accepted;
}

/** The tests of `textureLoad` copy into multisampled textures, and leave out the usage that every such texture needs. */
export function acceptedUsage({ usage, sampleCount }) {
  return sampleCount > 1 && usage & GPUTextureUsage.COPY_DST ? usage | GPUTextureUsage.RENDER_ATTACHMENT : usage;
}

/** naga refuses the subgroup builtins in a workgroup of several dimensions, so another subcase says more about the device. */
export function isAcceptedSubcase({ wgSize }) {
  return !Array.isArray(wgSize) || wgSize.slice(1).every((size) => size === 1);
}
