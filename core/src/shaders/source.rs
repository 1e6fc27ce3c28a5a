//! `#pragma variant N NAME` lines, which become constants.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use viewproof_base::wgsl_depth;

/// What is wrong with a shader, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct ShaderError {
    /// The source's name.
    pub file: Arc<str>,
    /// From 1, unless the fault is the whole file's.
    pub line: Option<usize>,
    /// The cause.
    pub message: String,
}

impl fmt::Display for ShaderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}, line {line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Variant {
    index: u32,
    name: String,
    /// Its line in the text, less the line's ending.
    span: Range<usize>,
}

/// WGSL with its variants found.
#[derive(Clone, PartialEq, Eq)]
pub struct ShaderSource {
    file: Arc<str>,
    text: String,
    variants: Vec<Variant>,
}

impl fmt::Debug for ShaderSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ShaderSource({:?})", self.file)
    }
}

/// Ends every line with LF or CR LF. WGSL has six more line breaks, but naga numbers its lines by LF alone.
fn with_line_feeds(text: &str) -> String {
    const OTHER_BREAKS: [char; 6] = ['\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];
    let stretches = text.split("\r\n").map(|stretch| stretch.replace(OTHER_BREAKS, "\n"));
    Vec::from_iter(stretches).join("\r\n")
}

impl ShaderSource {
    /// The most variants that one source may declare.
    pub const MAX_VARIANTS: usize = 256;

    /// `file` names it in errors. Indices may have gaps, but neither an index nor a name may repeat.
    /// It also refuses chains of operators or of `else if` that would overflow the compiler's stack.
    pub fn parse(file: &str, text: &str) -> Result<Self, ShaderError> {
        let text = with_line_feeds(text.trim_start_matches('\u{feff}'));
        let mut source = Self { file: file.into(), text: text.clone(), variants: Vec::new() };
        wgsl_depth::check(&text).map_err(|error| source.error(Some(error.line), error.limit.to_string()))?;
        let mut start = 0;
        for (line, number) in text.split_inclusive('\n').zip(1..) {
            if line.trim_start().starts_with("#pragma") {
                let declared = source.declare(line, start..start + line.trim_end().len());
                declared.map_err(|message| source.error(Some(number), message))?;
            }
            start += line.len();
        }
        Ok(source)
    }

    fn declare(&mut self, line: &str, span: Range<usize>) -> Result<(), String> {
        let words: Vec<&str> = line.split("//").next().unwrap_or(line).split_whitespace().collect();
        let ["#pragma", "variant", index, name] = words[..] else {
            return Err("a pragma must read `#pragma variant N NAME`".into());
        };
        let index = index
            .parse()
            .map_err(|_| format!("a variant's index is a whole number from 0, not `{index}`"))?;
        let is_word = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        if !is_word || !name.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
            return Err(format!(
                "a variant's name is a letter and then letters, digits or `_`, not `{name}`"
            ));
        }
        match self.variants.iter().find(|earlier| earlier.index == index || earlier.name == name) {
            Some(earlier) => Err(format!("variant {} {} is already declared", earlier.index, earlier.name)),
            None if self.variants.len() == Self::MAX_VARIANTS => {
                Err(format!("the limit is {} variants", Self::MAX_VARIANTS))
            }
            None => {
                self.variants.push(Variant { index, name: name.into(), span });
                Ok(())
            }
        }
    }

    /// The name that it was parsed under.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// Each variant's index and name, in the order of their lines.
    pub fn variants(&self) -> impl Iterator<Item = (u32, &str)> {
        self.variants.iter().map(|variant| (variant.index, &*variant.name))
    }

    /// Plain WGSL, with each pragma replaced by a constant on the same line. `value` gets an index and a name.
    pub fn specialize(&self, value: impl Fn(u32, &str) -> i32) -> String {
        let mut text = self.text.clone();
        for Variant { index, name, span } in self.variants.iter().rev() {
            text.replace_range(span.clone(), &format!("const {name} = {};", value(*index, name)));
        }
        text
    }

    /// An error in this source. A line past its end is taken to mean the whole file.
    pub fn error(&self, line: Option<usize>, message: impl Into<String>) -> ShaderError {
        let line = line.filter(|line| *line <= self.text.lines().count());
        ShaderError { file: self.file.clone(), line, message: message.into() }
    }
}
