//! What colour a surface is. `scene.wgsl` says the same for GPUs.

use viewproof_core::FogModel;

use super::BuiltIn;
use crate::number::{Number, Rgba, Signed, each};

/// What varies over a triangle, at one pixel.
pub(crate) struct SurfaceInputs<N: Signed> {
    /// In object space, if the draw needs it.
    pub position: Option<[N; 3]>,
    /// In object space, towards the side that is seen.
    pub normal: [N; 3],
    pub vertex_color: [N::NonNegative; 4],
    /// The two textures, filtered.
    pub base_color: Option<[N::NonNegative; 4]>,
    pub emissive: Option<[N::NonNegative; 4]>,
}

#[inline(always)]
pub(crate) fn world_normal<N: Signed>(draw: &BuiltIn<'_>, normal: [N; 3]) -> [N; 3] {
    let matrix = &draw.record.normal_from_object;
    each!(row in 3 => N::weighted_sum(normal, each!(axis in 3 => matrix[axis][row])))
}

#[inline(always)]
pub(crate) fn length_squared<N: Signed>([x, y, z]: [N; 3]) -> N::NonNegative {
    let [x, y, z] = [x.abs(), y.abs(), z.abs()];
    x.square().add_product(y, y).add_product(z, z)
}

#[inline(always)]
fn light<N: Signed>(draw: &BuiltIn<'_>, normal: [N; 3], in_view: Option<[N; 3]>) -> N::NonNegative {
    let record = &draw.record;
    let normal = world_normal(draw, normal);
    let towards = N::weighted_sum(normal, record.light_direction).positive_part();
    let length = length_squared(normal).max(towards.constant(1e-30)).sqrt();
    let mut cosine = (towards / length).min(towards.constant(1.0));
    if let Some([x, y, z]) = in_view.filter(|_| draw.is_shadowed()) {
        cosine = cosine
            * N::map_parts(
                [x, y, z, cosine.into()],
                #[inline(always)]
                |at| draw.pass.sunlit(at),
            )
            .positive_part();
    }
    cosine.constant(record.ambient).add_product(cosine, cosine.constant(record.diffuse))
}

/// e to the power of −x, within 0.00001, which a test holds.
///
/// It is 1 over Taylor's series for e^t at t = x/16, squared four times. From t = 2 the result is under 10⁻¹³.
#[inline(always)]
fn exp_of_negative<N: Number>(x: N) -> N {
    let one = x.constant(1.0);
    let t = x.scale(1.0 / 16.0).min(x.constant(2.0));
    let tail = one.add_product(t.scale(1.0 / 3.0), one.add_product(t.scale(0.25), one + t.scale(0.2)));
    (one / one.add_product(t, one.add_product(t.scale(0.5), tail))).square().square().square().square()
}

/// The share of a surface's own colour that comes through the fog.
#[inline(always)]
fn transmittance<N: Signed>(draw: &BuiltIn<'_>, in_view: [N; 3]) -> N::NonNegative {
    let [scale, offset, ..] = draw.pass.record.fog_ramp;
    let distance = length_squared(in_view).sqrt();
    let ramp = Into::<N>::into(distance).scale(scale).offset(offset);
    if draw.pass.fog == FogModel::Linear {
        ramp.positive_part().min(distance.constant(1.0)).complement()
    } else {
        exp_of_negative(ramp.abs().square())
    }
}

#[inline(always)]
fn in_view<N: Signed>(draw: &BuiltIn<'_>, position: Option<[N; 3]>) -> Option<[N; 3]> {
    let rows = &draw.record.view_from_object;
    let position = position?;
    Some(
        each!(row in 3 => N::weighted_sum(position, each!(axis in 3 => rows[row][axis])).offset(rows[row][3])),
    )
}

/// The surface's colour. Unless the draw blends, alpha is only for the mask, and the colour is not multiplied by it.
#[inline(always)]
pub(crate) fn surface<N: Signed>(draw: &BuiltIn<'_>, inputs: &SurfaceInputs<N>) -> Rgba<N::NonNegative> {
    let record = &draw.record;
    let one = inputs.vertex_color[0].constant(1.0);
    let mut rgb = each!(c in 3 => inputs.vertex_color[c].scale(record.color[c]));
    let opacity = inputs.vertex_color[3].scale(record.color[3]).min(one);
    let mut alpha = opacity;
    let in_view = in_view(draw, inputs.position);
    if let Some(texel) = &inputs.base_color {
        rgb = each!(c in 3 => rgb[c] * texel[c]);
        alpha = alpha * texel[3];
    }
    let emitted = each!(c in 3 => match &inputs.emissive {
        Some(texel) => texel[c].scale(record.emissive[c]),
        None => one.constant(record.emissive[c]),
    });
    rgb = if draw.plan.lit {
        let light = light(draw, inputs.normal, in_view);
        each!(c in 3 => emitted[c].add_product(rgb[c], light).min(one))
    } else {
        each!(c in 3 => (emitted[c] + rgb[c]).min(one))
    };
    if let Some(in_view) = in_view.filter(|_| draw.pass.fog != FogModel::None) {
        let clear = transmittance(draw, in_view);
        let fog = &draw.pass.record.fog_color;
        // A view's picture is premultiplied, so its fog must be too.
        let cover = inputs
            .base_color
            .filter(|_| draw.is_premultiplied && draw.plan.blended)
            .map_or(one, |texel| texel[3]);
        rgb = each!(c in 3 => (rgb[c] * clear).add_product(cover.scale(fog[c]), clear.complement()));
    }
    if draw.plan.blended {
        rgb = each!(c in 3 => rgb[c] * if draw.is_premultiplied { opacity } else { alpha });
    }
    [rgb[0], rgb[1], rgb[2], alpha]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exponential_is_within_its_stated_error() {
        for x in (0..100_000).map(|step| step as f32 * 0.0005) {
            assert!((exp_of_negative(x) - (-x).exp()).abs() < 1e-5, "at {x}");
        }
    }
}
