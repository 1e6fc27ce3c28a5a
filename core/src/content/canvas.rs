//! 2D canvases: items, lights and occluders, in the view's pixels from its top left corner.

use std::ops::RangeInclusive;
use std::sync::Arc;

use glam::{DAffine2, DVec2};

use crate::fault::{Invalid, require};
use crate::model::Paint;

/// A coloured parallelogram, which may show a texture or a view.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Item {
    /// Takes the unit square, whose (0, 0) is the paint's top left, to the canvas.
    pub transform: DAffine2,
    /// Linear, with straight alpha.
    pub color: [f32; 4],
    /// Multiplies the colour.
    #[doc(alias = "texture")]
    pub paint: Option<Paint>,
}

impl Item {
    /// An upright rectangle, by its top left corner.
    pub fn rectangle(corner: impl Into<DVec2>, size: impl Into<DVec2>, color: [f32; 4]) -> Self {
        let transform = DAffine2::from_translation(corner.into()) * DAffine2::from_scale(size.into());
        Self { transform, color, paint: None }
    }

    /// Paints the item with a texture or a view.
    #[must_use]
    pub fn painted(self, paint: Paint) -> Self {
        Self { paint: Some(paint), ..self }
    }
}

/// Where a light comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum LightSource {
    /// A position and a radius. At distance d it has (1 − d / radius)² of its colour.
    Point(DVec2, f64),
    /// The same everywhere. The vector points towards the light, and shadows are as long as it is.
    Directional(DVec2),
}

/// A light on the view's canvases.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Light {
    /// Where it comes from.
    pub source: LightSource,
    /// Linear. It may be above 1.
    pub color: [f32; 3],
    /// The layers of the canvases that it lights.
    pub layers: RangeInclusive<i32>,
    /// Whether the occluders of the view's canvases stop it.
    pub shadows: bool,
}

impl Light {
    /// A light that casts shadows.
    pub fn new(source: LightSource, color: [f32; 3], layers: RangeInclusive<i32>) -> Self {
        Self { source, color, layers, shadows: true }
    }
}

/// One layer of 2D content.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Canvas {
    /// For messages.
    pub name: Arc<str>,
    /// Higher layers draw later. Equal ones keep their order.
    pub layer: i32,
    /// Moves everything on it.
    pub offset: DVec2,
    /// The light on it before any [`Light`] is added.
    pub ambient: [f32; 3],
    /// In drawing order.
    pub items: Vec<Item>,
    /// They light this canvas or others.
    pub lights: Vec<Light>,
    /// Closed polygons, which are not drawn. Two points make a wall.
    pub occluders: Vec<Vec<DVec2>>,
}

impl Canvas {
    /// The most that a position or a size may be: far beyond any view, and small enough that products of two
    /// coordinates stay exact to a pixel's area.
    pub const FARTHEST: f64 = 1e6;
    /// The most lights on one view's canvases.
    pub const MAX_LIGHTS: usize = 16;
    /// The most corners of occluders on one view's canvases.
    pub const MAX_OCCLUDER_CORNERS: usize = 2048;

    /// An empty canvas in full light.
    pub fn new(name: &str, layer: i32) -> Self {
        Self {
            name: name.into(),
            layer,
            offset: DVec2::ZERO,
            ambient: [1.0; 3],
            items: Default::default(),
            lights: Default::default(),
            occluders: Default::default(),
        }
    }

    /// Holds its numbers to their ranges.
    pub(crate) fn validate(&self) -> Result<(), Invalid> {
        let sources = self.lights.iter().map(|light| match light.source {
            LightSource::Point(position, radius) => [position, DVec2::splat(radius)],
            LightSource::Directional(towards) => [towards; 2],
        });
        let items = self.items.iter().flat_map(|item| item.transform.to_cols_array_2d().map(DVec2::from));
        let mut points = items.chain(sources.flatten()).chain(self.occluders.concat()).chain([self.offset]);
        let name = &self.name;
        require!(
            points.all(|point| point.abs().cmple(DVec2::splat(Self::FARTHEST)).all()),
            "canvas {name:?}: every position and size must be within {} pixels",
            Self::FARTHEST
        );
        let lights = self.lights.iter().flat_map(|light| light.color).chain(self.ambient);
        let mut colors = self.items.iter().flat_map(|item| item.color).chain(lights);
        require!(
            colors.all(|channel| (0.0..=1000.0).contains(&channel)),
            "canvas {name:?}: colours must be from 0 to 1000"
        );
        let has_no_reach =
            |light: &Light| matches!(light.source, LightSource::Point(_, radius) if radius < 1e-3);
        require!(!self.lights.iter().any(has_no_reach), "canvas {name:?}: a light's radius must be above 0");
        require!(
            self.occluders.iter().all(|corners| corners.len() >= 2),
            "canvas {name:?}: an occluder needs at least 2 points"
        );
        Ok(())
    }

    /// Holds the totals of one view's canvases to their limits.
    pub(crate) fn check_totals(lights: usize, occluder_corners: usize) -> Result<(), Invalid> {
        let most = Self::MAX_LIGHTS;
        require!(lights <= most, "the view's canvases have {lights} lights, and the limit is {most}");
        let corners = occluder_corners;
        let most = Self::MAX_OCCLUDER_CORNERS;
        require!(corners <= most, "the view's occluders have {corners} points, and the limit is {most}");
        Ok(())
    }

    /// Each occluder's edges in the view's pixels, all running clockwise on the screen.
    pub(crate) fn edges(&self) -> impl Iterator<Item = [DVec2; 2]> {
        self.occluders.iter().flat_map(move |corners| {
            let edges = || corners.iter().zip(corners.iter().cycle().skip(1));
            let clockwise = edges().map(|(a, b)| a.perp_dot(*b)).sum::<f64>() >= 0.0;
            edges().map(move |(a, b)| if clockwise { [a, b] } else { [b, a] }.map(|end| *end + self.offset))
        })
    }
}
