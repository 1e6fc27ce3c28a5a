//! Random choices, and the TOML values that they become.

use fastrand::Rng;
use toml::{Table, Value};

pub(super) struct Dice(pub Rng);

impl Dice {
    pub fn between(&mut self, least: f32, most: f32) -> f32 {
        least + (most - least) * self.0.f32()
    }

    pub fn several<const N: usize>(&mut self, least: f32, most: f32) -> [f32; N] {
        [(); N].map(|()| self.between(least, most))
    }

    pub fn chance(&mut self, share: f32) -> bool {
        self.0.f32() < share
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.0.usize(..options.len())]
    }
}

/// Rounded, so that a saved scene is easy to read.
pub(super) fn number(value: f32) -> Value {
    ((f64::from(value) * 1000.0).round() / 1000.0).into()
}

pub(super) fn numbers<const N: usize>(values: [f32; N]) -> Value {
    Value::Array(values.map(number).into())
}

pub(super) fn table<const N: usize>(entries: [(&str, Value); N]) -> Table {
    entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}
