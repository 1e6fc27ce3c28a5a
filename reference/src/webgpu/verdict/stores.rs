//! Judges what shaders store in buffers and textures.

use std::sync::atomic::AtomicU32;

use naga::BuiltIn;

use super::expected::Expected;
use super::interpreter::{Bound, Format, Grade, Writes, allows_word};
use super::likeness::Likeness;
use super::{Class, PassVerdict, Seen, holds};
use crate::precision::Profile;
use crate::webgpu::command::Output;
use crate::webgpu::shader::Signal;

pub(super) fn is_of_subgroups(signal: Signal) -> bool {
    use BuiltIn::*;
    matches!(signal, Signal::BuiltIn(NumSubgroups | SubgroupId | SubgroupSize | SubgroupInvocationId))
}

/// What a device has stored, and what the reference has.
#[derive(Clone, Copy)]
pub(super) struct Stored<'a> {
    pub profile: &'a Profile,
    pub seen: &'a Seen,
    pub expected: Option<&'a Expected>,
    /// Whether all the words that are stored to a buffer are known to be floats.
    pub holds_floats: &'a dyn Fn(&Output) -> bool,
}

/// A word or a texel in which the device and the reference differ.
pub(super) struct Difference<'a> {
    pub output: &'a Output,
    /// Among that one's words or texels.
    pub index: usize,
    pub likeness: Likeness,
    memory: &'a AtomicU32,
    got: &'a [u32],
}

/// What the invocations may have left in one word or texel.
#[derive(Clone, Copy)]
struct Allowed<'a> {
    /// A word has none.
    format: Option<Format<'a>>,
    channels: [Bound; 4],
    is_float: bool,
    invocation: u32,
}

impl<'a> Allowed<'a> {
    /// Returns `None` if no invocation writes there.
    fn at(memory: &AtomicU32, format: Option<Format<'a>>, writes: &Writes) -> Option<Self> {
        if format.is_some() {
            let texel = (*writes.texels.get(memory)?)?;
            return Some(Self {
                format,
                channels: texel.value,
                is_float: false,
                invocation: texel.invocation,
            });
        }
        let word = (*writes.buffers.words.get(memory)?)?;
        Some(Self { format, channels: [word.value; 4], is_float: word.is_float, invocation: word.invocation })
    }

    fn holds(&self, got: &[u32]) -> bool {
        let Some(format) = self.format else { return allows_word(self.channels[0], self.is_float, got[0]) };
        let scalars = format.decoded(got);
        (0..4).all(|c| format.codec.bits(c) == 0 || format.allows(self.channels[c], scalars[c]))
    }

    fn grade(&self) -> Grade {
        match self.format {
            Some(format) => format.grade(self.channels),
            None => Grade::of_word(self.channels[0], self.is_float),
        }
    }
}

/// The memory of each word or texel.
fn units_of(output: &Output) -> impl Iterator<Item = &[AtomicU32]> {
    let unit = output.unit();
    output.rows().into_iter().flat_map(move |row| row.chunks(unit))
}

fn likeness(format: Option<Format<'_>>, is_float: bool, expected: &[u32], got: &[u32]) -> Likeness {
    match format {
        _ if expected.iter().eq(got) => Likeness::Equal,
        Some(format) => Likeness::of_texels(format, expected, got),
        None if is_float => Likeness::of_floats(f32::from_bits(expected[0]), f32::from_bits(got[0])),
        None => Likeness::Far,
    }
}

impl<'a> Stored<'a> {
    fn format(&self, output: &Output) -> Option<Format<'a>> {
        let Output::Texels(part) = output else { return None };
        Some(Format { codec: output.codec()?, texture: part.texture.shape.format, profile: self.profile })
    }

    /// Returns how many words and texels the reference or the device has changed, and those in which they differ.
    ///
    /// Returns `None` unless all can be compared.
    pub fn differences(&self) -> Option<(u64, Vec<Difference<'a>>)> {
        let mut changed = 0;
        let mut differences = Vec::new();
        for (output, words) in self.seen {
            let unit = output.unit();
            let format = self.format(output);
            let is_float = (self.holds_floats)(output);
            let both = self.expected?.words_of(output)?.chunks(unit).zip(words.as_ref()?.chunks(unit));
            for (index, (before, (expected, got))) in units_of(output).zip(both).enumerate() {
                let likeness = likeness(format, is_float, expected, got);
                changed += u64::from(likeness != Likeness::Equal || !holds(before, got));
                if likeness != Likeness::Equal {
                    differences.push(Difference { output, index, likeness, memory: &before[0], got });
                }
            }
        }
        Some((changed, differences))
    }

    /// Whether some invocation writes the place, and may have given what the device has there.
    pub fn allows(&self, writes: &Writes, difference: &Difference<'_>) -> bool {
        Allowed::at(difference.memory, self.format(difference.output), writes)
            .is_some_and(|allowed| allowed.holds(difference.got))
    }

    /// Where nothing has a bound, only the reference's own results can confirm a value.
    pub fn judge_unbounded(&self) -> PassVerdict {
        let Some((changed, differences)) = self.differences() else {
            return PassVerdict::of_unknown(self.seen);
        };
        let unjudged = differences.iter().filter(|one| one.likeness == Likeness::Far).count() as u64;
        PassVerdict { written: changed, confirmed: changed - unjudged, unjudged, ..PassVerdict::default() }
    }

    /// Holds each word and texel to what was written there. What no invocation wrote must be as it was. `name` gives
    /// the words for an invocation's number.
    pub fn judge(&self, writes: &Writes, name: &dyn Fn(u32) -> String) -> PassVerdict {
        if !writes.is_known() {
            return self.judge_unbounded();
        }
        let mut verdict = PassVerdict::default();
        for (output, words) in self.seen {
            let unit = output.unit();
            let format = self.format(output);
            let expected = self.expected.and_then(|expected| expected.words_of(output));
            for (index, before) in units_of(output).enumerate() {
                let allowed = Allowed::at(&before[0], format, writes);
                let Some(got) = words.as_ref().map(|words| &words[index * unit..][..unit]) else {
                    if allowed.is_some() {
                        verdict.count(Class::Unjudged);
                    }
                    continue;
                };
                if allowed.is_none() && holds(before, got) {
                    continue;
                }
                let is_float = allowed.is_some_and(|allowed| allowed.is_float);
                let likeness = expected.map_or(Likeness::Far, |words| {
                    likeness(format, is_float, &words[index * unit..][..unit], got)
                });
                let class = match allowed.filter(|allowed| allowed.holds(got)) {
                    _ if likeness == Likeness::Equal => Class::Confirmed,
                    None => Class::Wrong,
                    Some(allowed) if likeness == Likeness::Far => allowed.grade().into(),
                    Some(_) => Class::Confirmed,
                };
                verdict.count(class);
                if class == Class::Wrong && verdict.failure.is_none() {
                    let got = match format {
                        Some(format) => format.codec.show(format.decoded(got)),
                        None => show_word(got[0], is_float),
                    };
                    let wanted = allowed.map_or("but nothing writes there".into(), |allowed| {
                        let range = show_range(format, allowed.channels, is_float);
                        format!("allowed {range}\nexpected {}", name(allowed.invocation))
                    });
                    verdict.failure = Some(format!("first at {}: got {got}, {wanted}", output.place(index)));
                }
            }
        }
        verdict
    }
}

/// Holds a piece of a buffer that nothing should have written to the reference's copy, which then takes its words.
pub fn judge_unwritten(profile: &Profile, piece: Output, words: Vec<u32>) -> PassVerdict {
    if piece.holds(&words) {
        return PassVerdict::default();
    }
    let seen = &[(piece.clone(), Some(words.clone()))];
    let stored = Stored { profile, seen, expected: None, holds_floats: &|_| false };
    let verdict = stored.judge(&Writes::default(), &|_| String::new());
    piece.restore(&words);
    verdict
}

/// Of a texel if there is a format, and else of a word.
fn show_range(format: Option<Format<'_>>, allowed: [Bound; 4], is_float: bool) -> String {
    if let Some(format) = format {
        return format.show_range(allowed);
    }
    let [low, high] = allowed[0].ends().map(|end| show_word(end, is_float));
    if low == high { low } else { format!("{low}..{high}") }
}

/// Shows a word as a float if it was stored as one or spells a likely one, and else as an integer.
fn show_word(word: u32, is_float: bool) -> String {
    let value = f32::from_bits(word);
    if is_float || (1e-20..1e20).contains(&value.abs()) { format!("{value:?}") } else { word.to_string() }
}
