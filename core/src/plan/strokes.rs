//! Turns lines and points into triangles, because drivers disagree on which pixels a line covers.

use glam::{DMat4, DVec2, DVec4, Vec2, Vec3};

use crate::Size;
use crate::model::{Mesh, Vertex};

/// Lines are cut at this multiple of the viewport, which is at least half a pixel outside it.
const GUARD_BAND: f64 = 2.0;

/// A vertex, with its position in clip space.
type LineEnd = (Vertex, DVec4);

/// What [`expand`] gives.
pub(super) fn bytes_for(mesh: &Mesh) -> usize {
    3 * mesh.triangle_count() * size_of::<Vertex>()
}

/// Two triangles for each line or point, one pixel wide, with positions in view space.
pub(super) fn expand(
    mesh: &Mesh,
    vertices: &[Vertex],
    view_from_object: DMat4,
    projection: DMat4,
    size: Size,
) -> Vec<Vertex> {
    let clip_from_object = projection * view_from_object;
    let view_from_clip = projection.inverse();
    let half_pixel = DVec2::new(size.width().into(), size.height().into()).recip();
    let end = |index: u32| {
        let vertex = vertices[index as usize];
        (vertex, clip_from_object * Vec3::from(vertex.position).as_dvec3().extend(1.0))
    };
    let corner = |(vertex, clip): LineEnd, half_pixels: DVec2| {
        let view = view_from_clip * (clip + (half_pixels * half_pixel * clip.w).extend(0.0).extend(0.0));
        Vertex { position: (view.truncate() / view.w).as_vec3().to_array(), ..vertex }
    };
    let mut triangles = Vec::with_capacity(3 * mesh.triangle_count());
    for shape in mesh.indices().chunks_exact(mesh.topology.corners()) {
        let Some([from, to]) = clip(end(shape[0]), end(shape[shape.len() - 1])) else {
            // Triangles with no area keep the numbers of the later ones.
            triangles.extend([Vertex::at([0.0; 3]); 6]);
            continue;
        };
        // Widening along the minor axis gives one pixel in each column, or in each row.
        let run = (to.1 / to.1.w - from.1 / from.1.w).truncate().truncate() / half_pixel;
        let major = if shape.len() == 1 || run.x.abs() >= run.y.abs() { DVec2::X } else { DVec2::Y };
        // To the left of the run, so that the triangles face the eye.
        let across = if run.dot(major) < 0.0 { -major.perp() } else { major.perp() };
        let along = if shape.len() == 1 { DVec2::X } else { DVec2::ZERO };
        let quad =
            [(from, -across - along), (to, along - across), (to, across + along), (from, across - along)];
        let quad = quad.map(|(end, offset)| corner(end, offset));
        triangles.extend([0, 1, 2, 0, 2, 3].map(|index| quad[index]));
    }
    triangles
}

/// A width in pixels means nothing behind the eye, and a line that runs far off the screen is too thin to draw well.
fn clip(from: LineEnd, to: LineEnd) -> Option<[LineEnd; 2]> {
    let sides = [DVec4::X, DVec4::NEG_X, DVec4::Y, DVec4::NEG_Y].map(|inward| inward + GUARD_BAND * DVec4::W);
    [DVec4::W - DVec4::Z].into_iter().chain(sides).try_fold([from, to], clip_to_plane)
}

fn clip_to_plane([from, to]: [LineEnd; 2], plane: DVec4) -> Option<[LineEnd; 2]> {
    let [start, stop] = [from, to].map(|(_, clip)| plane.dot(clip));
    let crossing = || {
        let t = start / (start - stop);
        (between(&from.0, &to.0, t as f32), from.1.lerp(to.1, t))
    };
    match (start >= 0.0, stop >= 0.0) {
        (true, true) => Some([from, to]),
        (true, false) => Some([from, crossing()]),
        (false, true) => Some([crossing(), to]),
        (false, false) => None,
    }
}

fn between(from: &Vertex, to: &Vertex, t: f32) -> Vertex {
    Vertex {
        position: from.position,
        normal: Vec3::from(from.normal).lerp(to.normal.into(), t).into(),
        uv: Vec2::from(from.uv).lerp(to.uv.into(), t).into(),
        emissive_uv: Vec2::from(from.emissive_uv).lerp(to.emissive_uv.into(), t).into(),
        // `Vec4` has SIMD paths, which a build's flags may fuse.
        color: [0, 1, 2, 3].map(|channel| from.color[channel] * (1.0 - t) + to.color[channel] * t),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Projection;
    use crate::model::Topology;

    /// Each corner in pixels from the middle of a view of 40×20, with its red.
    fn on_screen(topology: Topology, ends: &[[f32; 3]]) -> Vec<[f64; 3]> {
        let colors = [[0.0; 4], [1.0; 4]][..ends.len()].to_vec();
        let mesh = Mesh::builder(ends).topology(topology).colors(colors).build().unwrap();
        let lens = Projection::perspective(90.0, 1.0, 50.0).unwrap().matrix(2.0);
        let size = Size::new(40, 20).unwrap();
        let corners =
            expand(&mesh, mesh.vertices(), DMat4::from_translation([0.0, 0.0, -1.0].into()), lens, size);
        let place = |vertex: &Vertex| {
            let at = lens.project_point3(Vec3::from(vertex.position).as_dvec3());
            [20.0 * at.x, 10.0 * at.y, vertex.color[0].into()].map(|number| (number * 100.0).round() / 100.0)
        };
        [0, 1, 2, 5].iter().map(|&index| place(&corners[index])).collect()
    }

    #[test]
    fn a_point_is_one_pixel_at_any_depth() {
        let square = [[4.5, -3.0, 0.0], [5.5, -3.0, 0.0], [5.5, -2.0, 0.0], [4.5, -2.0, 0.0]];
        assert_eq!(on_screen(Topology::Points, &[[2.0, -1.0, -3.0]]), square);
    }

    #[test]
    fn a_line_is_one_pixel_across_its_longer_axis_on_the_screen() {
        let steep = [[5.5, 0.0, 0.0], [7.5, 3.0, 1.0], [6.5, 3.0, 1.0], [4.5, 0.0, 0.0]];
        assert_eq!(on_screen(Topology::Lines, &[[1.0, 0.0, -1.0], [7.0, 3.0, -9.0]]), steep);
        let leftwards = [[7.0, 2.5, 0.0], [4.0, 0.5, 1.0], [4.0, -0.5, 1.0], [7.0, 1.5, 0.0]];
        assert_eq!(on_screen(Topology::Lines, &[[7.0, 2.0, -9.0], [0.8, 0.0, -1.0]]), leftwards);
    }

    #[test]
    fn a_line_is_cut_at_the_near_plane_and_at_the_guard_band() {
        assert_eq!(on_screen(Topology::Lines, &[[1.0, 0.0, 1.0], [1.0, 0.0, -3.0]])[0], [10.0, 0.5, 0.25]);
        assert_eq!(on_screen(Topology::Lines, &[[0.0, 0.0, -1.0], [16.0, 0.0, -1.0]])[1], [40.0, -0.5, 0.5]);
    }
}
