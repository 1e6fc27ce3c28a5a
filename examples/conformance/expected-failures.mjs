// The cases that fail on the test device, by cause. None of the reference's passes through wgpu on lavapipe.
// A cause with an `adapter` applies to that one alone.
//
// A failure is expected only if its query matches one of `cases` and its first message matches `message`.

const WRONG_VALUE = /EXPECTATION FAILED/;
const CONSTANT_INPUTS = /:.*inputSource="const"/;

export const EXPECTED_FAILURES = [
  {
    owner: "naga",
    summary: "its constant evaluator lacks the built-in function",
    message: /Not implemented as constant expression/,
    cases: [CONSTANT_INPUTS],
  },
  {
    owner: "naga",
    summary: "it turns an abstract float into an f32 before the test has taken it apart",
    message: /the concrete type `f32` cannot represent the abstract value/,
    cases: [CONSTANT_INPUTS],
  },
  {
    owner: "naga",
    summary: "its constant evaluator gives another result for an abstract shift by 64 or more",
    message: /<< operation overflowed|EXPECTATION FAILED/,
    cases: [/bitwise_shift:shift_left_abstract:/, /bitwise_shift:shift_right_abstract:/],
  },
  {
    owner: "naga",
    summary: "its constant `atanh` is inaccurate near -1",
    message: WRONG_VALUE,
    cases: [/,atanh:f32:inputSource="const"/],
  },
  {
    owner: "naga",
    summary: "`frexp` of an f16 has an i16 exponent",
    message: /Using `i16` values requires|automatic conversions cannot convert elements of `(vec\d<)?i16/,
    cases: [/,frexp:f16_/],
  },
  {
    owner: "naga",
    summary: "it rejects the subgroup built-in values in a workgroup of several dimensions",
    message: /Workgroup size is multi dimensional/,
    cases: [/,builtin,(quad|subgroup)\w+:/, /shader_io,compute_builtins:/],
  },
  {
    owner: "naga",
    summary: "it has no `subgroupElect`",
    message: /no definition in scope for identifier: `subgroupElect`/,
    cases: [/,subgroupElect:/],
  },
  {
    owner: "naga",
    summary: "it ignores the `@align` of an inner structure's member when it lays out the outer one",
    message: /EXPECTATION FAILED|is not a multiple of the required alignment/,
    cases: [/memory_layout:\w+:case="struct_inner_align"/],
  },
  {
    owner: "naga",
    summary: "it reads `a--b` as a decrement",
    message: /expected `;`, found "--"/,
    cases: [/precedence:precedence:expr="sub_neg"/],
  },
  {
    owner: "wgpu",
    summary: "it requires a blend constant to be set, where WebGPU starts with zero",
    message: /Blend constant needs to be set/,
    cases: [/color_target_state:blend_constant,initial:/, /color_target_state:blend_constant,not_inherited:/],
  },
  {
    owner: "wgpu",
    summary: "it rejects a copy between multisampled depth and stencil textures",
    message: /Source texture sample count must be 1/,
    cases: [/,textureLoad:multisampled:.*format="depth\w+-stencil8"/, /,texture_utils:readTextureToTexelViews:srcFormat="depth\w+-stencil8"/],
  },
  {
    owner: "wgpu",
    summary: "a shader that runs for each sample sees that sample's position and mask, as on Vulkan",
    message: WRONG_VALUE,
    cases: [/fragment_builtins:inputs,position:.*"sampling":"sample"/, /fragment_builtins:inputs,sample_mask:.*"sampling":"sample"/],
  },
  {
    owner: "wgpu",
    summary: "it counts a compilation message's place in UTF-8 bytes, where WebGPU counts UTF-16 units",
    message: /parsing error/,
    cases: [/compilation_info:line_number_and_position:valid=false;name="unicode-multi/, /compilation_info:offset_and_length:valid=false;name="unicode"/],
  },
  {
    owner: "the bridge",
    summary: "it throws no `RangeError` for a mapped buffer that is too large to allocate",
    message: /is greater than the maximum buffer size/,
    cases: [/map_oom:mappedAtCreation:oom=true/],
  },
  {
    owner: "the bridge",
    summary: "Node cannot stop a mapped range from being transferred",
    message: /unexpectedly did not throw/,
    cases: [/map_ArrayBuffer:postMessage:/],
  },
  {
    owner: "the suite",
    summary: "it puts an edge through pixel centres, and so needs corners to be snapped to the nearest subpixel",
    adapter: "witness:high",
    message: WRONG_VALUE,
    cases: [/index_format:primitive_restart:.*"triangle-strip"/],
  },
  {
    owner: "the suite",
    summary: "it takes half of a subgroup to be whole quads, which needs subgroups of more than 4",
    adapter: "witness:narrow-subgroups",
    message: WRONG_VALUE,
    cases: [/quad(Broadcast|Swap):compute,split:/],
  },
];
