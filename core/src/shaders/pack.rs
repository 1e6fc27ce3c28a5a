//! A view's named set of variant values and effects.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::Vec3;

use super::ShaderSource;
use crate::fault::{Invalid, invalid, require};
use crate::{FogModel, SunShadows};

/// Rec. 709, whose primaries sRGB has.
const LUMINANCE: Vec3 = Vec3::new(0.2126, 0.7152, 0.0722);

/// A change of colour in linear light: saturation, then gain, then lift. The default changes nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Grade {
    /// 0 is grey.
    pub saturation: f32,
    /// Multiplies red, green and blue.
    pub gain: [f32; 3],
    /// Is added to them.
    pub lift: [f32; 3],
}

impl Default for Grade {
    fn default() -> Self {
        Self { saturation: 1.0, gain: [1.0; 3], lift: [0.0; 3] }
    }
}

impl Grade {
    /// For each channel, the weights of a premultiplied colour's four.
    pub(crate) fn rows(self) -> [[f32; 4]; 3] {
        [0, 1, 2].map(|c| {
            (LUMINANCE.lerp(Vec3::AXES[c], self.saturation) * self.gain[c]).extend(self.lift[c]).into()
        })
    }
}

/// How one view's 3D picture is shaded. The default changes nothing.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ShaderPack {
    /// For messages.
    pub name: Arc<str>,
    /// Takes the place of the view's own fog model.
    pub fog: Option<FogModel>,
    /// Shadows, which take away the directional light.
    pub shadows: Option<SunShadows>,
    /// Applied after TAA and motion blur.
    pub grade: Option<Grade>,
    /// WGSL that defines `fn effect(pixel: vec2i) -> vec4f`. It runs last, and on wgpu alone.
    pub shader: Option<Arc<ShaderSource>>,
    /// Values for `NO_LIGHT` and `NO_TEXTURES` and for the shader's own. An unset one is 0.
    pub variants: BTreeMap<String, i32>,
}

impl ShaderPack {
    /// Unless they are 0, these leave out light and textures, on every backend.
    pub(crate) const BUILT_IN_VARIANTS: [&str; 2] = ["NO_LIGHT", "NO_TEXTURES"];

    pub(crate) fn value(&self, variant: &str) -> i32 {
        self.variants.get(variant).copied().unwrap_or(0)
    }

    /// Says why an engine would refuse it, if one would.
    pub fn validate(&self) -> Result<(), Invalid> {
        let own = self.shader.iter().flat_map(|shader| shader.variants()).map(|(_, name)| name);
        let known: Vec<&str> = Self::BUILT_IN_VARIANTS.into_iter().chain(own).collect();
        if let Some(name) = self.variants.keys().find(|name| !known.contains(&name.as_str())) {
            return Err(invalid(format!("no variant is named `{name}`: there are {}", known.join(", "))));
        }
        let Grade { saturation, gain, lift } = self.grade.unwrap_or_default();
        let modest = gain.iter().chain(&lift).chain([&saturation]).all(|number| number.abs() <= 100.0);
        require!(modest, "a grade's numbers must be from -100 to 100");
        Ok(())
    }
}
