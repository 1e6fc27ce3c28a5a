//! The few models, views and dimensions that steps name.

use std::fmt;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};
use viewproof_core::canvas::{Canvas, Item};
use viewproof_core::engine::{Engine, EngineError, Mount, RenderDistance, ViewId, ViewSettings};
use viewproof_core::glam::{DVec3, IVec3};
use viewproof_core::model::{
    Channel, Clip, Filter, Interpolation, Layer, Material, Mesh, Model, Node, Paint, Property, Sampler,
    Texture,
};
use viewproof_core::plan::Transparency;
use viewproof_core::shaders::ShaderPack;
use viewproof_core::{Invalid, Pose, Size, SunShadows, camera::Camera};
use viewproof_world::{Block, Dimension, Fill, ViewStyle};

pub(crate) const VIEW_SIDE: u8 = 32;
pub(crate) const RADIUS_CHUNKS: u32 = 2;
/// Where a camera stands, from its spot or from the model that it follows.
pub(crate) const CAMERA_OFFSET: DVec3 = DVec3::new(0.1, 0.3, 4.6);

/// X, Y and Z in half units, and then a yaw in degrees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spot(pub [i8; 4]);

impl Spot {
    pub fn pose(self) -> Pose {
        let [x, y, z, yaw] = self.0.map(f64::from);
        Pose { position: DVec3::new(x, y + 4.0, z) / 2.0, angles: DVec3::X * yaw }
    }
}

impl fmt::Display for Spot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let DVec3 { x, y, z } = self.pose().position;
        let yaw = self.0[3];
        write!(f, "({x}, {y}, {z})")?;
        if yaw == 0 { Ok(()) } else { write!(f, " turned {yaw}°") }
    }
}

/// A view's name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ViewSlot {
    #[default]
    A,
    B,
    C,
    /// The player's.
    Main,
}

impl fmt::Display for ViewSlot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.name())
    }
}

impl ViewSlot {
    pub const ALL: [Self; 4] = [Self::A, Self::B, Self::C, Self::Main];

    pub fn name(self) -> &'static str {
        ["a", "b", "c", "main"][self as usize]
    }

    pub fn background(self) -> [f32; 3] {
        [0.02 + 0.04 * self as u8 as f32; 3]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ViewEffect {
    #[default]
    Plain,
    Sorted,
    Taa,
    Msaa,
    Shadows,
}

impl ViewEffect {
    pub fn words(self) -> &'static str {
        match self {
            Self::Plain => "with no effect",
            Self::Sorted => "with sorted transparency",
            Self::Taa => "with TAA",
            Self::Msaa => "with MSAA",
            Self::Shadows => "with shadows",
        }
    }

    pub fn transparency(self) -> Transparency {
        if self == Self::Sorted { Transparency::Sorted } else { Transparency::Layers }
    }

    pub fn open(
        self,
        engine: &mut Engine,
        slot: ViewSlot,
        size: Size,
        camera: Camera,
    ) -> Result<ViewId, EngineError> {
        let mut settings = ViewSettings::new(size);
        let [r, g, b] = slot.background();
        settings.background = [r, g, b, 1.0];
        settings.transparency = self.transparency();
        settings.taa = self == Self::Taa;
        settings.msaa = if self == Self::Msaa { 4 } else { 1 };
        settings.render_distance = RenderDistance::new(RADIUS_CHUNKS)?;
        let view = engine.add_view(slot.name(), settings, camera)?;
        let mut pack = ShaderPack::default();
        pack.shadows =
            (self == Self::Shadows).then(|| SunShadows::new([1.0, 1.0, 3.0], 14.0, 1, 32)).transpose()?;
        engine.set_shader_pack(view, pack).map(|()| view)
    }
}

/// Its size is no picture's, so it is always filtered.
pub(crate) fn inset(paint: Paint) -> [Canvas; 1] {
    let mut canvas = Canvas::new("inset", 0);
    canvas.items.push(Item::rectangle([1.0, 1.0], [14.25, 14.25], [1.0; 4]).painted(paint));
    [canvas]
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PropShape {
    /// Lit and opaque.
    #[default]
    Rock,
    /// Textured.
    Sign,
    /// Animated, so its vertices travel through the upload ring.
    Flag,
    Glass,
    Smoke,
    Water,
}

static MODELS: LazyLock<[Model; 6]> =
    LazyLock::new(|| PropShape::ALL.map(|shape| shape.build().expect("it is valid")));

impl PropShape {
    pub const ALL: [Self; 6] = [Self::Rock, Self::Sign, Self::Flag, Self::Glass, Self::Smoke, Self::Water];

    pub fn model(self) -> &'static Model {
        &MODELS[self as usize]
    }

    fn build(self) -> Result<Model, Invalid> {
        let square = Mesh::builder([[-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], [1.0, 1.0, 0.0], [-1.0, 1.0, 0.0]])
            .uvs([[0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]])
            .indices([0, 1, 2, 0, 2, 3]);
        let tinted = |purple, green, alpha| Material::colored([purple, green, purple, alpha]).double_sided();
        let material = match self {
            Self::Rock => {
                let corners = [[-0.9, -0.7, -0.3], [0.9, -0.7, -0.3], [0.0, 0.9, -0.3], [0.1, -0.1, 0.8]];
                let mesh = Mesh::builder(corners).indices([0, 1, 3, 1, 2, 3, 2, 0, 3, 2, 1, 0]).build()?;
                return Model::from_mesh(mesh, tinted(0.4, 0.9, 1.0));
            }
            Self::Flag => {
                let wave = vec![[0.0; 3], [-0.9, 0.3, 0.5], [0.8, -0.9, 0.5], [0.0; 3]];
                let mut node = Node::drawing([(
                    square.morph_target(wave, Vec::new()).build()?.into(),
                    tinted(0.9, 0.2, 1.0),
                )]);
                node.weights = vec![0.0];
                let channel = Channel::new(
                    0,
                    Property::Weights,
                    Interpolation::Linear,
                    vec![0.0, 0.63],
                    vec![0.0, 1.0],
                )?;
                return Model::new(vec![node], vec![Clip::new("wave", vec![channel])]);
            }
            Self::Sign => {
                let texels = [[255; 4], [0, 90, 0, 255], [120, 0, 120, 255], [255; 4]];
                let texture = Texture::new(2, 2, texels.as_flattened(), Sampler::for_view(Filter::Nearest))?;
                tinted(1.0, 1.0, 1.0).painted(Paint::Texture(Arc::new(texture)))
            }
            Self::Glass => tinted(0.1, 1.0, 0.5).in_layer(Layer::Alpha),
            Self::Smoke => tinted(0.6, 0.1, 0.6).in_layer(Layer::Alpha),
            Self::Water => tinted(0.3, 0.4, 0.4).in_layer(Layer::Fluid),
        };
        Model::from_mesh(square.build()?, material)
    }
}

/// Plays the model's clip, if it has one.
pub(crate) fn mount_of(model: &Model) -> Mount {
    let mount = Mount::new(model.clone());
    if model.clips().is_empty() { mount } else { mount.playing(0) }
}

/// A dimension, named for the colour of its blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Hue {
    #[default]
    Red,
    Blue,
}

impl Hue {
    pub fn name(self) -> &'static str {
        ["red", "blue"][self as usize]
    }

    pub fn style(self) -> ViewStyle {
        let mut style = ViewStyle::default();
        style.dimension = self.name().into();
        style.quality.mip_levels = 0;
        style
    }

    /// A wall across two chunks, and a rail that runs past the render distance.
    pub fn dimension(self) -> Dimension {
        let boxes = [([-4, 0, -6], [3, 2, -6]), ([-3, 0, -44], [-3, 0, 8])];
        Dimension::default().with_fills(boxes.map(|(from, to)| self.fill(from.into(), to.into(), Some(0.1))))
    }

    /// A small box at the wall.
    pub fn edit(self, Spot([x, y, z, _]): Spot, with_air: bool) -> Fill {
        let corner = IVec3::new(x.into(), (i32::from(y) + 2).max(0), i32::from(z) - 6);
        self.fill(corner, corner + IVec3::ONE, (!with_air).then_some(0.5))
    }

    fn fill(self, from: IVec3, to: IVec3, green: Option<f32>) -> Fill {
        let block =
            |green| Block::solid(if self == Self::Red { [0.9, green, 0.0] } else { [0.0, green, 0.9] });
        Fill::new(from, to, green.map(block)).expect("it is within the world")
    }
}
