//! A copy of a buffer, for a test to compare or to print.

use std::fmt;
use std::ops::Deref;

use viewproof_reference::private::shader::BoundAs;

const BYTES_PER_LINE: usize = 16;

/// The bytes of a buffer, which `==` compares.
///
/// It prints as the WGSL type that it was last bound as, with a line for each member or element, which suits
/// `insta::assert_snapshot!`. The text tells every bit: padding that is not zero, NaNs and all that lies outside that binding
/// follow as hexadecimal words. A buffer that no shader has seen is all words.
#[derive(Clone)]
pub struct BufferContents {
    /// Aligned for any vector type that a test may cast them to.
    storage: Vec<u128>,
    length: usize,
    bound_as: Option<BoundAs>,
}

impl BufferContents {
    pub(crate) fn of(buffer: &viewproof_reference::private::resource::Buffer) -> Self {
        let length = buffer.size();
        let mut storage = vec![0; length.div_ceil(size_of::<u128>())];
        buffer.read(0, &mut bytemuck::cast_slice_mut(&mut storage)[..length]);
        Self { storage, length, bound_as: buffer.last_bound_as() }
    }

    /// Returns all of its bytes. They are aligned to 16, so `bytemuck::cast_slice` takes them.
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.storage)[..self.length]
    }
}

impl Deref for BufferContents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.bytes()
    }
}

impl AsRef<[u8]> for BufferContents {
    fn as_ref(&self) -> &[u8] {
        self.bytes()
    }
}

impl<Other: AsRef<[u8]> + ?Sized> PartialEq<Other> for BufferContents {
    fn eq(&self, other: &Other) -> bool {
        self.bytes() == other.as_ref()
    }
}

impl Eq for BufferContents {}

/// Returns a line for each run of equal rows of little-endian words.
fn word_lines(bytes: &[u8], keeps_zeros: bool) -> Vec<String> {
    let rows = Vec::from_iter(bytes.chunks(BYTES_PER_LINE));
    let mut lines = Vec::new();
    let mut start = 0;
    for run in rows.chunk_by(|row, next| row == next) {
        let end = start + run.len() * run[0].len();
        if keeps_zeros || run[0].iter().any(|&byte| byte != 0) {
            let in_hex = |word: &[u8]| String::from_iter(word.iter().rev().map(|byte| format!("{byte:02x}")));
            let words = Vec::from_iter(run[0].chunks(4).map(in_hex)).join(" ");
            let repeats = if run.len() > 1 { format!(", {} times", run.len()) } else { String::new() };
            lines.push(format!("bytes {start}..{end} = {words}{repeats}"));
        }
        start = end;
    }
    lines
}

impl fmt::Display for BufferContents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = match self.bound_as.as_ref().map(|bound_as| bound_as.listing(self.bytes())) {
            Some((typed, untold)) if !typed.is_empty() => [typed, word_lines(&untold, false)].concat(),
            _ => [vec![format!("{} bytes", self.length)], word_lines(self.bytes(), true)].concat(),
        };
        f.write_str(&lines.join("\n"))
    }
}

impl fmt::Debug for BufferContents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
