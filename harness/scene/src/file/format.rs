//! The values in a scene file.

use glam::DVec2;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub(super) use super::color::{Color, Levels};
use super::whole;

/// A finite number. TOML can spell NaN and infinity.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Finite(pub f64);

impl TryFrom<f64> for Finite {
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

impl<const N: usize> Exactly<Finite, N> {
    pub fn wide(self) -> [f64; N] {
        self.0.map(|number| number.0)
    }

    pub fn narrow(self) -> [f32; N] {
        self.0.map(|number| number.0 as f32)
    }
}

pub(super) type Triple = Exactly<Finite, 3>;
pub(super) type Pair = Exactly<u32, 2>;
pub(super) type Point = Exactly<Finite, 2>;

pub(super) fn point(key: Option<Point>) -> DVec2 {
    key.map_or(DVec2::ZERO, |point| point.wide().into())
}

pub(super) fn number(key: Option<Finite>, usual: f64) -> f64 {
    key.map_or(usual, |number| number.0)
}

/// One number for all axes, or one for each.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) struct Scale(pub [f64; 3]);

impl TryFrom<toml::Value> for Scale {
    type Error = String;
    fn try_from(mut value: toml::Value) -> Result<Self, String> {
        whole::restore_numbers(&mut value);
        let scale = if value.is_array() {
            value.try_into().map(Triple::wide)
        } else {
            value.try_into().map(|Finite(all)| [all; 3])
        };
        scale.map(Self).map_err(|error| error.message().to_owned())
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "an animation is a name, an index from 0, or false for none")]
pub(super) enum Animation {
    Index(usize),
    Name(String),
    Switch(bool),
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "it is an entity's name, or false for none")]
pub(super) enum Tie {
    To(String),
    Switch(bool),
}

/// A value, or `true` for the usual one, or `false` for none.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "toml::Value", bound = "T: DeserializeOwned")]
pub(super) enum Optional<T> {
    Off,
    Usual,
    Given(T),
}

impl<T: DeserializeOwned> TryFrom<toml::Value> for Optional<T> {
    type Error = String;
    fn try_from(mut value: toml::Value) -> Result<Self, String> {
        whole::restore_numbers(&mut value);
        match value.as_bool() {
            Some(on) => Ok(if on { Self::Usual } else { Self::Off }),
            None => value.try_into().map(Self::Given).map_err(|error| error.message().to_owned()),
        }
    }
}

/// The value of a key, unless it is absent or `false`.
pub(super) fn switched<T: Clone>(key: &Option<Optional<T>>, usual: T) -> Option<T> {
    match key.as_ref()? {
        Optional::Off => None,
        Optional::Usual => Some(usual),
        Optional::Given(value) => Some(value.clone()),
    }
}

macro_rules! choices {
    ($($name:ident { $($variant:ident),* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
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
    Align { Left, Center, Right }
    Mirror { Left, Right, Both }
    Action { Pause, Resume, Close, Open, Remove, Add }
}
