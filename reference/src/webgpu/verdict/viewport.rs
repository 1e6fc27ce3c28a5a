//! A draw's viewport and scissor: the pixels that they let through, and the draw as a device's clipper sees it.

use std::borrow::Cow;

use viewproof_base::Size;

use super::render::Case;
use crate::number::Lanes;
use crate::precision::{Profile, Quirk};
use crate::raster::{Culling, VertexSource, Volume};
use crate::webgpu::command::PassCommand;
use crate::webgpu::render::draw::ShadedDraw;
use crate::webgpu::render::expansion::Shape;

/// The first and last column, and the first and last row.
#[derive(Clone, Copy)]
pub(super) struct PixelSpan(pub [[i32; 2]; 2]);

impl PixelSpan {
    pub fn holds(self, pixel: [i32; 2]) -> bool {
        self.0.into_iter().zip(pixel).all(|([first, last], at)| first <= at && at <= last)
    }

    /// The pixels that the two share, if there are any.
    pub fn within(self, other: Self) -> Option<Self> {
        let shared =
            [0, 1].map(|axis| [self.0[axis][0].max(other.0[axis][0]), self.0[axis][1].min(other.0[axis][1])]);
        shared.iter().all(|[first, last]| first <= last).then_some(Self(shared))
    }
}

/// A pass's commands, with the viewports that the device is really given.
pub(super) fn with_viewports_of<'a>(
    profile: &Profile,
    commands: &'a [PassCommand],
) -> Cow<'a, [PassCommand]> {
    if !profile.has(Quirk::TruncatesViewports) {
        return commands.into();
    }
    let mut commands = commands.to_vec();
    for command in &mut commands {
        if let PassCommand::SetViewport(rectangle, _) = command {
            *rectangle = rectangle.map(f32::trunc);
        }
    }
    commands.into()
}

/// The left, top, width and height of a draw's viewport.
pub(super) fn viewport_of(case: &Case<'_>, draw: &ShadedDraw) -> [f32; 4] {
    let size = case.framebuffer.size;
    let whole = [0.0, 0.0, size.width() as f32, size.height() as f32];
    draw.dynamic.viewport.map_or(whole, |(rectangle, _)| rectangle)
}

/// Where a draw's viewport and scissor let it write.
pub(super) struct DrawArea {
    /// On some device.
    pub possible: PixelSpan,
    /// On every device.
    pub sure: PixelSpan,
}

impl DrawArea {
    pub fn new(case: &Case<'_>, draw: &ShadedDraw) -> Self {
        let size = [case.framebuffer.size.width(), case.framebuffer.size.height()];
        let whole = [0, 0, size[0], size[1]];
        // Both are a left, a top, a width and a height.
        let viewport = viewport_of(case, draw);
        let scissor = draw.dynamic.scissor.unwrap_or(whole).map(|side| side as i32);

        let has_triangles = draw.shape == Shape::Triangle;
        // A point or a line whose centre is in the viewport may reach past it.
        let spill = i32::from(!has_triangles);
        let cuts_through_centers = case.profile.has(Quirk::ScissorsThroughCenters)
            || case.profile.has(Quirk::ScissorsLinesThroughCenters) && !has_triangles;
        let shift = i32::from(cuts_through_centers && case.framebuffer.samples > 1);

        let possible = [0, 1].map(|axis| {
            let first = viewport[axis].floor() as i32 - spill;
            let end = (viewport[axis] + viewport[2 + axis]).ceil() as i32 + spill;
            [first.max(scissor[axis]) - shift, end.min(scissor[axis] + scissor[2 + axis]) - 1 + shift]
        });
        let sure = [0, 1].map(|axis| {
            let first = (viewport[axis].ceil() as i32).max(scissor[axis]);
            let end =
                ((viewport[axis] + viewport[2 + axis]).floor() as i32).min(scissor[axis] + scissor[2 + axis]);
            // Nothing is cut at the edges of the target itself.
            [first + shift * i32::from(first > 0), end - 1 - shift * i32::from(end < size[axis] as i32)]
        });
        Self { possible: PixelSpan(possible), sure: PixelSpan(sure) }
    }
}

/// A draw with the shader's own positions. The reference places the viewport in the target first, and then cuts to the
/// target, but a device cuts to the viewport.
pub(super) struct Unplaced<'a>(pub &'a ShadedDraw);

impl Unplaced<'_> {
    /// The viewport's own, to the nearest pixel. It projects to the target's pixels.
    pub fn volume(&self, target: Volume) -> Volume {
        let Some(([left, top, width, height], _)) = self.0.dynamic.viewport else { return target };
        Size::new(width.round() as u32, height.round() as u32).map_or(target, |size| Volume {
            size,
            sample: [-left.round(), -top.round()],
            ..target
        })
    }
}

impl VertexSource for Unplaced<'_> {
    type Vertex = [f32];

    fn vertices(&self) -> &[f32] {
        self.0.vertices()
    }

    fn stride(&self) -> usize {
        self.0.stride()
    }

    fn first_of<'a>(&self, floats: &'a [f32]) -> &'a [f32] {
        self.0.first_of(floats)
    }

    fn indices(&self, triangle: u32) -> [u32; 3] {
        self.0.indices(triangle)
    }

    fn clip_position<L: Lanes>(&self, start: [L; 4]) -> [L; 4] {
        let [.., z, w] = self.0.clip_position(start);
        [start[0], start[1], z, w]
    }

    fn position_inputs<'a>(&self, vertex: &'a [f32]) -> &'a [f32] {
        self.0.position_inputs(vertex)
    }

    fn faces(&self) -> Culling {
        self.0.faces()
    }
}
