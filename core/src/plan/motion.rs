//! Where each drawn thing was a frame ago, as the list that the velocity pass reads.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DAffine3, DMat4};

use super::scene_builder::DrawItem;
use crate::ids::InstanceId;
use crate::math::size::SizeExt;
use crate::model::Topology;
use crate::{Size, ViewMatrices};

/// What one eye drew in its last frame.
#[derive(Default)]
pub(crate) struct Motion(BTreeMap<(InstanceId, Arc<str>, usize), DrawItem>);

struct List {
    rows: Vec<[u32; 4]>,
    /// From this frame's pixels to positions relative to this frame's eye.
    unproject: DMat4,
    /// From those to the last frame's pixels.
    reproject: DMat4,
}

impl List {
    /// `moved` takes a point relative to the eye to where it was.
    fn push(&mut self, [instance, triangle]: [u32; 2], moved: DAffine3) {
        let moved = if moved.is_finite() { DMat4::from(moved) } else { DMat4::IDENTITY };
        let matrix = (self.reproject * moved * self.unproject).as_mat4();
        let rows = [0, 1, 3].map(|row| matrix.row(row).to_array().map(f32::to_bits));
        if !self.rows.ends_with(&rows) {
            self.rows.push([instance, triangle, 0, 0]);
            self.rows.extend(rows);
        }
    }
}

impl Motion {
    /// Returns the list for these items, and remembers them. One that was not drawn last time stands still.
    pub fn advance(
        &mut self,
        items: &[DrawItem],
        [before, now]: [&ViewMatrices; 2],
        size: Size,
    ) -> Vec<[u32; 4]> {
        let to_pixels = |camera: &ViewMatrices| size.pixels_from_clip() * camera.view_projection();
        let reproject = to_pixels(before) * DMat4::from_translation(now.eye - before.eye);
        let mut list = List { rows: Vec::new(), unproject: to_pixels(now).inverse(), reproject };
        list.push([0, 0], DAffine3::IDENTITY);
        let key = |item: &DrawItem| (item.identity, item.model.clone(), item.index);
        let place = |item: &DrawItem| DAffine3::from_translation(-now.eye) * item.world_from_object;
        for item in items {
            let (old, part) = (self.0.get(&key(item)).unwrap_or(item), item.part());
            let id = |triangle: usize| [item.instance, part.first_triangle + triangle as u32];
            if part.mesh.topology == Topology::Triangles && old.placed().deformed != item.placed().deformed {
                for triangle in 0..part.mesh.triangle_count() {
                    let [was, is] = [old, item].map(|item| place(item) * frame_of(item, triangle));
                    list.push(id(triangle), moved_back(was, is));
                }
            } else if old.world_from_object == item.world_from_object {
                list.push(id(0), DAffine3::IDENTITY);
            } else {
                list.push(id(0), moved_back(place(old), place(item)));
            }
        }
        self.0 = items.iter().map(|item| (key(item), item.clone())).collect();
        list.rows
    }
}

/// What has been flattened has no inverse, and stands still. Asking glam for one would fail its `glam-assert`.
fn moved_back(was: DAffine3, is: DAffine3) -> DAffine3 {
    if is.matrix3.determinant() == 0.0 { DAffine3::IDENTITY } else { was * is.inverse() }
}

/// Takes the unit triangle to this one, and the Z axis to its normal.
fn frame_of(item: &DrawItem, triangle: usize) -> DAffine3 {
    let [a, b, c] = item.corners(triangle);
    DAffine3::from_cols(b - a, c - a, (b - a).cross(c - a).normalize_or_zero(), a)
}
