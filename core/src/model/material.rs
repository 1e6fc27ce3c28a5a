//! What a surface looks like.

use std::sync::Arc;

use glam::DVec3;

use super::Texture;
use crate::fault::{Invalid, invalid, require};

/// Which of a view's three layers a surface is drawn into.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layer {
    /// Opaque and cut-out surfaces.
    #[default]
    Diffuse,
    /// Blended surfaces, such as glass.
    Alpha,
    /// Blended surfaces that are kept apart from the alpha layer, such as water.
    Fluid,
}

/// What a surface's colour is multiplied by.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[doc(alias("BaseColorTexture", "albedo", "diffuse map"))]
pub enum Paint {
    /// An image.
    Texture(Arc<Texture>),
    /// This frame's picture of the view with this name, which is therefore drawn first.
    View(Arc<str>),
    /// The picture that the view with this name had when the frame began.
    PreviousView(Arc<str>),
}

/// Colour × paint × vertex colour, lit unless unlit, plus emissive.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Material {
    /// Linear, with straight alpha.
    pub color: [f32; 4],
    /// The base texture.
    #[doc(alias("base_color_texture", "albedo"))]
    pub paint: Option<Paint>,
    /// Linear light that is added after lighting.
    pub emissive: [f32; 3],
    /// Multiplies `emissive`.
    pub emissive_texture: Option<Arc<Texture>>,
    /// In the diffuse layer alpha does not blend.
    pub layer: Layer,
    /// In the diffuse layer, pixels with less alpha than this are cut out.
    pub alpha_cutoff: Option<f32>,
    /// Whether light is ignored.
    pub unlit: bool,
    /// Whether back faces are drawn, lit as if they faced the other way.
    pub double_sided: bool,
}

impl Default for Material {
    fn default() -> Self {
        Self::colored([1.0; 4])
    }
}

impl Material {
    /// Lit, opaque and single-sided.
    pub fn colored(color: [f32; 4]) -> Self {
        Self {
            color,
            paint: None,
            emissive: [0.0; 3],
            emissive_texture: None,
            layer: Layer::Diffuse,
            alpha_cutoff: None,
            unlit: false,
            double_sided: false,
        }
    }

    /// With a base texture.
    #[must_use]
    pub fn painted(self, paint: Paint) -> Self {
        Self { paint: Some(paint), ..self }
    }

    /// In another layer.
    #[must_use]
    pub fn in_layer(self, layer: Layer) -> Self {
        Self { layer, ..self }
    }

    /// Ignoring light.
    #[must_use]
    pub fn unlit(self) -> Self {
        Self { unlit: true, ..self }
    }

    /// With back faces drawn.
    #[must_use]
    pub fn double_sided(self) -> Self {
        Self { double_sided: true, ..self }
    }

    pub(crate) fn validate(&self) -> Result<(), Invalid> {
        let mut numbers = self.color.iter().chain(&self.emissive).chain(&self.alpha_cutoff);
        require!(
            numbers.all(|number| number.is_finite() && *number >= 0.0),
            "a material's color {:?}, emissive {:?} and alpha cutoff must be finite and not negative",
            self.color,
            self.emissive
        );
        Ok(())
    }
}

/// Light is `ambient + diffuse × max(0, n·l)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lighting {
    direction: DVec3,
    ambient: f32,
    diffuse: f32,
}

impl Default for Lighting {
    /// 0.3 ambient and 0.7 diffuse, from (1, 3, 2).
    fn default() -> Self {
        Self::new([1.0, 3.0, 2.0], 0.3, 0.7).expect("the defaults are valid")
    }
}

impl Lighting {
    /// `direction` points towards the light, in world space.
    pub fn new(direction: impl Into<DVec3>, ambient: f32, diffuse: f32) -> Result<Self, Invalid> {
        let direction = direction.into().try_normalize();
        let direction =
            direction.ok_or_else(|| invalid("the light's direction must be finite and not zero"))?;
        require!(
            ambient >= 0.0 && diffuse >= 0.0 && (ambient + diffuse).is_finite(),
            "ambient ({ambient}) and diffuse ({diffuse}) must be finite and not negative"
        );
        Ok(Self { direction, ambient, diffuse })
    }

    /// Towards the light, of length 1.
    pub fn direction(self) -> DVec3 {
        self.direction
    }

    /// The light that every surface gets.
    pub fn ambient(self) -> f32 {
        self.ambient
    }

    /// The further light on a surface that faces the light.
    pub fn diffuse(self) -> f32 {
        self.diffuse
    }
}
