//! The figures of each family of devices, from which the error terms are worked out. Each says where it comes from.

use std::sync::Arc;

use naga::DerivativeControl;

use super::lod::LodRule;
use super::maker::{Api, Maker};
use super::probes::Measurements;
use super::quirks::{Driver, Quirk};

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

/// Whether a device filters with weights that are floats, for each kind of texel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct FloatWeights {
    pub for_srgb: bool,
    pub for_floats: bool,
}

/// The precision that a device and its shaders are held to.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Profile {
    name: &'static str,
    /// Vulkan's `subPixelPrecisionBits` is at least 4. Direct3D requires 8.
    pub(super) subpixel_bits: u32,
    /// Vulkan's `subTexelPrecisionBits` is at least 4. Direct3D requires 8.
    pub(super) subtexel_bits: u32,
    /// Vulkan's `mipmapPrecisionBits` is at least 4. A probe draw shows more on Mesa than it declares.
    pub(super) mip_bits: u32,
    /// Whether the device picks the mip level, which Vulkan lets it estimate. Our shaders compute it.
    pub(super) estimates_lod: bool,
    /// How it picks the level, if it does.
    pub(super) lod_rule: LodRule,
    /// How many levels its own sRGB encoder may add to `output_error`.
    pub(super) srgb_error: f32,
    /// The least and the most that its shaders see of each sRGB level, if a probe has measured that.
    pub(super) srgb_decoding: Option<Arc<[[f32; 2]; 256]>>,
    /// Whether it snaps corners only for coverage, and interpolates from where they were. Only a probe says so.
    pub(super) interpolates_unsnapped: bool,
    /// Only a probe finds any.
    pub(super) float_weights: FloatWeights,
    /// Which kind of derivative gives its mip levels, if a probe has found that.
    pub(crate) implicit_derivatives: DerivativeControl,
    /// Whether colours are blended in an 8-bit sRGB target. Ours are blended in `f16` and encoded by a shader.
    pub(super) hardware_srgb: bool,
    /// How many levels a conversion to 8 bits may be from the exact value.
    pub(super) output_error: f32,
    /// Whether a blend's two products may be rounded to the target's format in any format, as Vulkan allows.
    pub(super) rounds_blend_products: bool,
    /// Whether it has the freedoms that cards use, as any driver has that is not known to do without them. Direct3D 11.3,
    /// 7.18.16.2, holds a filter only to the precision of the texture's format, and Vulkan a blend to the target's.
    pub(super) is_card: bool,
    pub(crate) depth: DepthStorage,
    quirks: Vec<Quirk>,
    /// What probes have found of the figures above. They are checked by it, and not narrowed.
    pub(super) measurements: Measurements,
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
            float_weights: FloatWeights::default(),
            hardware_srgb: true,
            output_error: TRUNCATED_OUTPUT_ERROR,
            rounds_blend_products: false,
            is_card: true,
            depth: DepthStorage::Forward(24),
            quirks: Driver::of(Maker::Nvidia).quirks(),
            measurements: Measurements::default(),
        }
    }

    /// Any renderer on a device of which only the subpixel bits are known.
    ///
    /// Fewer than 8 rule out Direct3D's guarantees, so it gets Vulkan's minimums, and the quirks of the one
    /// such driver in common use.
    pub fn for_subpixel_bits(subpixel_bits: u32) -> Self {
        let any = Self { subpixel_bits, ..Self::any_renderer() };
        if subpixel_bits < 8 {
            Self { quirks: Driver::of(Maker::SwiftShader).quirks(), ..any }.at_vulkan_minimums()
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
        Self::for_driver(adapter_name, vendor_id, api, "")
    }

    /// The same, with the quirks of the version that wgpu's `driver_info` names.
    #[doc(hidden)]
    pub fn for_driver(adapter_name: &str, vendor_id: u32, api: Option<Api>, driver_info: &str) -> Self {
        let maker = Maker::of(adapter_name, vendor_id);
        let depth = if api == Some(Api::OpenGl) { DepthStorage::Remapped } else { DepthStorage::Reversed };
        let card = Self {
            estimates_lod: false,
            hardware_srgb: false,
            depth,
            output_error: DIRECT3D_OUTPUT_ERROR,
            quirks: Driver::new(maker, api, driver_info).quirks(),
            ..Self::any_renderer()
        };
        let software = Self { mip_bits: 8, is_card: false, ..card.clone() };
        match (maker, api) {
            (Maker::Viewproof, _) => Self { name: "Viewproof reference", ..software },
            (Maker::Llvmpipe, _) => Self {
                name: "Mesa llvmpipe",
                lod_rule: LodRule::MESA,
                srgb_error: MESA_SRGB_ERROR,
                ..software
            },
            (Maker::SwiftShader, _) => Self { name: "SwiftShader", subpixel_bits: 4, ..software },
            // The WebGPU conformance tests found its weights between mip levels off by 0.094.
            (Maker::Amd, Some(Api::Metal) | None) => {
                Self { name: "AMD on Metal", mip_bits: 3, output_error: TRUNCATED_OUTPUT_ERROR, ..card }
            }
            (Maker::Conforming, _) => {
                Self { name: "conforming card", output_error: TRUNCATED_OUTPUT_ERROR, ..card }
            }
            (Maker::Amd, _) => Self { name: "AMD", output_error: TRUNCATED_OUTPUT_ERROR, ..card },
            (Maker::Nvidia | Maker::OtherDirect3d11, _) | (_, Some(Api::Direct3d)) => {
                Self { name: "Direct3D 11 class", ..card }
            }
            (Maker::Unknown, _) => {
                Self { name: "Vulkan minimums", subpixel_bits: 4, ..card }.at_vulkan_minimums()
            }
        }
    }

    fn at_vulkan_minimums(self) -> Self {
        Self { subtexel_bits: 4, output_error: VULKAN_OUTPUT_ERROR, rounds_blend_products: true, ..self }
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

    /// What the probes have found, in words.
    #[doc(hidden)]
    pub fn probed(&self) -> [(&'static str, String); 5] {
        let either = |condition: bool, yes: &str, no: &str| if condition { yes } else { no }.to_string();
        let quads = match self.implicit_derivatives {
            DerivativeControl::Coarse => "one level, from the top row and the left column",
            DerivativeControl::Fine => "a level for each pixel",
            DerivativeControl::None => "a level from any row and column",
        };
        let srgb = either(self.float_weights.for_srgb, "floats", "fixed point");
        let floats = either(self.float_weights.for_floats, "floats", "fixed point");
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

    /// Whether its driver breaks the rules in this way.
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

/// Direct3D lets a conversion to 8 bits be this many levels from the exact value.
pub(super) const DIRECT3D_OUTPUT_ERROR: f32 = 0.6;

/// AMD truncates a colour to `f16` before it rounds it to 8 bits. From 0.5 up a step of `f16` is 2⁻¹¹, or 0.1245 of a
/// level, and the rounding adds a half. The rest is for the shader's own last roundings.
const TRUNCATED_OUTPUT_ERROR: f32 = 0.63;

/// Vulkan allows either neighbouring level, so all but a whole one.
pub(super) const VULKAN_OUTPUT_ERROR: f32 = 0.999;

/// Mesa approximates the curve, and gives 187 for 0.5, where 187.52 is exact. A probe draw holds it to this.
const MESA_SRGB_ERROR: f32 = 0.1;
