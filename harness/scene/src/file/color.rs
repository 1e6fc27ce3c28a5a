//! Colours in a scene file: lists of linear light, or sRGB in hex.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use viewproof_core::srgb;

use super::format::{Exactly, Finite};

/// The sRGB levels and the alpha of `#rgb`, `#rgba`, `#rrggbb` or `#rrggbbaa`.
fn hex_levels(text: &str) -> Result<[u8; 4], String> {
    let digits: Option<Vec<u32>> = text
        .trim()
        .strip_prefix('#')
        .and_then(|digits| digits.chars().map(|digit| digit.to_digit(16)).collect());
    let levels: Vec<u32> = match digits.unwrap_or_default() {
        digits if matches!(digits.len(), 3 | 4) => digits.iter().map(|digit| 17 * digit).collect(),
        digits if matches!(digits.len(), 6 | 8) => {
            digits.chunks(2).map(|pair| 16 * pair[0] + pair[1]).collect()
        }
        _ => {
            return Err(format!(
                "a colour is a list of numbers, or sRGB in hex such as \"#ff8800\", not {text:?}"
            ));
        }
    };
    Ok(std::array::from_fn(|channel| levels.get(channel).map_or(255, |level| *level as u8)))
}

/// A colour as it is written: a list, or hex.
enum Written<T> {
    List(Vec<T>),
    Hex([u8; 4]),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Written<T> {
    /// An untagged enum would lose the message for a bad number.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Either<T> {
            type Value = Written<T>;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a list of numbers, or a colour such as \"#ff8800\"")
            }
            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                hex_levels(text).map(Written::Hex).map_err(E::custom)
            }
            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(list)).map(Written::List)
            }
        }
        deserializer.deserialize_any(Either(PhantomData))
    }
}

/// 8-bit sRGB.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Written<u8>")]
pub(super) struct Levels(pub [u8; 3]);

impl TryFrom<Written<u8>> for Levels {
    type Error = String;
    fn try_from(written: Written<u8>) -> Result<Self, String> {
        match written {
            Written::List(levels) => Exactly::try_from(levels).map(|Exactly(levels)| Self(levels)),
            Written::Hex([r, g, b, _]) => Ok(Self([r, g, b])),
        }
    }
}

/// Linear, with an alpha of 1 unless it is given.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Written<Finite>")]
pub(super) struct Color(pub [f32; 4]);

impl Color {
    pub fn rgb(self) -> [f32; 3] {
        [self.0[0], self.0[1], self.0[2]]
    }
}

impl TryFrom<Written<Finite>> for Color {
    type Error = String;
    fn try_from(written: Written<Finite>) -> Result<Self, String> {
        let numbers = match written {
            Written::List(numbers) => numbers,
            Written::Hex(levels) => {
                let [r, g, b, a] = levels.map(|level| f64::from(level) / 255.0);
                [srgb::to_linear(r), srgb::to_linear(g), srgb::to_linear(b), a].map(Finite).into()
            }
        };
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
