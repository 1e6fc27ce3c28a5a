//! A canvas's lights, with their shadows, and its distance field.

use super::{EffectProgram, Pixel, bounded};
use crate::number::{Branching, constants, dot, each, length};
use crate::scene::output::over;

/// The distance field's value where there is no occluder.
const FARTHEST: f32 = 16384.0;

impl EffectProgram<'_> {
    #[inline(always)]
    pub(super) fn light<N: Branching>(&self, pixel: Pixel<N>) -> [N; 4] {
        let ambient @ [.., count] = self.record.values[0];
        let color = self.load::<N>(0, pixel);
        let (lights, edges) = self.rows.split_at(2 * count as usize);
        let here = self.center::<N>(pixel, 1);
        let zero = color[0].constant(0.0);
        let one = color[0].constant(1.0);
        let mut total = constants(zero, ambient);
        let is_seen = zero.less_than(color[3]).may_hold();
        for [source, shine] in lights.as_chunks().0.iter().filter(|_| is_seen) {
            let [x, y, radius, _] = numbers(zero, source);
            let shine @ [.., shadows] = numbers(zero, shine);
            let mut towards = [x, y];
            let mut strength = one;
            if zero.less_than(radius).may_hold() {
                towards = minus(towards, here);
                let falloff = (one - length(towards) / radius).max(zero);
                strength = falloff * falloff;
            }
            if (zero.less_than(shadows) & zero.less_than(strength)).may_hold() {
                strength = strength * (one - blockage(here, towards, edges));
            }
            total = each!(c in 4 => total[c] + strength * shine[c]);
        }
        over(bounded(each!(c in 3 => color[c] * total[c]), color[3]), self.load(1, pixel))
    }

    #[inline(always)]
    pub(super) fn distance<N: Branching>(&self, pixel: Pixel<N>) -> N {
        let here = self.center::<N>(pixel, 1);
        let zero = here[0].constant(0.0);
        let mut nearest = zero.constant(FARTHEST);
        let mut winding = zero;
        for edge in self.rows {
            let [a, b] = ends_of(zero, edge);
            let along = minus(b, a);
            let from_a = minus(here, a);
            let share = (dot(from_a, along) / dot(along, along).max(zero.constant(1e-12))).clamp(0.0, 1.0);
            nearest = nearest.min(length(minus(from_a, each!(axis in 2 => along[axis] * share))));
            // An edge to the right counts 1 if it runs down past the pixel, and −1 if it runs up.
            let above_a = here[1].less_than(a[1]);
            let above_b = here[1].less_than(b[1]);
            let side = cross(along, from_a);
            let passes = above_a ^ above_b;
            winding = winding + (passes & above_b & zero.less_than(side)).value(zero)
                - (passes & above_a & side.less_than(zero)).value(zero);
        }
        zero.constant(0.5).less_than(winding).select(zero - nearest, nearest)
    }
}

/// 1 if an edge crosses the way from `here` along `towards`, and else 0. Two edges judge the corner that they share alike.
#[inline(always)]
fn blockage<N: Branching>(here: [N; 2], towards: [N; 2], edges: &[[u32; 4]]) -> N {
    let zero = here[0].constant(0.0);
    let mut blocked = zero.less_than(zero);
    for edge in edges {
        let [a, b] = each!(end in 2 => minus(ends_of(zero, edge)[end], here));
        let straddles = cross(towards, a).less_than(zero) ^ cross(towards, b).less_than(zero);
        if straddles.may_hold() {
            let along = minus(b, a);
            let is_reached =
                cross(along, a).less_than(zero) ^ cross(along, minus(a, towards)).less_than(zero);
            blocked = blocked | straddles & is_reached;
        }
    }
    blocked.value(zero)
}

#[inline(always)]
fn cross<N: Branching>(a: [N; 2], b: [N; 2]) -> N {
    a[0] * b[1] - a[1] * b[0]
}

#[inline(always)]
fn minus<N: Branching>(a: [N; 2], b: [N; 2]) -> [N; 2] {
    each!(axis in 2 => a[axis] - b[axis])
}

#[inline(always)]
fn numbers<N: Branching>(like: N, row: &[u32; 4]) -> [N; 4] {
    constants(like, bytemuck::cast(*row))
}

#[inline(always)]
fn ends_of<N: Branching>(like: N, edge: &[u32; 4]) -> [[N; 2]; 2] {
    let [ax, ay, bx, by] = numbers(like, edge);
    [[ax, ay], [bx, by]]
}
