//! From a canvas's `item` table to what it draws.

use std::sync::Arc;

use glam::{DAffine2, DVec2};
use viewproof_core::canvas::{Canvas, Item};
use viewproof_core::model::{Filter, Paint, Sampler, Wrap};
use viewproof_core::private::rotation;

use super::canvases::Surroundings;
use super::format::{self, Align, number, point};
use super::models::view_paint;
use super::named::Named;
use super::tables::{ItemTable, ViewTable};
use crate::DEFAULT_SIZE;
use crate::assets::Assets;
use crate::canvases::{CanvasDrawing, CanvasFigure, Contour};
use crate::error::{Result, ensure};
use crate::vector::{MAX_SIDE, Shape};

const FONT_SIZE: f64 = 16.0;

impl ItemTable {
    /// Whether, as a change, it gives a path or a text another contour.
    pub fn reshapes(&self) -> bool {
        let letters = self.font.is_some() || self.font_size.is_some() || self.align.is_some();
        self.path.is_some() || self.text.is_some() || letters
    }

    /// `contour` is made if it is needed and missing.
    pub fn drawing(
        &self,
        contour: &mut Option<Arc<Contour>>,
        around: &mut Surroundings<'_>,
    ) -> Result<CanvasDrawing> {
        let scale = DVec2::splat(number(self.scale, 1.0));
        let angle = number(self.rotation, 0.0).to_radians();
        let place = rotation::in_plane(scale, angle, point(self.position));
        let is_shape = self.path.is_some() || self.text.is_some();
        for (key, given, applies) in [
            ("size", self.size.is_some(), !is_shape),
            ("texture", self.texture.is_some(), !is_shape),
            ("filter", self.filter.is_some(), self.texture.is_some()),
            ("stroke", self.stroke.is_some(), is_shape),
            ("stroke_width", self.stroke_width.is_some(), self.stroke.is_some()),
            ("path", self.path.is_some(), self.text.is_none()),
            ("font", self.font.is_some(), self.text.is_some()),
            ("font_size", self.font_size.is_some(), self.text.is_some()),
            ("align", self.align.is_some(), self.text.is_some()),
        ] {
            ensure!(applies || !given, "`{key}` does not go with the item's other keys");
        }
        let contour = match (&*contour, &self.path, &self.text) {
            (Some(held), ..) => held.clone(),
            (_, Some(data), _) => contour.insert(Contour::Path(Shape::path(data)?).into()).clone(),
            (.., Some(text)) => contour.insert(self.lettering(text, around)?.into()).clone(),
            _ => {
                let item = self.rectangle(place, around.assets, around.views)?;
                around.check(|canvas| canvas.items.push(item.clone()))?;
                return Ok(CanvasDrawing::Rectangle(item));
            }
        };
        // A path with a stroke and no colour is only a line.
        let fill = self
            .color
            .map(|color| color.0)
            .or((self.stroke.is_none() || self.text.is_some()).then_some([1.0; 4]));
        let width = number(self.stroke_width, 1.0);
        ensure!(
            width > 0.0 && width <= 1024.0,
            "`stroke_width` must be above 0 and at most 1024, not {width}"
        );
        let figure =
            CanvasFigure { contour, place, fill, stroke: self.stroke.map(|color| (color.0, width as f32)) };
        // Tracing outlines is most of the cost of an event, so it is done only for a figure that may pass a limit.
        let reach = figure.reach() + 1.0;
        let is_safe =
            2.0 * reach < MAX_SIDE.into() && place.translation.abs().max_element() + reach < Canvas::FARTHEST;
        if !is_safe {
            let layers = figure.layers()?;
            around.check(|canvas| {
                canvas.items.extend(layers.iter().map(|(placed, color)| placed.rectangle(*color)))
            })?;
        }
        Ok(CanvasDrawing::Figure(figure))
    }

    fn lettering(&self, text: &str, around: &mut Surroundings<'_>) -> Result<Contour> {
        let font =
            self.font.as_deref().map_or_else(|| Ok(Arc::default()), |path| around.assets.font(path))?;
        let size = number(self.font_size, FONT_SIZE);
        ensure!(size > 0.0, "`font_size` must be above 0, not {size}");
        let anchor = match self.align {
            None | Some(Align::Left) => 0.0,
            Some(Align::Center) => 0.5,
            Some(Align::Right) => 1.0,
        };
        let item = self.name.as_ref().map(|name| format!(", item {name:?}")).unwrap_or_default();
        around.assets.note_text(format_args!("canvas {:?}{item}", around.name), &self.font, &font, text);
        Ok(Contour::Text { text: text.into(), font, size: size as f32, anchor })
    }

    fn rectangle(&self, place: DAffine2, assets: &mut Assets, views: &Named<ViewTable>) -> Result<Item> {
        let mut item =
            Item::rectangle(DVec2::ZERO, point(self.size), self.color.map_or([1.0; 4], |color| color.0));
        item.transform = place * item.transform;
        let Some(texture) = &self.texture else {
            ensure!(self.size.is_some(), "it needs `size`, `texture`, `path` or `text`");
            return Ok(item);
        };
        let mut fit = |own: [u32; 2]| {
            let own = DVec2::from(own.map(f64::from));
            item.transform = place * DAffine2::from_scale(self.size.map_or(own, |size| size.wide().into()));
            item.transform
                == DAffine2::from_translation(item.transform.translation.round()) * DAffine2::from_scale(own)
        };
        if let Some((view, paint)) = view_paint(texture) {
            ensure!(
                self.filter.is_none(),
                "a view is read with a bilinear filter, so `filter` does not apply"
            );
            fit(views.entries[views.index(view)?].1.size.map_or(DEFAULT_SIZE, |size| size.0));
            return Ok(item.painted(paint));
        }
        let sharp = assets.texture(texture, Sampler::new(Wrap::Clamp, Filter::Nearest, None))?;
        // One to one, the nearest texel is what a bilinear filter would give, and is exact.
        let is_sharp = fit([sharp.levels()[0].width, sharp.levels()[0].height])
            || self.filter == Some(format::Filter::Nearest);
        let smooth = Sampler::new(Wrap::Clamp, Filter::Linear, Some(Filter::Linear));
        Ok(item.painted(Paint::Texture(if is_sharp { sharp } else { assets.texture(texture, smooth)? })))
    }
}
