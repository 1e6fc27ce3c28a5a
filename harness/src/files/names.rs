//! Users' names as file names that are legal, and differ, on Linux, macOS and Windows.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

/// Windows takes these for devices, with any extension. The last two are followed by a digit.
const DEVICES: [&str; 6] = ["con", "prn", "aux", "nul", "conin$", "conout$"];
const NUMBERED_DEVICES: [&str; 2] = ["com", "lpt"];
/// What the commands write beside the views' folders.
const OUR_FILES: [&str; 3] = ["manifest.json", "report.html", "verify.png"];

/// A name as one part of a path. What a file system would read as more than text is percent-encoded.
pub fn path_safe(name: &str) -> String {
    let lower = name.to_ascii_lowercase();
    let stem = lower.split('.').next().unwrap_or_default().trim_end();
    let is_numbered = stem
        .strip_suffix(|last: char| last.is_numeric())
        .is_some_and(|device| NUMBERED_DEVICES.contains(&device));
    let is_taken = is_numbered || DEVICES.contains(&stem) || OUR_FILES.contains(&&*lower);
    encode(name, |index, letter| (is_taken && index == 0) || is_special(name, index, letter))
}

/// Escapes a name for use within a longer file name, whose parts are separated by the letters in `also`.
pub(crate) fn escaped(name: &str, also: &str) -> String {
    encode(name, |index, letter| also.contains(letter) || is_special(name, index, letter))
}

/// Escapes as [`escaped`] does, but in a form that no file system takes for another name's.
pub(crate) fn distinct(name: &str, also: &str) -> String {
    encode(name, |index, letter| {
        let may_fold = letter.is_ascii_uppercase() || !letter.is_ascii();
        index == 0 || may_fold || also.contains(letter) || is_special(name, index, letter)
    })
}

fn is_special(name: &str, index: usize, letter: char) -> bool {
    let at_an_end = index == 0 || index + 1 == name.len();
    letter.is_ascii_control() || r#"/\:*?"<>|%"#.contains(letter) || (at_an_end && ". ".contains(letter))
}

fn encode(name: &str, needs_it: impl Fn(usize, char) -> bool) -> String {
    let written = |(index, letter): (usize, char)| {
        if needs_it(index, letter) {
            letter.to_string().bytes().map(percent_encoding::percent_encode_byte).collect()
        } else {
            letter.to_string()
        }
    };
    name.char_indices().map(written).collect()
}

/// Names that share a folder. macOS and Windows ignore case, and macOS also how an accent is spelt.
#[derive(Debug)]
pub struct FileNames {
    spellings: HashMap<String, usize>,
}

impl FileNames {
    /// Each name is given once.
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let mut spellings = HashMap::new();
        for name in names {
            *spellings.entry(folded(name)).or_default() += 1;
        }
        Self { spellings }
    }

    /// Whether some file system takes another of the names for this one.
    pub(crate) fn collides(&self, name: &str) -> bool {
        self.spellings.get(&folded(name)).is_some_and(|count| *count > 1)
    }

    /// The name as a part of a path that is its own.
    pub fn of(&self, name: &str) -> String {
        if self.collides(name) { distinct(name, "") } else { path_safe(name) }
    }
}

/// By way of upper case, so that "ß" meets "ss".
fn folded(name: &str) -> String {
    name.to_uppercase().to_lowercase().nfd().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_that_would_clash_are_changed() {
        let wanted = [
            "Door",
            "door",
            "Hall",
            "caf\u{e9}",
            "cafe\u{301}",
            "aux",
            "COM1.x",
            "auxiliary",
            "manifest.json",
        ];
        let names = FileNames::new(wanted);
        let expected = [
            "%44oor",
            "%64oor",
            "Hall",
            "%63af%C3%A9",
            "%63afe%CC%81",
            "%61ux",
            "%43OM1.x",
            "auxiliary",
            "%6Danifest.json",
        ];
        assert_eq!(wanted.map(|name| names.of(name)), expected);
    }
}
