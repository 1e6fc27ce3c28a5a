//! The JSON Schema of scene files. The tables derive theirs, and these values have readers of their own.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::format::{Color, Exactly, Finite, Levels, Optional, Scale, Triple};
use super::tables::*;

const HEX: &str = "^#([0-9a-fA-F]{3,4}|[0-9a-fA-F]{6}|[0-9a-fA-F]{8})$";

/// The JSON Schema that editors check and complete scene files by, in TOML too.
pub fn json_schema() -> String {
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<SceneFile>();
    schema.insert("title".into(), "Viewproof scene".into());
    format!("{:#}\n", schema.as_value())
}

/// An event's `set` holds the keys of any one of these.
pub(super) fn of_set(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({ "anyOf": [
        generator.subschema_for::<ViewTable>(),
        generator.subschema_for::<ModelTable>(),
        generator.subschema_for::<CameraTable>(),
        generator.subschema_for::<EntityTable>(),
        generator.subschema_for::<CanvasTable>(),
        generator.subschema_for::<ItemTable>(),
        generator.subschema_for::<CanvasLightTable>(),
        generator.subschema_for::<OccluderTable>(),
        generator.subschema_for::<ShaderPackTable>(),
    ] })
}

macro_rules! inline_schemas {
    ($([$($parameters:tt)*] $kind:ty: |$generator:pat_param| $schema:tt)*) => {$(
        impl<$($parameters)*> JsonSchema for $kind {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

inline_schemas! {
    [] Finite: |_| { "type": "number" }
    [] Color: |_| { "type": ["array", "string"], "pattern": HEX, "items": { "type": "number", "minimum": 0, "maximum": 1 }, "minItems": 3, "maxItems": 4 }
    [] Levels: |generator| { "anyOf": [generator.subschema_for::<Exactly<u8, 3>>(), { "type": "string", "pattern": HEX }] }
    [] Scale: |generator| { "anyOf": [{ "type": "number" }, generator.subschema_for::<Triple>()] }
    [T: JsonSchema] Optional<T>: |generator| { "anyOf": [{ "type": "boolean" }, generator.subschema_for::<T>()] }
    [T: JsonSchema, const N: usize] Exactly<T, N>: |generator| { "type": "array", "items": generator.subschema_for::<T>(), "minItems": N, "maxItems": N }
}
