//! Paths and text, rasterized into canvas items.
//!
//! ```
//! use viewproof_core::canvas::Canvas;
//! use viewproof_core::glam::DAffine2;
//! use viewproof_scene::vector::{Font, Shape};
//!
//! let mut hud = Canvas::new("hud", 0);
//! let place = DAffine2::from_translation([8.0, 8.0].into());
//! hud.items.extend(Shape::path("M 0 0 H 40 V 20 Z")?.fill(place, [1.0, 0.0, 0.0, 1.0])?);
//! hud.items.extend(Shape::text("Lap 2", &Font::default(), 16.0, 0.0).fill(place, [1.0; 4])?);
//! assert_eq!(hud.items.len(), 2);
//! # Ok::<(), viewproof_core::Fault>(())
//! ```

use std::borrow::Cow;

use glam::{DAffine2, DVec2};
use svgtypes::SimplePathSegment;
use tiny_skia::{FillRule, LineCap, LineJoin, Mask, PathBuilder, Stroke, Transform};
use viewproof_core::Fault;
use viewproof_core::canvas::Item;
use viewproof_core::model::{Filter, Paint, Sampler, Texture, Wrap};
use viewproof_core::private::memory::{self, Activity};

use crate::face::Face;

/// The longest side of a rasterized shape, in pixels.
pub(crate) const MAX_SIDE: f32 = 4096.0;

/// A TrueType or OpenType font. The default is Hack, which is monospaced.
#[derive(Clone, Debug)]
pub struct Font(Cow<'static, [u8]>);

impl Default for Font {
    fn default() -> Self {
        Self(epaint_default_fonts::HACK_REGULAR.into())
    }
}

impl Font {
    /// From a font file's bytes.
    pub fn new(bytes: Vec<u8>) -> Result<Self, Fault> {
        Face::parse(&bytes)
            .map_err(|cause| Fault::new(format_args!("it is no TrueType or OpenType font: {cause}")))?;
        Ok(Self(bytes.into()))
    }

    /// The letters of a text that it has no glyph for, in order. Each is drawn as the font's box, or not at all.
    pub fn lacking(&self, text: &str) -> Vec<char> {
        let Some(face) = self.face() else { return Vec::new() };
        face.spell(text).into_iter().flatten().filter(|letter| !face.draws(*letter)).collect()
    }

    /// At most how far a text of this size reaches from its origin in either axis, found with no outline.
    pub(crate) fn reach(&self, text: &str, size: f32) -> f32 {
        let Some(face) = self.face() else { return 0.0 };
        let lines = face.spell(text);
        let widths = lines.iter().map(|line| line.iter().map(|letter| face.advance(*letter)).sum::<f32>());
        let height = (lines.len() as f32) * face.line_height().abs() + face.metrics.ascent.abs();
        let bounds = face.metrics.bounds.unwrap_or_default();
        let glyph = [bounds.x_min, bounds.x_max, bounds.y_min, bounds.y_max].map(f32::abs);
        let units = widths.fold(height, f32::max) + glyph.into_iter().fold(0.0, f32::max);
        // Each line's place is rounded.
        units * size / f32::from(face.metrics.units_per_em) + lines.len() as f32
    }

    pub(crate) fn face(&self) -> Option<Face<'_>> {
        Face::parse(&self.0).ok()
    }
}

/// An outline in pixels, with +y down. It may be empty.
#[derive(Clone, Debug)]
pub struct Shape(Option<tiny_skia::Path>);

impl Shape {
    /// From SVG's path data, such as `M 0 0 L 10 5 Z`.
    pub fn path(data: &str) -> Result<Self, Fault> {
        let mut path = PathBuilder::new();
        for segment in svgtypes::SimplifyingPathParser::from(data) {
            match segment.map_err(|cause| Fault::new(format_args!("it is not SVG path data: {cause}")))? {
                SimplePathSegment::MoveTo { x, y } => path.move_to(x as f32, y as f32),
                SimplePathSegment::LineTo { x, y } => path.line_to(x as f32, y as f32),
                SimplePathSegment::Quadratic { x1, y1, x, y } => {
                    path.quad_to(x1 as f32, y1 as f32, x as f32, y as f32)
                }
                SimplePathSegment::CurveTo { x1, y1, x2, y2, x, y } => {
                    path.cubic_to(x1 as f32, y1 as f32, x2 as f32, y2 as f32, x as f32, y as f32);
                }
                SimplePathSegment::ClosePath => path.close(),
            }
        }
        path.finish()
            .map(|path| Self(Some(path)))
            .ok_or_else(|| Fault::new("the path is empty, or not finite"))
    }

    /// Lines of text from their top, `size` pixels to the em, with no shaping or kerning.
    ///
    /// `anchor` is the share of each line's width that lies left of the origin: 0.5 centres it.
    pub fn text(text: &str, font: &Font, size: f32, anchor: f32) -> Self {
        let Some(face) = font.face() else { return Self(None) };
        let scale = size / f32::from(face.metrics.units_per_em);
        let mut path = PathBuilder::new();
        let mut baseline = (scale * face.metrics.ascent).round();
        for line in face.spell(text) {
            let mut x = -anchor * line.iter().map(|letter| scale * face.advance(*letter)).sum::<f32>();
            for letter in line {
                face.outline(letter, [x, baseline], scale, &mut path);
                x += scale * face.advance(letter);
            }
            baseline += (scale * face.line_height()).round();
        }
        Self(path.finish())
    }

    /// The outline of a line of this width along it, with round ends and corners.
    #[must_use]
    pub fn stroked(&self, width: f32) -> Self {
        let stroke =
            Stroke { width, line_cap: LineCap::Round, line_join: LineJoin::Round, ..Stroke::default() };
        Self(self.0.as_ref().and_then(|path| path.stroke(&stroke, 1.0)))
    }

    /// An antialiased item in a linear colour, unless the shape is empty. It is rasterized where `transform` puts it.
    pub fn fill(&self, transform: DAffine2, color: [f32; 4]) -> Result<Option<Item>, Fault> {
        self.placed(transform)?.map_or(Ok(None), |placed| placed.fill(color))
    }

    /// How far it reaches from its origin, in either axis.
    pub(crate) fn reach(&self) -> f32 {
        let sides = self
            .0
            .iter()
            .map(tiny_skia::Path::bounds)
            .flat_map(|of| [of.left(), of.right(), of.top(), of.bottom()]);
        sides.map(f32::abs).fold(0.0, f32::max)
    }

    /// `None` if it is empty.
    pub(crate) fn placed(&self, transform: DAffine2) -> Result<Option<PlacedPixels>, Fault> {
        let Some(path) = &self.0 else { return Ok(None) };
        let [xx, xy, yx, yy, x, y] = transform.to_cols_array().map(|number| number as f32);
        let path = path
            .clone()
            .transform(Transform::from_row(xx, xy, yx, yy, x, y))
            .ok_or_else(|| Fault::new("it is not finite"))?;
        let bounds = path.bounds();
        let corner = [path.bounds().left().floor(), path.bounds().top().floor()];
        let [width, height] = [bounds.right() - corner[0], bounds.bottom() - corner[1]].map(f32::ceil);
        if width.max(height) > MAX_SIDE {
            return Err(Fault::new(format_args!(
                "it is {width}x{height} pixels, and the limit is {MAX_SIDE} a side"
            )));
        }
        Ok(Some(PlacedPixels { path, corner, size: [width as u32, height as u32] }))
    }
}

/// An outline in its place on a canvas, with the pixels around it.
pub(crate) struct PlacedPixels {
    path: tiny_skia::Path,
    corner: [f32; 2],
    size: [u32; 2],
}

impl PlacedPixels {
    pub fn texture_bytes(&self) -> u64 {
        4 * u64::from(self.size[0] * self.size[1])
    }

    /// Its item, with no texture yet.
    pub fn rectangle(&self, color: [f32; 4]) -> Item {
        Item::rectangle(self.corner.map(f64::from), DVec2::from(self.size.map(f64::from)), color)
    }

    pub fn fill(&self, color: [f32; 4]) -> Result<Option<Item>, Fault> {
        // The mask, its texels, and the texture's own copy of those.
        memory::ensure(Activity::Rasterizing, self.texture_bytes() * 9 / 4).map_err(Fault::new)?;
        let [width, height] = self.size;
        let [left, top] = self.corner;
        let Some(mut mask) = Mask::new(width, height) else { return Ok(None) };
        mask.fill_path(&self.path, FillRule::Winding, true, Transform::from_translate(-left, -top));
        let texels: Vec<[u8; 4]> = mask.data().iter().map(|&coverage| [255, 255, 255, coverage]).collect();
        let texture = Texture::new(
            width,
            height,
            texels.as_flattened(),
            Sampler::new(Wrap::Clamp, Filter::Nearest, None),
        );
        Ok(Some(self.rectangle(color).painted(Paint::Texture(texture.map_err(Fault::new)?.into()))))
    }
}
