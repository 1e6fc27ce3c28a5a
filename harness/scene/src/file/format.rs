//! The shape of a scene file. `docs/scenes.md` says what each key means.

use std::collections::BTreeMap;

use serde::Deserialize;

/// A finite number. TOML can spell NaN and infinity.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Number(pub f64);

impl TryFrom<f64> for Number {
    type Error = String;
    fn try_from(value: f64) -> Result<Self, String> {
        match value {
            _ if value.is_nan() => Err("NaN is not a number that a scene can use: it must be finite".into()),
            _ if !(value as f32).is_finite() => {
                Err(format!("{value:e} is too large: a number must be finite in 32 bits"))
            }
            _ => Ok(Self(value)),
        }
    }
}

/// Exactly `N` finite numbers. A plain array would let TOML drop any further ones in silence.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Vec<T>", bound = "T: Deserialize<'de>")]
pub(super) struct Exactly<T, const N: usize>(pub [T; N]);

impl<T, const N: usize> TryFrom<Vec<T>> for Exactly<T, N> {
    type Error = String;
    fn try_from(values: Vec<T>) -> Result<Self, String> {
        values
            .try_into()
            .map(Self)
            .map_err(|values: Vec<T>| format!("expected {N} numbers, found {}", values.len()))
    }
}

impl<const N: usize> Exactly<Number, N> {
    pub fn wide(self) -> [f64; N] {
        self.0.map(|number| number.0)
    }

    pub fn narrow(self) -> [f32; N] {
        self.0.map(|number| number.0 as f32)
    }
}

pub(super) type Triple = Exactly<Number, 3>;
pub(super) type Pair = Exactly<u32, 2>;

/// Linear, with an alpha of 1 unless it is given.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Vec<Number>")]
pub(super) struct Color(pub [f32; 4]);

impl TryFrom<Vec<Number>> for Color {
    type Error = String;
    fn try_from(numbers: Vec<Number>) -> Result<Self, String> {
        let color = match numbers[..] {
            [r, g, b] => [r.0, g.0, b.0, 1.0],
            [r, g, b, a] => [r.0, g.0, b.0, a.0],
            _ => return Err(format!("a colour is 3 or 4 numbers, not {}", numbers.len())),
        };
        match color.iter().find(|channel| !(0.0..=1.0).contains(*channel)) {
            Some(channel) => Err(format!("a colour's numbers are linear light from 0 to 1, not {channel}")),
            None => Ok(Self(color.map(|channel| channel as f32))),
        }
    }
}

/// One number for all axes, or one for each.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) struct Scale(pub [f64; 3]);

impl TryFrom<toml::Value> for Scale {
    type Error = String;
    fn try_from(value: toml::Value) -> Result<Self, String> {
        let scale = if value.is_array() {
            value.try_into().map(Triple::wide)
        } else {
            value.try_into().map(|Number(all)| [all; 3])
        };
        scale.map(Self).map_err(|error| error.message().to_owned())
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "an animation is a name, an index from 0, or false for none")]
pub(super) enum Animation {
    Index(usize),
    Name(String),
    Switch(bool),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "it is an entity's name, or false for none")]
pub(super) enum Tie {
    To(String),
    Switch(bool),
}

macro_rules! choices {
    ($($name:ident { $($variant:ident),* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub(super) enum $name { $($variant),* }
    )*};
}

choices! {
    Layer { Diffuse, Alpha, Fluid }
    Topology { Triangles, Lines, Points }
    Wrap { Repeat, Mirror, Clamp }
    Filter { Nearest, Linear }
    Mip { None, Nearest, Linear }
    Schedule { Always, Manual, Host }
    Transparency { Layers, Sorted }
    Clear { Always, Never, NextFrame }
    Update { Disabled, Once, WhenVisible, WhenParentVisible, Always }
    Fog { None, Linear, Exponential }
    Leaves { Fast, Fancy }
    Terrain { Hills, Dunes, Caverns }
    Action { Pause, Resume, Close, Open, Remove, Add }
}

/// A table whose keys are all optional, so that an event's `set` has the same shape.
macro_rules! tables {
    ($($name:ident { $($key:ident: $kind:ty,)* })*) => {$(
        #[derive(Clone, Debug, Default, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub(super) struct $name { $(pub $key: Option<$kind>,)* }

        impl $name {
            /// Takes each key that `newer` has.
            pub fn overlay(&mut self, newer: Self) {
                $(self.$key = newer.$key.or(self.$key.take());)*
            }
        }
    )*};
}

tables! {
    LightTable {
        direction: Triple,
        ambient: Number,
        diffuse: Number,
    }
    ModelTable {
        name: String,
        path: String,
        instance_of: String,
        positions: Vec<Triple>,
        indices: Vec<u32>,
        normals: Vec<Triple>,
        uvs: Vec<Exactly<Number, 2>>,
        colors: Vec<Color>,
        topology: Topology,
        color: Color,
        emissive: Color,
        texture: String,
        wrap: Wrap,
        filter: Filter,
        mip: Mip,
        layer: Layer,
        alpha_cutoff: Number,
        unlit: bool,
        double_sided: bool,
        position: Triple,
        rotation: Triple,
        scale: Scale,
        animation: Animation,
        light: LightTable,
        enabled: bool,
        schedule: Schedule,
        visible: bool,
        marked_by: Vec<String>,
        max_distance: Number,
    }
    ViewTable {
        name: String,
        size: Pair,
        position: Triple,
        look_at: Triple,
        rotation: Triple,
        follow: String,
        offset: Triple,
        absolute: bool,
        path: Vec<PathKey>,
        rank: usize,
        fov: Number,
        ortho_height: Number,
        aspect: Number,
        near: Number,
        far: Number,
        render_distance: u32,
        dimension: String,
        packs: Vec<String>,
        leaves: Leaves,
        ambient_occlusion: bool,
        voxel_light: bool,
        mip_levels: u32,
        fog: Fog,
        fog_color: Color,
        transparency: Transparency,
        taa: bool,
        msaa: u32,
        pixel_scale: u32,
        background: Color,
        stamp: bool,
        layers: Vec<Layer>,
        clear: Clear,
        update: Update,
        parent: String,
        hidden: bool,
        target: String,
        origin: Pair,
    }
    EntityTable {
        name: String,
        path: String,
        dimension: String,
        position: Triple,
        rotation: Triple,
        head_rotation: Triple,
        scale: Number,
        animation: Animation,
        equipment: BTreeMap<String, String>,
        rides: Tie,
        leash: Tie,
    }
    CameraTable {
        name: String,
        order: i32,
        paused: bool,
        position: Triple,
        look_at: Triple,
        rotation: Triple,
        fov: Number,
        ortho_height: Number,
        aspect: Number,
        near: Number,
        far: Number,
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PathKey {
    pub time: Number,
    pub position: Triple,
    pub look_at: Option<Triple>,
    pub rotation: Option<Triple>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct WorldTable {
    pub path: Option<String>,
    pub seed: Option<i64>,
    pub terrain: Option<Terrain>,
    pub blocks: Vec<FillTable>,
    pub dimension: Option<String>,
    pub dimensions: BTreeMap<String, WorldTable>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FillTable {
    pub from: Exactly<i32, 3>,
    pub to: Option<Exactly<i32, 3>>,
    pub block: Option<String>,
    pub color: Option<Color>,
    pub dimension: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TargetTable {
    pub name: String,
    pub size: Pair,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct EventTable {
    pub frame: u32,
    pub view: Option<String>,
    pub model: Option<String>,
    pub camera: Option<String>,
    pub entity: Option<String>,
    pub blocks: Option<Vec<FillTable>>,
    pub world: Option<WorldTable>,
    /// Its shape hangs on what the event is about.
    pub set: Option<toml::Table>,
    pub action: Option<Action>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ExpectTable {
    pub frame: Option<u32>,
    pub view: Option<String>,
    pub pixel: Option<Pair>,
    pub srgb: Option<Exactly<u8, 3>>,
    pub count: Option<u64>,
    pub draws: Option<u64>,
    pub samples: Option<u64>,
    pub uploads: Option<u64>,
    pub captures: Option<u64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct SceneFile {
    /// Read on its own, before the rest.
    #[serde(rename = "format")]
    _format: Option<u32>,
    pub frames: Option<u32>,
    pub fps: Option<Number>,
    pub background: Option<Color>,
    pub light: LightTable,
    pub world: Option<WorldTable>,
    pub model: Vec<ModelTable>,
    pub entity: Vec<EntityTable>,
    pub target: Vec<TargetTable>,
    pub view: Vec<ViewTable>,
    pub camera: Vec<CameraTable>,
    pub event: Vec<EventTable>,
    pub expect: Vec<ExpectTable>,
}
