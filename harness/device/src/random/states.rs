//! The fixed state of passes and pipelines.

use fastrand::Rng;
use wgpu::{
    BlendFactor, BlendOperation, CompareFunction, PrimitiveTopology, StencilOperation, TextureFormat,
};

use super::{between, one_in, pick};

/// What all the draws of a pass share.
pub(super) struct PassShape {
    pub color: TextureFormat,
    pub depth: Option<TextureFormat>,
    pub is_reversed: bool,
    pub samples: u32,
}

fn comparison(dice: &mut Rng) -> CompareFunction {
    use CompareFunction::*;
    pick(dice, &[Always, Always, Less, LessEqual, Equal, NotEqual, Greater, GreaterEqual])
}

impl PassShape {
    pub fn new(dice: &mut Rng, float_format: TextureFormat) -> Self {
        use TextureFormat::*;
        let colors = [
            Rgba8Unorm,
            Rgba8Unorm,
            Rgba8UnormSrgb,
            Bgra8UnormSrgb,
            Rgba16Float,
            Rgba16Float,
            Rgb10a2Unorm,
            Rg8Unorm,
            R16Float,
            float_format,
            Rgba8Uint,
        ];
        let color = pick(dice, &colors);
        let depth = pick(
            dice,
            &[
                Depth32Float,
                Depth32Float,
                Depth16Unorm,
                Depth24Plus,
                Depth24PlusStencil8,
                Depth24PlusStencil8,
            ],
        );
        let samples = if ![Rgba32Float, Rgba8Uint].contains(&color) && one_in(dice, 3) { 4 } else { 1 };
        Self { color, depth: (!one_in(dice, 3)).then_some(depth), is_reversed: dice.bool(), samples }
    }

    pub fn target(&self, dice: &mut Rng) -> wgpu::ColorTargetState {
        use {BlendFactor::*, BlendOperation::*};
        let mut component = || {
            let factors = [
                Zero,
                One,
                Src,
                OneMinusSrc,
                SrcAlpha,
                OneMinusSrcAlpha,
                Dst,
                OneMinusDst,
                DstAlpha,
                OneMinusDstAlpha,
                Constant,
                OneMinusConstant,
            ];
            match pick(dice, &[Add, Add, Add, Subtract, ReverseSubtract, Min, Max]) {
                operation @ (Min | Max) => {
                    wgpu::BlendComponent { operation, src_factor: One, dst_factor: One }
                }
                operation => wgpu::BlendComponent {
                    operation,
                    src_factor: pick(dice, &factors),
                    dst_factor: pick(dice, &factors),
                },
            }
        };
        let any = wgpu::BlendState { color: component(), alpha: component() };
        let blend = pick(
            dice,
            &[
                None,
                None,
                None,
                Some(any),
                Some(wgpu::BlendState::ALPHA_BLENDING),
                Some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING),
            ],
        );
        let write_mask =
            wgpu::ColorWrites::from_bits_truncate(if one_in(dice, 8) { dice.u32(..16) } else { 15 });
        let can_blend = ![TextureFormat::Rgba32Float, TextureFormat::Rgba8Uint].contains(&self.color);
        wgpu::ColorTargetState { format: self.color, blend: blend.filter(|_| can_blend), write_mask }
    }

    pub fn depth_stencil(
        &self,
        dice: &mut Rng,
        topology: PrimitiveTopology,
    ) -> Option<wgpu::DepthStencilState> {
        use StencilOperation::*;
        let format = self.depth?;
        let usual = if self.is_reversed { CompareFunction::GreaterEqual } else { CompareFunction::Less };
        let [front, back] = [(); 2].map(|()| {
            let [fail_op, depth_fail_op, pass_op] = [(); 3].map(|()| {
                pick(
                    dice,
                    &[
                        Keep,
                        Keep,
                        Zero,
                        Replace,
                        Invert,
                        IncrementClamp,
                        DecrementClamp,
                        IncrementWrap,
                        DecrementWrap,
                    ],
                )
            });
            wgpu::StencilFaceState { compare: comparison(dice), fail_op, depth_fail_op, pass_op }
        });
        let stencil = wgpu::StencilState {
            front,
            back,
            read_mask: pick(dice, &[0xff, 3]),
            write_mask: pick(dice, &[0xff, 6]),
        };
        let bias = wgpu::DepthBiasState {
            constant: dice.i32(-40..40),
            slope_scale: between(dice, -2.0, 2.0),
            clamp: 0.0,
        };
        Some(wgpu::DepthStencilState {
            format,
            depth_compare: Some(if one_in(dice, 4) { comparison(dice) } else { usual }),
            depth_write_enabled: Some(!one_in(dice, 4)),
            stencil: if format.has_stencil_aspect() { stencil } else { Default::default() },
            bias: if topology.is_triangles() && one_in(dice, 4) { bias } else { Default::default() },
        })
    }

    pub fn multisample(&self, dice: &mut Rng) -> wgpu::MultisampleState {
        let alpha_to_coverage_enabled = self.samples > 1 && self.color.components() == 4 && one_in(dice, 6);
        wgpu::MultisampleState { count: self.samples, mask: !0, alpha_to_coverage_enabled }
    }
}

pub(super) fn primitive(dice: &mut Rng) -> wgpu::PrimitiveState {
    use PrimitiveTopology::*;
    wgpu::PrimitiveState {
        topology: if one_in(dice, 4) {
            pick(dice, &[TriangleStrip, TriangleStrip, LineList, LineStrip, PointList])
        } else {
            TriangleList
        },
        front_face: pick(dice, &[wgpu::FrontFace::Ccw, wgpu::FrontFace::Cw]),
        cull_mode: pick(dice, &[None, None, None, None, Some(wgpu::Face::Back), Some(wgpu::Face::Front)]),
        ..Default::default()
    }
}

pub(super) fn operations<V>(dice: &mut Rng, clear: V, may_discard: bool) -> wgpu::Operations<V> {
    let store = if may_discard && dice.bool() { wgpu::StoreOp::Discard } else { wgpu::StoreOp::Store };
    wgpu::Operations {
        load: if one_in(dice, 8) { wgpu::LoadOp::Load } else { wgpu::LoadOp::Clear(clear) },
        store,
    }
}

pub(super) fn set_dynamic(dice: &mut Rng, pass: &mut wgpu::RenderPass<'_>, [width, height]: [u32; 2]) {
    let [r, g, b, a] = [(); 4].map(|()| dice.f64());
    pass.set_blend_constant(wgpu::Color { r, g, b, a });
    pass.set_stencil_reference(dice.u32(..4));
    let [x, y, right, bottom] = [(); 4].map(|()| dice.u32(..8));
    if one_in(dice, 6) {
        let [near, far] = pick(dice, &[[0.0, 1.0], [0.25, 0.75]]);
        pass.set_viewport(
            x as f32,
            y as f32,
            (width - x - right) as f32,
            (height - y - bottom) as f32,
            near,
            far,
        );
    } else if one_in(dice, 6) {
        pass.set_scissor_rect(x, y, width - x - right, height - y - bottom);
    }
}
