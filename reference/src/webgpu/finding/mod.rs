//! What is wrong with a program's work. Each kind is in `kinds.rs`.

pub(super) mod kinds;

use std::fmt;
use std::ops::Range;

use serde::Serialize;
use viewproof_base::counted;

pub use self::kinds::FindingKind;
use super::error::{ExecutionError, ExecutionErrorKind};

/// One thing that is wrong with a program's work, however often it happened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What sort of thing it is.
    pub kind: FindingKind,
    /// The label of the first pass in which it happened. A refused call has none.
    pub pass: String,
    /// In the shader's source, from 1.
    pub line: Option<u32>,
    /// What happened, and with which values.
    pub message: String,
    /// In how many invocations, or at how many samples.
    pub count: u64,
    /// Where it first happened, such as `draw 2, pixel (31, 9)`.
    pub example: Option<String>,
    #[serde(skip)]
    pub(crate) excerpt: Option<Excerpt>,
    #[serde(skip)]
    pub(crate) help: Option<&'static str>,
}

/// A line of a shader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Excerpt {
    pub file: String,
    pub line: String,
    /// In bytes.
    pub marked: Range<usize>,
}

impl Finding {
    pub(crate) fn new(kind: FindingKind, message: String) -> Self {
        Self {
            kind,
            pass: String::new(),
            line: None,
            message,
            count: 1,
            example: None,
            excerpt: None,
            help: None,
        }
    }

    /// Describes a call that wgpu did not carry out.
    #[doc(hidden)]
    pub fn refused(cause: String) -> Self {
        let help = "mend the call. If the test expects the error, take it with an error scope";
        Self { help: Some(help), ..Self::new(FindingKind::Refused, cause) }
    }

    #[cfg(feature = "scenes")]
    pub(crate) fn placed(mut self, pass: &str, file: &str) -> Self {
        if let Some(excerpt) = &mut self.excerpt {
            excerpt.file = file.into();
        }
        Self { pass: pass.into(), ..self }
    }

    /// Whether some work was left undone.
    #[doc(hidden)]
    pub fn is_work_not_run(&self) -> bool {
        self.kind.is_work_not_run()
    }

    /// Lists it, or counts it with an earlier one that it repeats.
    #[doc(hidden)]
    pub fn add_to(self, findings: &mut Vec<Self>) {
        match findings.iter_mut().find(|earlier| earlier.repeats(&self)) {
            Some(earlier) => earlier.count += self.count,
            None => findings.push(self),
        }
    }

    /// Whether the two are of one kind and one line, or else of one pass and message.
    pub(crate) fn repeats(&self, other: &Self) -> bool {
        let headline = |finding: &Self| finding.message.split(": ").next().map(String::from);
        (self.kind, self.line) == (other.kind, other.line)
            && match (&self.excerpt, &other.excerpt) {
                (Some(own), Some(other)) => own.line == other.line,
                _ if self.is_work_not_run() => self.message == other.message,
                _ => self.pass == other.pass && headline(self) == headline(other),
            }
    }

    /// Whether its line has a comment such as `// viewproof: allow(domain, overflow)`.
    pub(crate) fn is_allowed_by_comment(&self) -> bool {
        let allowed = || {
            let (_, comment) = self.excerpt.as_ref()?.line.split_once("viewproof:")?;
            let (kinds, _) = comment.trim_start().strip_prefix("allow(")?.split_once(')')?;
            Some(kinds.split(',').any(|kind| kind.trim() == self.kind.to_string()))
        };
        allowed() == Some(true)
    }
}

impl ExecutionError {
    /// As a finding of the pass with this label.
    pub fn in_pass(self, label: &str) -> Finding {
        Finding { pass: label.into(), ..self.into() }
    }
}

impl From<ExecutionError> for Finding {
    fn from(ExecutionError { kind, line, message }: ExecutionError) -> Self {
        let kind =
            if kind == ExecutionErrorKind::Budget { FindingKind::Budget } else { FindingKind::Unsupported };
        Self { line, ..Self::new(kind, message) }
    }
}

/// `pass "shadow"`, for a message.
pub fn pass_named(label: &str) -> String {
    if label.is_empty() { "a pass with no label".into() } else { format!("pass {label:?}") }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { kind, message, .. }, pass) = (self, pass_named(&self.pass));
        let margin = " ".repeat(self.line.map_or(1, |line| line.to_string().len()));
        // A shader's fault of uniformity lies in its text. It has a chain of causes, one to a line, and no count.
        let chain = message.split_once('\n').filter(|_| *kind == FindingKind::Uniformity);
        let message = chain.map_or(message.as_str(), |(headline, _)| headline);
        if let Some((Excerpt { file, line, marked }, number)) = self.excerpt.as_ref().zip(self.line) {
            let (headline, values) = message.split_once(": ").unwrap_or((message, ""));
            let [before, width] = [0..marked.start, marked.clone()].map(|part| line[part].chars().count());
            let file = if file.is_empty() { "shader" } else { file };
            writeln!(f, "{kind}: {headline}, in {pass}\n{margin}┌─ {file}:{number}:{}", before + 1)?;
            writeln!(f, "{number}│ {}", line.replace('\t', " "))?;
            write!(f, "{}", format!("{margin}│ {:before$}{:^<width$} {values}", "", "^").trim_end())?;
        } else if *kind == FindingKind::Refused {
            write!(f, "{kind}: {message}")?;
        } else {
            let line = self.line.map(|line| format!(", at line {line}")).unwrap_or_default();
            write!(f, "{kind}: {message}{line}, in {pass}")?;
        }
        match chain {
            Some((_, steps)) => steps.lines().try_for_each(|step| write!(f, "\n{margin}= {step}"))?,
            None => write!(f, "\n{margin}= it happened {}", counted(self.count as usize, "time"))?,
        }
        self.example.iter().try_for_each(|example| write!(f, ", first in {example}"))?;
        self.help.iter().try_for_each(|help| write!(f, "\n{margin}= help: {help}"))
    }
}
