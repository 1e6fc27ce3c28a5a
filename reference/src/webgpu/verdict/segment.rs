//! A line as its two vertices give it: where it must be drawn, and what it may interpolate there.
//!
//! The rasterizer draws a line as two triangles. Those are slivers beside the freedom that a device has for a line, so
//! their planes bound nothing. But every rule takes a fragment's values from a point of the segment that lies near it.

use super::draws::DrawBounds;
use super::interpreter::{Bound, Range};
use super::render::Case;
use super::viewport::viewport_of;
use crate::precision::Quirk;
use crate::precision::errors::{
    DrawError, LINE_END_FREEDOM, LINE_INTERPOLATION_ERROR, LINE_INTERPOLATION_FREEDOM,
};
use crate::raster::Dilation;
use crate::webgpu::render::draw::ShadedDraw;

/// In pixels. Snapping the ends of a shorter line may give it any slope.
const MIN_LENGTH: f64 = 2.0;
/// A w that is under this share of its line's greatest has lost most of its digits to clipping.
const AT_THE_EYE: f64 = 1e-4;
/// In pixels. Places that are nearer to each other than this differ only by rounding.
pub(super) const SAME_PLACE: f32 = 1.0 / 1024.0;
/// In pixels, the side of the least block into which a driver that crops lines bins them.
const CROPPED_BLOCK: f64 = 4.0;

/// A vertex in homogeneous pixel coordinates: `major / w` and `minor / w` are whole numbers at pixels' centres.
#[derive(Clone, Copy)]
struct End {
    major: f64,
    minor: f64,
    z: f64,
    w: f64,
}

/// A line of which at least [`MIN_LENGTH`] is left after clipping.
///
/// A *column* is a place along its major axis. A *weight* is that of its second vertex, in clip space.
pub(super) struct Segment {
    ends: [End; 2],
    /// The axis along which it moves more.
    pub major_axis: usize,
    pub is_along_an_axis: bool,
    /// The first and last column of the part that no device clips.
    unclipped: [f64; 2],
    /// The first place on the minor axis that the device does not crop.
    pub first_uncropped: f32,
    is_clipped: bool,
    z_error: f64,
    w_error: f64,
    dilation: Dilation,
}

/// Where a line crosses one column.
pub(super) struct Crossing {
    /// On the minor axis.
    pub at: f32,
    /// How far from the reference's pixels a device's may lie.
    pub freedom: f32,
}

fn mix([from, to]: [f64; 2], weight: f64) -> f64 {
    from + (to - from) * weight
}

/// Narrows `weights` to where a linear function with these values at the two ends is not negative.
fn clip(weights: &mut [f64; 2], [from, to]: [f64; 2]) {
    let root = from / (from - to);
    match (from < 0.0, to < 0.0) {
        (true, true) => *weights = [1.0, 0.0],
        (true, false) => weights[0] = weights[0].max(root),
        (false, true) => weights[1] = weights[1].min(root),
        (false, false) => {}
    }
}

/// `ws` are those of the line's two vertices, and `weights` has the part between the depth planes.
fn is_broken_by_a_quirk(case: &Case<'_>, ws: [f64; 2], weights: [f64; 2]) -> bool {
    let is_at_the_eye = |&weight: &f64| mix(ws, weight) < AT_THE_EYE * ws[0].abs().max(ws[1].abs());
    case.profile.has(Quirk::BreaksLinesBehindTheEye) && ws[0].min(ws[1]) <= 0.0
        || case.profile.has(Quirk::BreaksLinesAtTheEye) && weights.iter().any(is_at_the_eye)
}

impl Segment {
    /// Returns `None` if too little of the line is sure to be left.
    pub fn new(
        case: &Case<'_>,
        draw: &ShadedDraw,
        bounds: &DrawBounds,
        vertices: [u32; 2],
        error: &DrawError,
    ) -> Option<Self> {
        let ranges = vertices.map(|vertex| bounds.position(vertex));
        let positions = ranges.map(|position| position.map(|axis| f64::from(axis.middle())));
        let error_of = |axis: usize| {
            let radius = ranges[0][axis].radius().max(ranges[1][axis].radius());
            let magnitude = ranges[0][axis].magnitude() + ranges[1][axis].magnitude();
            f64::from(radius + LINE_INTERPOLATION_ERROR * magnitude)
        };
        let z_error =
            error_of(2) + f64::from(error.depth_step) * positions[0][3].abs().max(positions[1][3].abs());
        let w_error = error_of(3);

        let mut weights = [0.0, 1.0];
        let is_within_depth = vertices.iter().all(|&vertex| bounds.is_within_depth(vertex));
        if !draw.pipeline.primitive.unclipped_depth && !is_within_depth {
            clip(&mut weights, positions.map(|[_, _, z, _]| z - z_error - w_error));
            clip(&mut weights, positions.map(|[_, _, z, w]| w - z - z_error - w_error));
        }
        let end_ws = positions.map(|position| position[3]);
        if is_broken_by_a_quirk(case, end_ws, weights) {
            return None;
        }
        for axis in 0..2 {
            clip(&mut weights, positions.map(|position| position[3] + position[axis]));
            clip(&mut weights, positions.map(|position| position[3] - position[axis]));
        }
        let ws = weights.map(|weight| mix(end_ws, weight));
        if weights[0] >= weights[1] || ws[0].min(ws[1]) <= w_error {
            return None;
        }

        let viewport = viewport_of(case, draw);
        let pixels = positions.map(|position| homogeneous_pixel(viewport, position));
        let columns =
            [0, 1].map(|axis| [0, 1].map(|end| mix(pixels.map(|pixel| pixel[axis]), weights[end]) / ws[end]));
        let lengths = columns.map(|[from, to]| (to - from).abs());
        let major_axis = usize::from(lengths[1] > lengths[0]);
        let [from, to] = columns[major_axis];
        let [first_minor, second_minor] = columns[1 - major_axis];
        // The line is a rectangle, whose first corner lies this far from the target's edge.
        let corner = first_minor.min(second_minor) + 0.5
            - 0.5 * lengths[major_axis] / libm::hypot(lengths[0], lengths[1]);
        let first_whole = (corner - f64::from(SAME_PLACE)).ceil();
        let is_cropped = case.profile.has(Quirk::CropsMultisampledLines)
            && case.framebuffer.samples > 1
            && first_whole % CROPPED_BLOCK == 0.0;
        let end = |end: usize| End {
            major: pixels[end][major_axis],
            minor: pixels[end][1 - major_axis],
            z: positions[end][2],
            w: positions[end][3],
        };
        (lengths[major_axis] >= MIN_LENGTH).then(|| Self {
            ends: [end(0), end(1)],
            major_axis,
            unclipped: [from.min(to), from.max(to)],
            first_uncropped: if is_cropped { first_whole as f32 } else { f32::MIN },
            is_along_an_axis: lengths[1 - major_axis] < f64::from(SAME_PLACE),
            is_clipped: weights != [0.0, 1.0],
            z_error,
            w_error,
            dilation: error.dilation(),
        })
    }

    fn w_at(&self, weight: f64) -> f64 {
        mix(self.ends.map(|end| end.w), weight)
    }

    /// Returns `None` at or past the line's vanishing point.
    fn weight_at(&self, column: f64) -> Option<f64> {
        let [from, to] = self.ends.map(|end| end.major - column * end.w);
        let weight = from / (from - to);
        (weight.is_finite() && self.w_at(weight) > 2.0 * self.w_error).then_some(weight)
    }

    fn freedom_at(&self, weight: f64) -> f64 {
        f64::from(self.dilation.fixed) + f64::from(self.dilation.per_inv_w) / self.w_at(weight)
    }

    /// Returns `None` unless every device draws the line in this column.
    pub fn crossing(&self, column: f32) -> Option<Crossing> {
        let column = f64::from(column);
        let weight = self.weight_at(column)?;
        let freedom = self.freedom_at(weight);
        let to_an_end = (column - self.unclipped[0]).min(self.unclipped[1] - column);
        let at = mix(self.ends.map(|end| end.minor), weight) / self.w_at(weight);
        (to_an_end > freedom + f64::from(LINE_END_FREEDOM))
            .then_some(Crossing { at: at as f32, freedom: freedom as f32 })
    }

    /// The weights between which a device takes the values for a pixel whose centre lies up to `outside` the line.
    fn weights_near(&self, center: [f32; 2], outside: f32) -> Option<[f64; 2]> {
        let column = f64::from(center[self.major_axis]);
        let reach =
            self.freedom_at(self.weight_at(column)?) + f64::from(LINE_INTERPOLATION_FREEDOM + outside);
        Some([self.weight_at(column - reach)?, self.weight_at(column + reach)?])
    }

    /// The rasterizer's depth at any sample of a pixel.
    pub fn depth(&self, center: [f32; 2], outside: f32) -> Option<Range> {
        let [from, to] = self.weights_near(center, outside)?.map(|weight| {
            let w = self.w_at(weight);
            let depth = mix(self.ends.map(|end| end.z), weight) / w;
            let error =
                extrapolation(weight) * (self.z_error + depth.abs() * self.w_error) / (w - self.w_error);
            Range::exact(depth as f32).widened(error as f32)
        });
        Some(from.hull(to))
    }

    /// A varying that has these bounds at the two vertices.
    pub fn varying(
        &self,
        values: [Bound; 2],
        is_linear: bool,
        center: [f32; 2],
        outside: f32,
    ) -> Option<Range> {
        // At a vertex that clipping has made, Mesa 22 gives a linear varying values that lie beyond both ends'.
        if is_linear && self.is_clipped {
            return None;
        }
        let values = [values[0].finite()?, values[1].finite()?];
        let radius = values[0].radius().max(values[1].radius());
        let magnitude = f64::from(values[0].magnitude() + values[1].magnitude());
        let [from, to] = self.weights_near(center, outside)?.map(|weight| {
            let w = self.w_at(weight);
            let share =
                f64::from(LINE_INTERPOLATION_ERROR) + 2.0 * self.w_error / w.min(self.least_visible_w());
            let weight = if is_linear { weight * self.ends[1].w / w } else { weight };
            let value = mix(values.map(|value| value.middle().into()), weight);
            let error = extrapolation(weight) * (f64::from(radius) + share * magnitude);
            Range::exact(value as f32).widened(error as f32)
        });
        Some(from.hull(to))
    }

    /// A device interpolates 1/w, and so rounds at the size of the greatest that is left after clipping.
    fn least_visible_w(&self) -> f64 {
        let [from, to] =
            self.unclipped.map(|column| self.weight_at(column).map_or(0.0, |weight| self.w_at(weight)));
        from.min(to)
    }
}

/// How many times the errors at the two ends count at this weight. Between the ends it is 1.
fn extrapolation(weight: f64) -> f64 {
    weight.abs() + (1.0 - weight).abs()
}

/// The pixel coordinates of a position in clip space, times its w.
pub(super) fn homogeneous_pixel(viewport: [f32; 4], [x, y, _, w]: [f64; 4]) -> [f64; 2] {
    let [left, top, width, height] = viewport.map(f64::from);
    [(left - 0.5) * w + (w + x) * width / 2.0, (top - 0.5) * w + (w - y) * height / 2.0]
}
