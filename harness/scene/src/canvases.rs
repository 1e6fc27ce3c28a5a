//! A playing scene's canvases.
//!
//! A cue holds only the part that its event changed, and a path or a text is rasterized when a frame first needs it.
//! So opening a scene costs no more than reading it, however many events it has.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use glam::{DAffine2, DVec2};
use viewproof_core::canvas::{Canvas, Item, Light};
use viewproof_core::private::memory::{self, Activity};

use crate::error::{At, Result};
use crate::vector::{Font, PlacedPixels, Shape};

/// What a path or a text looks like, wherever it is put.
#[derive(Debug)]
pub(crate) enum Contour {
    Path(Shape),
    Text { text: String, font: Arc<Font>, size: f32, anchor: f32 },
}

/// A path or a text in its place.
#[derive(Clone, Debug)]
pub(crate) struct CanvasFigure {
    pub contour: Arc<Contour>,
    pub place: DAffine2,
    pub fill: Option<[f32; 4]>,
    /// Its colour and its width.
    pub stroke: Option<([f32; 4], f32)>,
}

impl CanvasFigure {
    /// At most how far it reaches from its position, in pixels.
    pub fn reach(&self) -> f64 {
        let own = match &*self.contour {
            Contour::Path(shape) => shape.reach(),
            Contour::Text { text, font, size, .. } => font.reach(text, *size),
        };
        let stretch = self.place.x_axis.abs() + self.place.y_axis.abs();
        f64::from(own + self.stroke.map_or(0.0, |(_, width)| width)) * stretch.max_element()
    }

    /// Its fill and its stroke, in drawing order.
    pub fn layers(&self) -> Result<Vec<(PlacedPixels, [f32; 4])>> {
        let shape = match &*self.contour {
            Contour::Path(shape) => shape.clone(),
            Contour::Text { text, font, size, anchor } => Shape::text(text, font, *size, *anchor),
        };
        let stroke = self.stroke.map(|(color, width)| (shape.stroked(width), color));
        let mut layers = [self.fill.map(|color| (shape, color)), stroke];
        // Behind letters, a stroke leaves them whole.
        if matches!(*self.contour, Contour::Text { .. }) {
            layers.reverse();
        }
        let mut placed = Vec::new();
        for (shape, color) in layers.into_iter().flatten() {
            placed.extend(shape.placed(self.place)?.map(|shape| (shape, color)));
        }
        Ok(placed)
    }
}

/// What one item's table draws.
#[derive(Clone, Debug)]
pub(crate) enum CanvasDrawing {
    Rectangle(Item),
    Figure(CanvasFigure),
}

#[derive(Clone, Debug)]
pub(crate) struct Occluder {
    pub position: DVec2,
    pub points: Arc<[DVec2]>,
}

impl Occluder {
    pub fn corners(&self) -> Vec<DVec2> {
        self.points.iter().map(|point| self.position + *point).collect()
    }
}

/// A canvas less its parts.
#[derive(Clone, Debug)]
pub(crate) struct CanvasKeys {
    pub blank: Canvas,
    pub view: String,
    pub hidden: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum CanvasEdit {
    /// The first edit of a canvas is this one.
    Keys(CanvasKeys),
    Items(Vec<CanvasDrawing>),
    Item(usize, CanvasDrawing),
    Lights(Vec<Light>),
    Occluders(Vec<Occluder>),
    Occluder(usize, Occluder),
}

struct Playing<'a> {
    keys: &'a CanvasKeys,
    /// Each with what it has been rasterized to.
    drawings: Vec<(&'a CanvasDrawing, Option<Vec<Item>>)>,
    lights: &'a [Light],
    occluders: Vec<&'a Occluder>,
    built: Option<Arc<Canvas>>,
}

#[derive(Default)]
pub(crate) struct Canvases<'a> {
    /// By their place in the file.
    playing: BTreeMap<usize, Playing<'a>>,
    /// The views that do not have their canvases as they now are.
    pub outdated: BTreeSet<&'a str>,
}

impl<'a> Canvases<'a> {
    pub fn apply(&mut self, index: usize, edit: &'a CanvasEdit) {
        if let CanvasEdit::Keys(keys) = edit {
            let new =
                || Playing { keys, drawings: Vec::new(), lights: &[], occluders: Vec::new(), built: None };
            self.playing.entry(index).or_insert_with(new);
            self.outdated.insert(&keys.view);
        }
        let Some(canvas) = self.playing.get_mut(&index) else { return };
        self.outdated.insert(&canvas.keys.view);
        canvas.built = None;
        match edit {
            CanvasEdit::Keys(keys) => canvas.keys = keys,
            CanvasEdit::Items(drawings) => {
                canvas.drawings = drawings.iter().map(|drawing| (drawing, None)).collect()
            }
            CanvasEdit::Item(index, drawing) => canvas.drawings[*index] = (drawing, None),
            CanvasEdit::Lights(lights) => canvas.lights = lights,
            CanvasEdit::Occluders(occluders) => canvas.occluders = occluders.iter().collect(),
            CanvasEdit::Occluder(index, occluder) => canvas.occluders[*index] = occluder,
        }
    }

    pub fn of_view(&mut self, view: &str) -> Result<Vec<Arc<Canvas>>> {
        let shown =
            self.playing.values_mut().filter(|canvas| canvas.keys.view == view && !canvas.keys.hidden);
        shown.map(|canvas| canvas.build().at(format_args!("canvas {:?}", canvas.keys.blank.name))).collect()
    }
}

impl Playing<'_> {
    fn build(&mut self) -> Result<Arc<Canvas>> {
        if let Some(built) = &self.built {
            return Ok(built.clone());
        }
        self.rasterize()?;
        let mut canvas = self.keys.blank.clone();
        canvas.items = self.drawings.iter().flat_map(|(_, items)| items.iter().flatten().cloned()).collect();
        canvas.lights = self.lights.to_vec();
        canvas.occluders = self.occluders.iter().map(|occluder| occluder.corners()).collect();
        Ok(self.built.insert(canvas.into()).clone())
    }

    fn rasterize(&mut self) -> Result<()> {
        let mut due = Vec::new();
        for (drawing, items) in self.drawings.iter_mut().filter(|(_, items)| items.is_none()) {
            match drawing {
                CanvasDrawing::Rectangle(item) => *items = Some(vec![item.clone()]),
                CanvasDrawing::Figure(figure) => due.push((figure.layers()?, items)),
            }
        }
        let layers = due.iter().flat_map(|(layers, _)| layers);
        memory::ensure(Activity::Rasterizing, layers.map(|(placed, _)| placed.texture_bytes()).sum())?;
        for (layers, items) in due {
            let filled = layers.iter().filter_map(|(placed, color)| placed.fill(*color).transpose());
            *items = Some(filled.collect::<Result<_, _>>()?);
        }
        Ok(())
    }
}
