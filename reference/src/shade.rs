//! What colour a surface is, how colours blend, and how they are encoded. `scene.wgsl` says the same for GPUs.

use std::sync::LazyLock;

use viewproof_core::{FogModel, srgb};

use crate::interpolate::{Attribute, Planes, Row, Triangles, Weights, attributes};
use crate::number::{Lanes, Number, each};
use crate::scene::DrawState;
use crate::sunlight::Shadowed;
use crate::texels::Texels;

/// Linear light, premultiplied by alpha.
pub(crate) type Color<N> = [N; 4];

/// What varies over a triangle, at one pixel.
pub(crate) struct Inputs<N> {
    /// In object space, if the draw needs it.
    pub position: Option<[N; 3]>,
    /// In object space, towards the side that is seen.
    pub normal: [N; 3],
    pub vertex_color: [N; 4],
    pub paint: Option<[N; 4]>,
    pub glow: Option<[N; 4]>,
}

#[inline(always)]
pub(crate) fn world_normal<N: Number>(draw: &DrawState<'_>, normal: [N; 3]) -> [N; 3] {
    let matrix = &draw.record.normal_from_object;
    each!(row in 3 => normal[0].scale(matrix[0][row]) + normal[1].scale(matrix[1][row]) + normal[2].scale(matrix[2][row]))
}

#[inline(always)]
fn light<N: Shadowed>(draw: &DrawState<'_>, normal: [N; 3], seen: Option<[N; 3]>) -> N {
    let (record, [x, y, z]) = (&draw.record, world_normal(draw, normal));
    let towards = x.scale(record.light_direction[0])
        + y.scale(record.light_direction[1])
        + z.scale(record.light_direction[2]);
    let length = (x.square() + y.square() + z.square()).max(x.constant(1e-30)).sqrt();
    let mut facing = towards.max(x.constant(0.0)).ratio(length).min(x.constant(1.0));
    if let (Some(sunlight), Some([x, y, z])) = (&draw.sunlight, seen) {
        facing = facing.modulate(N::sunlit(sunlight, [x, y, z, facing]));
    }
    facing.scale(record.diffuse) + x.constant(record.ambient)
}

/// e to the power of −x, within 0.00001: a series at a sixteenth of x, squared four times.
#[inline(always)]
fn decay<N: Number>(x: N) -> N {
    let (one, t) = (x.constant(1.0), x.scale(1.0 / 16.0).min(x.constant(2.0)));
    let tail = one + t.scale(1.0 / 3.0).modulate(one + t.scale(0.25).modulate(one + t.scale(0.2)));
    one.ratio(one + t.modulate(one + t.scale(0.5).modulate(tail))).square().square().square().square()
}

/// The share of a surface's own colour that comes through the fog.
#[inline(always)]
fn clearness<N: Number>(draw: &DrawState<'_>, [x, y, z]: [N; 3]) -> N {
    let [scale, offset, ..] = draw.fog_ramp;
    let ramp = (x.square() + y.square() + z.square()).sqrt().scale(scale) + x.constant(offset);
    if draw.fog == FogModel::Linear { x.constant(1.0) - ramp.clamp(0.0, 1.0) } else { decay(ramp.square()) }
}

#[inline(always)]
fn in_view<N: Number>(draw: &DrawState<'_>, position: Option<[N; 3]>) -> Option<[N; 3]> {
    let (rows, [x, y, z]) = (&draw.record.view_from_object, position?);
    Some(
        each!(row in 3 => x.scale(rows[row][0]) + y.scale(rows[row][1]) + z.scale(rows[row][2]) + x.constant(rows[row][3])),
    )
}

/// The surface's colour. Unless the draw blends, alpha is only for the mask, and the colour is not multiplied by it.
#[inline(always)]
pub(crate) fn surface<N: Shadowed>(draw: &DrawState<'_>, inputs: &Inputs<N>) -> Color<N> {
    let (record, one) = (&draw.record, inputs.vertex_color[0].constant(1.0));
    let mut rgb = each!(c in 3 => inputs.vertex_color[c].scale(record.color[c]));
    let opacity = inputs.vertex_color[3].scale(record.color[3]).min(one);
    let (mut alpha, seen) = (opacity, in_view(draw, inputs.position));
    if let Some(paint) = &inputs.paint {
        rgb = each!(c in 3 => rgb[c].modulate(paint[c]));
        alpha = alpha.modulate(paint[3]);
    }
    if draw.plan.lit {
        let light = light(draw, inputs.normal, seen);
        rgb = each!(c in 3 => rgb[c].modulate(light));
    }
    rgb = each!(c in 3 => match &inputs.glow {
        Some(glow) => (rgb[c] + glow[c].scale(record.emissive[c])).min(one),
        None => (rgb[c] + one.constant(record.emissive[c])).min(one),
    });
    if let (Some(seen), true) = (seen, draw.fog != FogModel::None) {
        let (clear, fog) = (clearness(draw, seen), &draw.fog_color);
        let cover = inputs
            .paint
            .filter(|_| draw.premultiplied_paint && draw.plan.blended)
            .map_or(one, |paint| paint[3]);
        rgb = each!(c in 3 => rgb[c].modulate(clear) + cover.scale(fog[c]).modulate(one - clear));
    }
    if draw.plan.blended {
        rgb = each!(c in 3 => rgb[c].modulate(if draw.premultiplied_paint { opacity } else { alpha }));
    }
    [rgb[0], rgb[1], rgb[2], alpha]
}

#[inline(always)]
fn sampled<L: Lanes>(texels: Option<&Texels>, uv: &[Attribute<L>], at: &Weights<L>) -> Option<[L; 4]> {
    Some(texels?.sample(each!(axis in 2 => uv[axis].at(at)), &each!(axis in 2 => uv[axis].slopes(at))))
}

#[inline(always)]
fn interpolated<L: Lanes>(
    triangles: &impl Triangles<L>,
    row: impl Fn(usize) -> Row,
    at: Option<&Weights<L>>,
) -> [L; 4] {
    let Some(at) = at else { return triangles.load(row(0)) };
    let attributes = attributes(triangles, row, true);
    each!(c in 4 => attributes[c].at(at))
}

/// The colour of each lane's triangle at its pixel. Each attribute is loaded where it is used, so few are held at once.
#[inline(always)]
pub(crate) fn fragment<L: Lanes + Shadowed>(
    draw: &DrawState<'_>,
    triangles: &impl Triangles<L>,
    pixel: [L; 2],
) -> Color<L> {
    let zero = pixel[0].constant(0.0);
    let mut inputs =
        Inputs { position: None, normal: [zero; 3], vertex_color: [zero; 4], paint: None, glow: None };
    let (weights, facing) = if draw.is_flat() {
        (None, triangles.load(Row::Face)[1])
    } else {
        let planes = Planes::new(triangles, draw);
        (Some(planes.weights(pixel)), planes.facing)
    };
    let at = weights.as_ref();
    if let Some(at) = at.filter(|_| draw.needs_uvs) {
        let uvs = attributes(triangles, Row::Uvs, true);
        (inputs.paint, inputs.glow) = (sampled(draw.paint, &uvs[..2], at), sampled(draw.glow, &uvs[2..], at));
    }
    if draw.needs_position() {
        let [x, y, z, _] = interpolated(triangles, Row::Position, at);
        inputs.position = Some([x, y, z]);
    }
    if draw.needs_normal {
        let normal = interpolated(triangles, Row::Normal, at.filter(|_| draw.varies.normal));
        inputs.normal = each!(c in 3 => facing * normal[c]);
    }
    inputs.vertex_color = interpolated(triangles, Row::Color, at.filter(|_| draw.varies.color));
    if draw.varies.color {
        // With MSAA a pixel's centre may lie outside the triangle.
        inputs.vertex_color = each!(c in 4 => inputs.vertex_color[c].max(zero));
    }
    surface(draw, &inputs)
}

/// What an opaque draw leaves in the diffuse layer.
#[inline(always)]
pub(crate) fn opaque<N: Number>(draw: &DrawState<'_>, like: N, shade: impl FnOnce() -> Color<N>) -> Color<N> {
    if draw.plan.holdout {
        return [like.constant(0.0); 4];
    }
    let [r, g, b, _] = shade();
    [r, g, b, like.constant(1.0)]
}

/// Where a fragment with this alpha is not discarded.
#[inline(always)]
pub(crate) fn survives<L: Lanes>(draw: &DrawState<'_>, alpha: L) -> L::Mask {
    if draw.plan.blended {
        alpha.constant(0.0).below(alpha)
    } else {
        alpha.constant(draw.record.alpha_cutoff).at_most(alpha)
    }
}

#[inline(always)]
pub(crate) fn over<N: Number>(front: Color<N>, behind: Color<N>) -> Color<N> {
    let through = front[3].constant(1.0) - front[3];
    each!(c in 4 => front[c] + behind[c].modulate(through))
}

/// Lays the alpha and fluid layers over the diffuse one, far to near. In a tie the fluid is nearer.
#[inline(always)]
pub(crate) fn composite<L: Lanes>(diffuse: Color<L>, [alpha, fluid]: [(Color<L>, L); 2]) -> Color<L> {
    let fluid_is_nearer = alpha.1.at_most(fluid.1);
    let near = each!(c in 4 => L::select(fluid_is_nearer, fluid.0[c], alpha.0[c]));
    let far = each!(c in 4 => L::select(fluid_is_nearer, alpha.0[c], fluid.0[c]));
    over(near, over(far, diffuse))
}

/// The sRGB level of linear light, from 0 to 255, within 0.001.
///
/// A power function would differ by platform, so this is a rational function fitted over the square root.
#[inline(always)]
pub(crate) fn srgb_level<L: Lanes>(linear: L) -> L {
    let linear = linear.clamp(0.0, 1.0);
    let root = linear.sqrt();
    let above = ((root.scale(4576.8345).offset(4551.6777) * root).offset(299.54703) * root).offset(-12.47913);
    let below = ((root.scale(0.885_234_24).offset(20.5682) * root).offset(14.470535) * root).offset(1.0);
    L::select(linear.at_most(linear.constant(0.003_130_8)), linear.scale(12.92 * 255.0), above / below)
}

/// A stored pixel in linear light.
#[inline(always)]
pub(crate) fn decode([r, g, b, a]: [u8; 4]) -> Color<f32> {
    static LINEAR: LazyLock<[f32; 256]> = LazyLock::new(srgb::decoding_table);
    let linear = &*LINEAR;
    [linear[usize::from(r)], linear[usize::from(g)], linear[usize::from(b)], f32::from(a) / 255.0]
}

/// Each channel's level plus a half, so that dropping the fraction gives the byte.
#[inline(always)]
pub(crate) fn encode<L: Lanes>(color: Color<L>) -> [L; 4] {
    each!(c in 4 => if c < 3 { srgb_level(color[c]) } else { color[c].clamp(0.0, 1.0).scale(255.0) }.offset(0.5))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_srgb_fit_is_within_a_thousandth_of_a_level() {
        for linear in (0..=100_000).map(|step| (step as f32 / 1e5).powi(2)) {
            let error = f64::from(srgb_level(linear)) - 255.0 * srgb::from_linear(linear.into());
            assert!(error.abs() < 0.001, "{linear} is off by {error}");
        }
    }

    #[test]
    fn the_decay_is_within_its_stated_error() {
        for x in (0..100_000).map(|step| step as f32 * 0.0005) {
            assert!((decay(x) - (-x).exp()).abs() < 1e-5, "at {x}");
        }
    }

    #[test]
    fn the_logarithm_is_within_its_stated_error() {
        for value in (1..100_000).map(|step| step as f32 * 0.003) {
            assert!((f64::from(Lanes::log2(value)) - f64::from(value).log2()).abs() < 2e-4, "at {value}");
        }
    }
}
