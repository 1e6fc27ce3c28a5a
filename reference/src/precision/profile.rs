//! What a device may do differently from the reference. Each figure says where it comes from.

use std::sync::Arc;

use naga::DerivativeControl;

use super::lod::LodRule;
use super::maker::{Api, Maker};
#[cfg(feature = "scenes")]
use crate::number::{Lanes, each, srgb};

/// How a device keeps depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DepthStorage {
    /// `f32`, with 1 at the near plane.
    Reversed,
    /// The same, but by way of OpenGL's −1 to 1, which costs the fine steps near 0.
    Remapped,
    /// With 1 at the far plane, in this many bits. `f32` has 24 there.
    Forward(u8),
}

/// A way in which a driver breaks the rules. Each has a test that fails once the driver no longer needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quirk {
    /// It snaps a triangle's corners before it clips, and interpolates from those. On a floor that runs
    /// behind the eye, a subpixel at a far corner is many pixels near by.
    SnapsBeforeClipping,
    /// For the nearest texel it keeps a wrapped coordinate in 16 bits, whatever the texture's size.
    SixteenBitCoordinates,
    /// With MSAA, it takes each sample's depth from the other side of the pixel's centre, left for right.
    MirrorsSampleDepth,
    /// With MSAA, its scissor cuts through the centres of pixels, and not between them.
    ScissorsThroughCenters,
    /// The same, for lines.
    ScissorsLinesThroughCenters,
    /// A helper invocation leaves a loop as soon as all other invocations have.
    StrandsHelpers,
    /// With an anisotropic sampler, it filters over the quad's footprint even for a gather, or a level or gradients
    /// that are given, and may ignore a bias and the sampler's clamp.
    AlwaysAnisotropic,
    /// With MSAA, it corrects all varyings for perspective at one point, though they are interpolated at several.
    SharesOneW,
    /// With MSAA, a shader that runs for each sample gets its varyings with the perspective of another place.
    MisplacesSampleVaryings,
    /// In a compute shader, it reads cubes and compressed textures wrong.
    MisreadsInCompute,
    /// A NaN that is stored to an `f16` texel sets bits of the next channel.
    SpillsHalfNans,
    /// It resolves samples only within the last scissor of the pass.
    ScissorsResolves,
    /// A filter rounds each texel's weight to the subtexel bits, and not only the fractions whose product that is.
    RoundsEachWeight,
    /// A filter cuts decoded sRGB texels to the 8 leading bits of the brightest.
    TruncatesSrgbTexels,
    /// A filter takes the least level of a signed texel as under −1, and clamps only its result.
    ClampsSnormLate,
}

const SWIFTSHADER_QUIRKS: [Quirk; 3] =
    [Quirk::SnapsBeforeClipping, Quirk::SixteenBitCoordinates, Quirk::MirrorsSampleDepth];

const NVIDIA_QUIRKS: [Quirk; 3] =
    [Quirk::RoundsEachWeight, Quirk::TruncatesSrgbTexels, Quirk::ClampsSnormLate];

/// The precision that a device and its shaders are held to.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Profile {
    name: &'static str,
    /// Vulkan's `subPixelPrecisionBits` is at least 4. Direct3D requires 8.
    pub(crate) subpixel_bits: u32,
    /// Vulkan's `subTexelPrecisionBits` is at least 4. Direct3D requires 8.
    pub(crate) subtexel_bits: u32,
    /// Vulkan's `mipmapPrecisionBits` is at least 4. A probe draw shows more on Mesa than it declares.
    pub(crate) mip_bits: u32,
    /// Whether the device picks the mip level, which Vulkan lets it estimate. Our shaders compute it.
    pub(crate) estimates_lod: bool,
    /// How it picks the level, if it does.
    pub(crate) lod_rule: LodRule,
    /// How many levels its own sRGB encoder may add to `output_error`.
    pub(crate) srgb_error: f32,
    /// The least and the most that its shaders see of each sRGB level, if a probe has measured that.
    pub(crate) srgb_decoding: Option<Arc<[[f32; 2]; 256]>>,
    /// Whether it snaps corners only for coverage, and interpolates from where they were. Only a probe says so.
    pub(crate) interpolates_unsnapped: bool,
    /// Whether it filters sRGB texels, and whether floats, with weights that are floats. Only a probe says so.
    pub(crate) has_float_weights: [bool; 2],
    /// Which kind of derivative gives its mip levels, if a probe has found that.
    pub(crate) implicit_derivatives: DerivativeControl,
    /// Whether colours are blended in an 8-bit sRGB target. Ours are blended in `f16` and encoded by a shader.
    pub(crate) hardware_srgb: bool,
    /// How many levels a conversion to 8 bits may be from the exact value.
    pub(crate) output_error: f32,
    /// How often one blend rounds to the target's format. Vulkan lets its two products do so, as well as their sum.
    pub(crate) blend_roundings: f32,
    /// Whether it has the freedoms that cards use, as any driver has that is not known to do without them. Direct3D 11.3,
    /// 7.18.16.2, holds a filter only to the precision of the texture's format, and Vulkan a blend to the target's.
    pub(crate) is_card: bool,
    pub(crate) depth: DepthStorage,
    quirks: Vec<Quirk>,
}

impl Profile {
    /// Any renderer on a device with 8 subpixel bits: it may use `textureSample`, an sRGB target and forward depth.
    ///
    /// It has the quirks of NVIDIA's cards, since the device may be one.
    pub fn any_renderer() -> Self {
        Self {
            name: "any renderer",
            subpixel_bits: 8,
            subtexel_bits: 8,
            mip_bits: 4,
            estimates_lod: true,
            lod_rule: LodRule::VULKAN,
            srgb_error: 1.0,
            srgb_decoding: None,
            implicit_derivatives: DerivativeControl::None,
            interpolates_unsnapped: false,
            has_float_weights: [false; 2],
            hardware_srgb: true,
            output_error: TRUNCATED_OUTPUT_ERROR,
            blend_roundings: 1.0,
            is_card: true,
            depth: DepthStorage::Forward(24),
            quirks: NVIDIA_QUIRKS.into(),
        }
    }

    /// Any renderer on a device of which only the subpixel bits are known.
    ///
    /// Fewer than 8 rule out Direct3D's guarantees, so it gets Vulkan's minimums, and the quirks of the one
    /// such driver in common use.
    pub fn for_subpixel_bits(subpixel_bits: u32) -> Self {
        let any = Self { subpixel_bits, ..Self::any_renderer() };
        if subpixel_bits < 8 {
            Self { quirks: SWIFTSHADER_QUIRKS.into(), ..any }.at_vulkan_minimums()
        } else {
            any
        }
    }

    /// Viewproof's own wgpu backend, on the adapter with this name. [`Profile::for_device`] is surer.
    pub fn for_adapter(adapter_name: &str, is_opengl: bool) -> Self {
        Self::for_device(adapter_name, 0, is_opengl.then_some(Api::OpenGl))
    }

    /// Viewproof's own wgpu backend, on a device with this name and PCI vendor id.
    ///
    /// wgpu does not report precision, so this is a table. The name counts where the id is 0, as it is on Metal and
    /// OpenGL. A device that the table lacks gets Vulkan's minimums.
    pub fn for_device(adapter_name: &str, vendor_id: u32, api: Option<Api>) -> Self {
        let depth = if api == Some(Api::OpenGl) { DepthStorage::Remapped } else { DepthStorage::Reversed };
        let card = Self {
            estimates_lod: false,
            hardware_srgb: false,
            depth,
            output_error: DIRECT3D_OUTPUT_ERROR,
            quirks: Vec::new(),
            ..Self::any_renderer()
        };
        let software = Self { mip_bits: 8, is_card: false, ..card.clone() };
        match (Maker::of(adapter_name, vendor_id), api) {
            (Maker::Viewproof, _) => Self { name: "Viewproof reference", ..software },
            (Maker::Llvmpipe, _) => Self {
                name: "Mesa llvmpipe",
                lod_rule: LodRule::MESA,
                srgb_error: MESA_SRGB_ERROR,
                ..software
            },
            (Maker::SwiftShader, _) => {
                Self { name: "SwiftShader", subpixel_bits: 4, quirks: SWIFTSHADER_QUIRKS.into(), ..software }
            }
            // The WebGPU conformance tests found its weights between mip levels off by 0.094.
            (Maker::Amd, Some(Api::Metal) | None) => {
                Self { name: "AMD on Metal", mip_bits: 3, output_error: TRUNCATED_OUTPUT_ERROR, ..card }
            }
            (Maker::Conforming, _) => {
                Self { name: "conforming card", output_error: TRUNCATED_OUTPUT_ERROR, ..card }
            }
            (Maker::Amd, _) => Self { name: "AMD", output_error: TRUNCATED_OUTPUT_ERROR, ..card },
            (Maker::Nvidia, _) => Self { name: "Direct3D 11 class", quirks: NVIDIA_QUIRKS.into(), ..card },
            (Maker::OtherDirect3d11, _) | (_, Some(Api::Direct3d)) => {
                Self { name: "Direct3D 11 class", ..card }
            }
            (Maker::Unknown, _) => {
                Self { name: "Vulkan minimums", subpixel_bits: 4, ..card }.at_vulkan_minimums()
            }
        }
    }

    fn at_vulkan_minimums(self) -> Self {
        Self { subtexel_bits: 4, output_error: VULKAN_OUTPUT_ERROR, blend_roundings: 3.0, ..self }
    }

    /// How many levels a write of linear light to 8-bit sRGB may be from the exact value.
    #[cfg(feature = "scenes")]
    pub(crate) fn srgb_output_error(&self) -> f32 {
        self.output_error + if self.hardware_srgb { self.srgb_error } else { 0.0 }
    }

    /// How often one blend in `f16` rounds. NVIDIA's cuts the factor, the product and the sum.
    #[cfg(feature = "scenes")]
    pub(crate) fn half_blend_roundings(&self) -> f32 {
        if self.is_card { 3.0 } else { self.blend_roundings }
    }

    /// The share of a filter's weight that may fall on other texels than it should, if it mixes along so many axes.
    ///
    /// The whole weight is split in two along each axis in turn. The first split is exact, and each other is rounded.
    pub(crate) fn misplaced_weight(&self, axes: u32) -> f32 {
        let rounded_splits =
            if self.has(Quirk::RoundsEachWeight) { (1u32 << axes).saturating_sub(2) } else { 0 };
        rounded_splits as f32 * step(self.subtexel_bits) / 2.0
    }

    /// The share of its brightest sRGB texel that a filter may lose.
    pub(crate) fn srgb_loss(&self) -> f32 {
        if self.has(Quirk::TruncatesSrgbTexels) { TRUNCATED_SRGB_LOSS } else { 0.0 }
    }

    /// The same device, with shaders that are not Viewproof's: as [`Profile::any_renderer`] describes.
    pub fn with_foreign_shaders(self) -> Self {
        let Self { estimates_lod, hardware_srgb, depth, .. } = Self::any_renderer();
        Self { estimates_lod, hardware_srgb, depth, ..self }
    }

    /// With this many subpixel bits.
    pub fn with_subpixel_bits(self, subpixel_bits: u32) -> Self {
        Self { subpixel_bits, ..self }
    }

    /// With this many subtexel bits.
    pub fn with_subtexel_bits(self, subtexel_bits: u32) -> Self {
        Self { subtexel_bits, ..self }
    }

    /// With this many bits between two mip levels.
    pub fn with_mip_bits(self, mip_bits: u32) -> Self {
        Self { mip_bits, ..self }
    }

    /// With a conversion to 8 bits that may be this many levels from the exact value. Rounding to nearest is 0.5.
    pub fn with_output_error(self, levels: f32) -> Self {
        Self { output_error: levels, ..self }
    }

    /// With depth kept in another way.
    pub fn with_depth(self, depth: DepthStorage) -> Self {
        Self { depth, ..self }
    }

    /// With an allowance that only some versions of a driver need.
    #[doc(hidden)]
    pub fn with(mut self, quirk: Quirk) -> Self {
        self.quirks.push(quirk);
        self
    }

    /// What the probes have found, in words.
    #[doc(hidden)]
    pub fn probed(&self) -> [(&'static str, String); 5] {
        let either = |condition: bool, yes: &str, no: &str| if condition { yes } else { no }.to_string();
        let quads = match self.implicit_derivatives {
            DerivativeControl::Coarse => "one level, from the top row and the left column",
            DerivativeControl::Fine => "a level for each pixel",
            DerivativeControl::None => "a level from any row and column",
        };
        let [srgb, floats] =
            self.has_float_weights.map(|are_floats| either(are_floats, "floats", "fixed point"));
        [
            ("mip level", self.lod_rule.to_string()),
            ("quads", quads.into()),
            ("weights", format!("{srgb} for sRGB texels, and {floats} for float ones")),
            (
                "sRGB",
                either(
                    self.srgb_decoding.is_some(),
                    "decoded within half a level",
                    "not measured, or over half a level off",
                ),
            ),
            (
                "varyings",
                either(self.interpolates_unsnapped, "from the corners as given", "from snapped corners"),
            ),
        ]
    }

    pub(crate) fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    /// Without an allowance, to see whether the driver still needs it.
    #[doc(hidden)]
    pub fn without(mut self, quirk: Quirk) -> Self {
        self.quirks.retain(|held| *held != quirk);
        self
    }

    /// The name of its row in the table.
    pub fn name(&self) -> &str {
        self.name
    }

    /// The bits of a vertex's position within a pixel.
    pub fn subpixel_bits(&self) -> u32 {
        self.subpixel_bits
    }

    /// The bits of a bilinear filter's weights.
    pub fn subtexel_bits(&self) -> u32 {
        self.subtexel_bits
    }

    /// The bits of the weight between two mip levels.
    pub fn mip_bits(&self) -> u32 {
        self.mip_bits
    }

    /// How many levels a conversion to 8 bits may be from the exact value.
    pub fn output_error(&self) -> f32 {
        self.output_error
    }

    /// How depth is kept.
    pub fn depth(&self) -> DepthStorage {
        self.depth
    }

    /// The ways in which the driver breaks the rules.
    pub fn quirks(&self) -> &[Quirk] {
        &self.quirks
    }
}

/// One step of a number with this many fractional bits.
pub(crate) fn step(bits: u32) -> f32 {
    1.0 / (1u32 << bits.min(31)) as f32
}

/// The relative error of one `f32` rounding.
pub(crate) const ROUNDING: f32 = f32::EPSILON / 2.0;

/// The relative error of a write to `f16`. Vulkan lets it round either way, so this is a whole step.
pub(crate) const HALF_STEP: f32 = 1.0 / 1024.0;

/// Direct3D lets a conversion to 8 bits be this many levels from the exact value.
pub(crate) const DIRECT3D_OUTPUT_ERROR: f32 = 0.6;

/// AMD truncates a colour to `f16` before it rounds it to 8 bits. From 0.5 up a step of `f16` is 2⁻¹¹, or 0.1245 of a
/// level, and the rounding adds a half. The rest is for the shader's own last roundings.
const TRUNCATED_OUTPUT_ERROR: f32 = 0.63;

/// Vulkan allows either neighbouring level, so all but a whole one.
pub(crate) const VULKAN_OUTPUT_ERROR: f32 = 0.999;

/// Mesa approximates the curve, and gives 187 for 0.5, where 187.52 is exact. A probe draw holds it to this.
const MESA_SRGB_ERROR: f32 = 0.1;

/// Direct3D lets a decoded sRGB texel be this many levels from the stored one.
pub(crate) const SRGB_DECODE_LEVELS: f32 = 0.5;

/// NVIDIA drops a step of 1 where the brightest texel's 8 bits are from 128, and of 2 where they are from 240.
const TRUNCATED_SRGB_LOSS: f32 = 1.0 / 120.0;

/// How far off a filter's weight may be for a probe to take it for a float.
pub(crate) const FLOAT_WEIGHT_ERROR: f32 = 1.0 / 16384.0;

/// The resolve's three sums and its write may each round in `f16`.
pub(crate) const RESOLVE_ROUNDINGS: f32 = 4.0;

/// The least and the most levels that a colour in this range may be written as. Dropping the fraction gives the byte.
#[cfg(feature = "scenes")]
#[inline(always)]
pub(crate) fn levels_between<L: Lanes>(low: [L; 4], high: [L; 4], tolerance: L) -> [[L; 4]; 2] {
    let ends = [low, high];
    let [low, high] = each!(end in 2 => each!(c in 4 => if c < 3 { srgb::level(ends[end][c]) } else { ends[end][c].clamp(0.0, 1.0).scale(255.0) }));
    [
        each!(c in 4 => (tolerance - low[c]).floor().scale(-1.0).clamp(0.0, 255.0)),
        each!(c in 4 => (high[c] + tolerance).min(tolerance.constant(255.0))),
    ]
}
