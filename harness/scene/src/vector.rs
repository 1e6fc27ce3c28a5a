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

/// The longest side of a rasterized shape, in pixels.
const MOST_SIDE: f32 = 4096.0;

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
        ttf_parser::Face::parse(&bytes, 0)
            .map_err(|cause| Fault::new(format_args!("it is no TrueType or OpenType font: {cause}")))?;
        Ok(Self(bytes.into()))
    }
}

/// An outline in pixels, with +y down. It may be empty.
#[derive(Clone, Debug)]
pub struct Shape(Option<tiny_skia::Path>);

/// Adds glyphs to a path, at a pen's position.
struct Pen {
    path: PathBuilder,
    at: [f32; 2],
    scale: f32,
}

impl Pen {
    fn point(&self, x: f32, y: f32) -> [f32; 2] {
        [self.at[0] + self.scale * x, self.at[1] - self.scale * y]
    }
}

impl ttf_parser::OutlineBuilder for Pen {
    fn move_to(&mut self, x: f32, y: f32) {
        let [x, y] = self.point(x, y);
        self.path.move_to(x, y);
    }
    fn line_to(&mut self, x: f32, y: f32) {
        let [x, y] = self.point(x, y);
        self.path.line_to(x, y);
    }
    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        let [[x1, y1], [x, y]] = [self.point(x1, y1), self.point(x, y)];
        self.path.quad_to(x1, y1, x, y);
    }
    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        let [[x1, y1], [x2, y2], [x, y]] = [self.point(x1, y1), self.point(x2, y2), self.point(x, y)];
        self.path.cubic_to(x1, y1, x2, y2, x, y);
    }
    fn close(&mut self) {
        self.path.close();
    }
}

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
        let Ok(face) = ttf_parser::Face::parse(&font.0, 0) else { return Self(None) };
        let scale = size / f32::from(face.units_per_em());
        let mut pen =
            Pen { path: PathBuilder::new(), at: [0.0, (scale * f32::from(face.ascender())).round()], scale };
        let advance = |glyph| scale * f32::from(face.glyph_hor_advance(glyph).unwrap_or(0));
        for line in text.replace('\t', "    ").lines() {
            let glyphs = || line.chars().map(|letter| face.glyph_index(letter).unwrap_or_default());
            pen.at[0] = -anchor * glyphs().map(advance).sum::<f32>();
            for glyph in glyphs() {
                face.outline_glyph(glyph, &mut pen);
                pen.at[0] += advance(glyph);
            }
            pen.at[1] += (scale
                * (f32::from(face.ascender()) - f32::from(face.descender()) + f32::from(face.line_gap())))
            .round();
        }
        Self(pen.path.finish())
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
        let Some(path) = &self.0 else { return Ok(None) };
        let [xx, xy, yx, yy, x, y] = transform.as_affine2().to_cols_array();
        let path = path
            .clone()
            .transform(Transform::from_row(xx, xy, yx, yy, x, y))
            .ok_or_else(|| Fault::new("it is not finite"))?;
        let (bounds, corner) = (path.bounds(), [path.bounds().left().floor(), path.bounds().top().floor()]);
        let [width, height] = [bounds.right() - corner[0], bounds.bottom() - corner[1]].map(f32::ceil);
        if width.max(height) > MOST_SIDE {
            return Err(Fault::new(format_args!(
                "it is {width}x{height} pixels, and the limit is {MOST_SIDE} a side"
            )));
        }
        let Some(mut mask) = Mask::new(width as u32, height as u32) else { return Ok(None) };
        mask.fill_path(&path, FillRule::Winding, true, Transform::from_translate(-corner[0], -corner[1]));
        let texels: Vec<u8> = mask.data().iter().flat_map(|&coverage| [255, 255, 255, coverage]).collect();
        let texture = Texture::new(
            mask.width(),
            mask.height(),
            &texels,
            Sampler::new(Wrap::Clamp, Filter::Nearest, None),
        );
        let item = Item::rectangle(corner.map(f64::from), DVec2::new(width.into(), height.into()), color);
        Ok(Some(item.painted(Paint::Texture(texture.map_err(Fault::new)?.into()))))
    }
}
