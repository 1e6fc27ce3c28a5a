//! The tables of a scene file. `docs/scenes.md` says what each key means.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::format::*;

/// A table whose keys are all optional, so that an event's `set` has the same shape.
macro_rules! tables {
    ($($name:ident { $($key:ident: $kind:ty,)* })*) => {$(
        #[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub(super) struct $name { $(pub $key: Option<$kind>,)* }

        impl $name {
            /// Takes each key that `newer` has.
            #[allow(dead_code, reason = "an occluder's keys are applied one by one")]
            pub fn overlay(&mut self, newer: Self) {
                $(self.$key = newer.$key.or(self.$key.take());)*
            }
        }
    )*};
}

tables! {
    LightTable {
        direction: Triple,
        ambient: Finite,
        diffuse: Finite,
    }
    ModelTable {
        name: String,
        path: String,
        instance_of: String,
        positions: Vec<Triple>,
        indices: Vec<u32>,
        normals: Vec<Triple>,
        uvs: Vec<Exactly<Finite, 2>>,
        colors: Vec<Color>,
        topology: Topology,
        color: Color,
        emissive: Color,
        texture: String,
        wrap: Wrap,
        filter: Filter,
        mip: Mip,
        layer: Layer,
        alpha_cutoff: Finite,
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
        max_distance: Finite,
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
        fov: Finite,
        ortho_height: Finite,
        aspect: Finite,
        shift: Point,
        near: Finite,
        far: Finite,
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
        scale: Finite,
        jitter_period: u32,
        motion_blur: Optional<Finite>,
        velocity: bool,
        draw_3d: bool,
        draw_2d: bool,
        canvas_background: Optional<i32>,
        distance_field: bool,
        crosshair: bool,
        pick: Optional<Point>,
        pick_outline: Optional<Color>,
        outlines: Vec<OutlineTable>,
        shader_pack: Optional<String>,
        headset: Optional<HeadsetTable>,
        window: Optional<String>,
        window_rect: Exactly<u32, 4>,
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
        scale: Finite,
        animation: Animation,
        equipment: BTreeMap<String, String>,
        rides: Tie,
        leash: Tie,
    }
    CanvasTable {
        name: String,
        view: String,
        layer: i32,
        offset: Point,
        ambient: Color,
        hidden: bool,
        item: Vec<ItemTable>,
        light: Vec<CanvasLightTable>,
        occluder: Vec<OccluderTable>,
    }
    ItemTable {
        name: String,
        position: Point,
        size: Point,
        rotation: Finite,
        scale: Finite,
        color: Color,
        texture: String,
        filter: Filter,
        path: String,
        stroke: Color,
        stroke_width: Finite,
        text: String,
        font: String,
        font_size: Finite,
        align: Align,
    }
    CanvasLightTable {
        name: String,
        position: Point,
        radius: Finite,
        direction: Point,
        shadow_length: Finite,
        color: Color,
        energy: Finite,
        layers: Exactly<i32, 2>,
        shadows: bool,
    }
    OccluderTable {
        name: String,
        position: Point,
        points: Vec<Point>,
    }
    ShaderPackTable {
        name: String,
        fog: Fog,
        shadows: Optional<ShadowTable>,
        grade: Optional<GradeTable>,
        shader: Optional<String>,
        variants: BTreeMap<String, i32>,
    }
    CameraTable {
        name: String,
        order: i32,
        paused: bool,
        position: Triple,
        look_at: Triple,
        rotation: Triple,
        fov: Finite,
        ortho_height: Finite,
        aspect: Finite,
        shift: Point,
        near: Finite,
        far: Finite,
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ShadowTable {
    pub distance: Option<Finite>,
    pub cascades: Option<u32>,
    pub resolution: Option<u32>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GradeTable {
    pub saturation: Option<Finite>,
    pub gain: Option<Scale>,
    pub lift: Option<Scale>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct HeadsetTable {
    pub eye_distance: Option<Finite>,
    pub mirror: Option<Mirror>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct OutlineTable {
    pub from: Option<Triple>,
    pub to: Option<Triple>,
    pub points: Option<Vec<Triple>>,
    pub color: Option<Color>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PathKey {
    pub time: Finite,
    pub position: Triple,
    pub look_at: Option<Triple>,
    pub rotation: Option<Triple>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct WorldTable {
    pub path: Option<String>,
    pub seed: Option<i64>,
    pub terrain: Option<Terrain>,
    pub blocks: Vec<FillTable>,
    pub dimension: Option<String>,
    pub dimensions: BTreeMap<String, WorldTable>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FillTable {
    pub from: Exactly<i32, 3>,
    pub to: Option<Exactly<i32, 3>>,
    pub block: Option<String>,
    pub color: Option<Color>,
    pub dimension: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct TargetTable {
    pub name: String,
    pub size: Pair,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EventTable {
    pub frame: u32,
    pub view: Option<String>,
    pub model: Option<String>,
    pub camera: Option<String>,
    pub entity: Option<String>,
    pub canvas: Option<String>,
    // These three narrow an event to one part of its canvas.
    pub item: Option<String>,
    pub light: Option<String>,
    pub occluder: Option<String>,
    pub shader_pack: Option<String>,
    pub blocks: Option<Vec<FillTable>>,
    pub world: Option<WorldTable>,
    /// Its shape depends on what the event is about.
    #[schemars(default, schema_with = "super::schema::of_set")]
    pub set: Option<toml::Table>,
    pub action: Option<Action>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ExpectTable {
    pub frame: Option<u32>,
    pub view: Option<String>,
    pub pixel: Option<Pair>,
    pub srgb: Option<Levels>,
    pub count: Option<u64>,
    pub draws: Option<u64>,
    pub samples: Option<u64>,
    pub uploads: Option<u64>,
    pub captures: Option<u64>,
    pub picked: Option<Optional<String>>,
    pub block: Option<Exactly<i32, 3>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct SceneFile {
    /// Where an editor finds this schema.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    /// The version of this format, which is read before the rest.
    #[serde(rename = "format")]
    _format: Option<u32>,
    pub frames: Option<u32>,
    pub fps: Option<Finite>,
    /// What a check accepts though it is wrong, by the words that its failures give.
    pub allow: Vec<String>,
    pub background: Option<Color>,
    pub light: LightTable,
    pub world: Option<WorldTable>,
    pub model: Vec<ModelTable>,
    pub entity: Vec<EntityTable>,
    pub target: Vec<TargetTable>,
    pub window: Vec<TargetTable>,
    pub view: Vec<ViewTable>,
    pub canvas: Vec<CanvasTable>,
    pub shader_pack: Vec<ShaderPackTable>,
    pub camera: Vec<CameraTable>,
    pub event: Vec<EventTable>,
    pub expect: Vec<ExpectTable>,
}
