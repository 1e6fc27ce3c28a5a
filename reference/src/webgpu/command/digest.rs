//! Hashes of memory and of text. They are the same on every machine and in every release, so snapshots may store them.

use std::hash::Hasher;

use twox_hash::XxHash64;

use super::Output;
use crate::webgpu::resource::runs::read_words;

const WORDS_AT_ONCE: usize = 1024;

/// A running XXH64.
#[derive(Clone, Default)]
pub struct Digest(XxHash64);

impl Digest {
    /// Hashes these bytes alone.
    pub fn of(bytes: &[u8]) -> u64 {
        XxHash64::oneshot(0, bytes)
    }

    /// Hashes these numbers alone.
    pub fn of_numbers(numbers: &[u64]) -> u64 {
        let mut digest = Self::default();
        for &number in numbers {
            digest.add(number);
        }
        digest.finish()
    }

    /// Hashes what some memory holds now.
    pub fn of_memory(memory: &Output) -> u64 {
        let mut digest = Self::default();
        let mut copy = [[0; 4]; WORDS_AT_ONCE];
        for words in memory.rows().into_iter().flat_map(|row| row.chunks(WORDS_AT_ONCE)) {
            read_words(words, &mut copy);
            digest.0.write(copy[..words.len()].as_flattened());
        }
        digest.finish()
    }

    /// Takes in a number, such as another hash.
    pub fn add(&mut self, number: u64) {
        self.0.write(&number.to_le_bytes());
    }

    /// Returns the hash of all that it has taken in.
    pub fn finish(&self) -> u64 {
        self.0.finish()
    }
}
