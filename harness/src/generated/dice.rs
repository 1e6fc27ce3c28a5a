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

    /// Each entry with this chance. They are thrown for in the order given, since a table's own depends on a feature.
    pub fn some_of<const N: usize>(&mut self, share: f32, entries: [(&str, Value); N]) -> Table {
        entries
            .into_iter()
            .filter(|_| self.chance(share))
            .map(|(key, value)| (key.to_owned(), value))
            .collect()
    }

    /// A place within this distance of the origin, along each axis.
    pub fn place(&mut self, reach: f32) -> Value {
        numbers(self.several::<3>(-reach, reach))
    }

    pub fn color(&mut self) -> Value {
        numbers(self.several::<3>(0.0, 1.0))
    }

    /// An event in the second or the third frame.
    pub fn event<const N: usize>(&mut self, entries: [(&str, Value); N]) -> Table {
        let mut event = table(entries);
        event.insert("frame".into(), self.0.i32(2..4).into());
        event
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
