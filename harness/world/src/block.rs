//! What a voxel can be.

use serde::{Deserialize, Serialize};
use viewproof_core::model::Layer;
use viewproof_core::{Fault, Fluid};

use crate::ensure;

/// The brightest sky or block light. It falls by one with each step.
pub(crate) const FULL_LIGHT: u8 = 15;
/// Fog under water has a tenth of its usual range.
const WATER_DENSITY: f32 = 10.0;
const WATER_COLOR: [f32; 3] = [0.02, 0.12, 0.3];

/// A block whose textures come from packs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names say it")]
pub enum Kind {
    Stone,
    Dirt,
    Grass,
    Sand,
    Snow,
    Water,
    Log,
    Leaves,
    Glass,
    Lamp,
    Planks,
    Brick,
}

impl Kind {
    /// Every kind, with its name in scene files.
    #[doc(hidden)]
    pub const NAMED: &[(&str, Self)] = &[
        ("stone", Self::Stone),
        ("dirt", Self::Dirt),
        ("grass", Self::Grass),
        ("sand", Self::Sand),
        ("snow", Self::Snow),
        ("water", Self::Water),
        ("log", Self::Log),
        ("leaves", Self::Leaves),
        ("glass", Self::Glass),
        ("lamp", Self::Lamp),
        ("planks", Self::Planks),
        ("brick", Self::Brick),
    ];

    /// The names of the textures on its top, its sides and its bottom.
    pub(crate) fn textures(self) -> [&'static str; 3] {
        match self {
            Self::Grass => ["grass_top", "grass_side", "dirt"],
            Self::Log => ["log_top", "log_side", "log_top"],
            _ => [Self::NAMED[self as usize].0; 3],
        }
    }
}

/// Linear with straight alpha, kept as bits so that blocks can be hashed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "[f32; 4]", into = "[f32; 4]")]
pub(crate) struct BlockColor([u32; 4]);

impl BlockColor {
    fn clamped(color: [f32; 4]) -> Self {
        Self(color.map(|channel| if channel > 0.0 { channel.min(1.0).to_bits() } else { 0 }))
    }
}

impl TryFrom<[f32; 4]> for BlockColor {
    type Error = Fault;
    fn try_from(color: [f32; 4]) -> Result<Self, Fault> {
        ensure!(color.iter().all(|channel| (0.0..=1.0).contains(channel)), "{color:?} is not a colour");
        Ok(Self::clamped(color))
    }
}

impl From<BlockColor> for [f32; 4] {
    fn from(color: BlockColor) -> Self {
        color.0.map(f32::from_bits)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Form {
    Textured(Kind),
    Solid(BlockColor),
    Glass(BlockColor),
    Glowing(BlockColor),
    /// A block entity. It is no cube, so a column lists it apart from its cells.
    Banner(BlockColor),
}

/// What fills one voxel. Colours are linear, and are clamped to between 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Block(pub(crate) Form);

impl From<Kind> for Block {
    fn from(kind: Kind) -> Self {
        Self(Form::Textured(kind))
    }
}

impl Block {
    /// An opaque block of one colour.
    pub fn solid([r, g, b]: [f32; 3]) -> Self {
        Self(Form::Solid(BlockColor::clamped([r, g, b, 1.0])))
    }

    /// A block of one colour in the alpha layer.
    pub fn glass(color: [f32; 4]) -> Self {
        Self(Form::Glass(BlockColor::clamped(color)))
    }

    /// An opaque block that shows its full colour, and gives block light.
    pub fn glowing([r, g, b]: [f32; 3]) -> Self {
        Self(Form::Glowing(BlockColor::clamped([r, g, b, 1.0])))
    }

    /// A flag on a pole, which is a block entity.
    pub fn banner([r, g, b]: [f32; 3]) -> Self {
        Self(Form::Banner(BlockColor::clamped([r, g, b, 1.0])))
    }

    /// Its layer with fancy leaves. `None` if it is no cube.
    pub(crate) fn layer(self) -> Option<Layer> {
        match self.0 {
            Form::Banner(_) => None,
            Form::Textured(Kind::Water) => Some(Layer::Fluid),
            Form::Textured(Kind::Glass | Kind::Leaves) | Form::Glass(_) => Some(Layer::Alpha),
            _ => Some(Layer::Diffuse),
        }
    }

    pub(crate) fn glows(self) -> bool {
        matches!(self.0, Form::Textured(Kind::Lamp) | Form::Glowing(_))
    }

    /// How many levels light loses on entering it, if that is more than in air.
    pub(crate) fn opacity(self) -> u8 {
        match self.0 {
            Form::Textured(Kind::Water | Kind::Leaves) => 1,
            _ if self.layer() == Some(Layer::Diffuse) => FULL_LIGHT,
            _ => 0,
        }
    }

    pub(crate) fn fluid(self) -> Option<Fluid> {
        (self.layer() == Some(Layer::Fluid)).then(|| Fluid::new(WATER_COLOR, WATER_DENSITY))
    }
}
