//! A font's glyphs and metrics, in the font's own units.

use skrifa::charmap::Charmap;
use skrifa::instance::{LocationRef, Size};
use skrifa::metrics::{GlyphMetrics, Metrics};
use skrifa::outline::DrawSettings;
use skrifa::outline::pen::{PathElement, PathStyle};
use skrifa::raw::{ReadError, TableProvider};
use skrifa::{FontRef, GlyphId, MetadataProvider, OutlineGlyphCollection};
use tiny_skia::PathBuilder;
use unicode_normalization::UnicodeNormalization;

/// The range that OpenType allows.
const UNITS_PER_EM: std::ops::RangeInclusive<u16> = 16..=16384;

/// Why bytes are no font.
#[derive(Debug, thiserror::Error)]
pub(crate) enum BadFont {
    #[error("{0}")]
    Unreadable(ReadError),
    #[error("it has {0} units to the em")]
    UnitsPerEm(u16),
}

/// The first face of a font file, at its default variation.
pub(crate) struct Face<'a> {
    pub metrics: Metrics,
    charmap: Charmap<'a>,
    glyph_metrics: GlyphMetrics<'a>,
    outlines: OutlineGlyphCollection<'a>,
}

impl<'a> Face<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, BadFont> {
        let font = FontRef::from_index(bytes, 0).map_err(BadFont::Unreadable)?;
        // skrifa gives zeros for a table that is missing, and text would then vanish without a word.
        let units_per_em = font.head().map_err(BadFont::Unreadable)?.units_per_em();
        font.hhea().map_err(BadFont::Unreadable)?;
        font.maxp().map_err(BadFont::Unreadable)?;
        if !UNITS_PER_EM.contains(&units_per_em) {
            return Err(BadFont::UnitsPerEm(units_per_em));
        }
        Ok(Self {
            metrics: font.metrics(Size::unscaled(), LocationRef::default()),
            charmap: font.charmap(),
            glyph_metrics: font.glyph_metrics(Size::unscaled(), LocationRef::default()),
            outlines: font.outline_glyphs(),
        })
    }

    pub fn has(&self, letter: char) -> bool {
        self.charmap.map(letter).is_some()
    }

    /// A letter that the font lacks gets the font's box.
    fn glyph(&self, letter: char) -> GlyphId {
        self.charmap.map(letter).unwrap_or(GlyphId::NOTDEF)
    }

    /// Each line's letters. An accented one is composed, however it was typed, unless the font has only its parts.
    pub fn spell(&self, text: &str) -> Vec<Vec<char>> {
        let spell_line = |line: &str| {
            let mut letters = Vec::new();
            for letter in line.nfc() {
                if !self.has(letter) && letter.nfd().all(|part| self.has(part)) {
                    letters.extend(letter.nfd());
                } else {
                    letters.push(letter);
                }
            }
            letters
        };
        text.replace('\t', "    ").lines().map(spell_line).collect()
    }

    pub fn advance(&self, letter: char) -> f32 {
        self.glyph_metrics.advance_width(self.glyph(letter)).unwrap_or(0.0)
    }

    pub fn line_height(&self) -> f32 {
        self.metrics.ascent - self.metrics.descent + self.metrics.leading
    }

    /// Whether it has the letter, with an outline that can be read. A font of bitmaps has none.
    pub fn draws(&self, letter: char) -> bool {
        self.has(letter) && self.trace(letter).is_some()
    }

    /// Returns a letter's outline, and how far to move it to the right.
    fn trace(&self, letter: char) -> Option<(Vec<PathElement>, f32)> {
        let glyph = self.outlines.get(self.glyph(letter))?;
        // This style keeps a scaled component's points as floats, and starts each contour where snapshots have it.
        let settings = DrawSettings::unhinted(Size::unscaled(), LocationRef::default())
            .with_path_style(PathStyle::HarfBuzz);
        let mut elements: Vec<PathElement> = Vec::new();
        let adjusted = glyph.draw(settings, &mut elements).ok()?;
        // skrifa moves an outline that disagrees with its stated side bearing. Snapshots have it where its points are.
        Some((elements, adjusted.lsb.unwrap_or(0.0)))
    }

    /// Adds a letter's outline to a path whose +y is down. `scale` is in pixels to the font's unit. A glyph that is
    /// damaged adds nothing.
    pub fn outline(&self, letter: char, origin: [f32; 2], scale: f32, path: &mut PathBuilder) {
        let Some((elements, shift)) = self.trace(letter) else { return };
        let across = |x: f32| origin[0] + scale * (x + shift);
        let down = |y: f32| origin[1] - scale * y;
        for element in elements {
            match element {
                PathElement::MoveTo { x, y } => path.move_to(across(x), down(y)),
                PathElement::LineTo { x, y } => path.line_to(across(x), down(y)),
                PathElement::QuadTo { cx0, cy0, x, y } => {
                    path.quad_to(across(cx0), down(cy0), across(x), down(y))
                }
                PathElement::CurveTo { cx0, cy0, cx1, cy1, x, y } => {
                    path.cubic_to(across(cx0), down(cy0), across(cx1), down(cy1), across(x), down(y));
                }
                PathElement::Close => path.close(),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_font_that_is_cut_short_is_refused() {
        let whole = epaint_default_fonts::HACK_REGULAR;
        assert!(Face::parse(whole).is_ok_and(|face| face.has('a') && !face.has('\u{4e16}')));
        for length in [0, 12, 300] {
            assert!(Face::parse(&whole[..length]).is_err(), "{length}");
        }
    }
}
