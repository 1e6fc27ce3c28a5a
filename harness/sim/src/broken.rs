//! A rule that was broken, and the run that breaks it.

use std::fmt;

use viewproof_core::output::Picture;
use viewproof_core::private::counted;

use crate::Trace;
use crate::rules;

/// A rule that a run broke.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Broken {
    /// The rule's name.
    pub rule: &'static str,
    /// What happened.
    pub message: String,
    /// The expected frame, if one is known and the actual one is wrong.
    pub expected: Option<Picture>,
    /// The wrong frame.
    pub actual: Option<Picture>,
    /// The column and row of each of its pixels that is wrong.
    pub wrong_pixels: Vec<[u32; 2]>,
}

pub(crate) type Checked<T = ()> = Result<T, Box<Broken>>;

impl Broken {
    pub(crate) fn new(rule: &'static str, message: impl fmt::Display) -> Box<Self> {
        Box::new(Self {
            rule,
            message: message.to_string(),
            expected: None,
            actual: None,
            wrong_pixels: Vec::new(),
        })
    }

    /// Names the frame's wrong pixels, unless it has none.
    pub(crate) fn in_pixels(
        rule: &'static str,
        frame: impl fmt::Display,
        (actual, expected): (Picture, Option<&Picture>),
        is_wrong: impl Fn([u32; 2], [u8; 4]) -> bool,
    ) -> Checked {
        let width = actual.size().width();
        let pixels = (0..).map(|index| [index % width, index / width]).zip(actual.pixels());
        let wrong = pixels.take(actual.size().area()).filter(|(at, pixel)| is_wrong(*at, **pixel));
        let wrong_pixels = Vec::from_iter(wrong.map(|(at, _)| at));
        let Some([x, y]) = wrong_pixels.first() else { return Ok(()) };
        let message =
            format!("{frame} has {}, the first at ({x}, {y})", counted(wrong_pixels.len(), "wrong pixel"));
        Err(Box::new(Self { rule, message, expected: expected.cloned(), actual: Some(actual), wrong_pixels }))
    }

    /// What the rule asks for, in a sentence.
    pub fn meaning(&self) -> &'static str {
        rules::meaning(self.rule).unwrap_or(self.rule)
    }
}

impl fmt::Display for Broken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.rule, self.message)
    }
}

impl std::error::Error for Broken {}

/// Returns the named rule as broken, with a formatted message, unless the condition holds.
macro_rules! check {
    ($condition:expr, $rule:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Broken::new($rule, format_args!($($message)+)));
        }
    };
}
pub(crate) use check;

pub(crate) trait Valid<T> {
    /// The simulator makes only valid calls, so an error breaks a rule.
    fn valid(self) -> Checked<T>;
}

impl<T, E: fmt::Display> Valid<T> for Result<T, E> {
    fn valid(self) -> Checked<T> {
        self.map_err(|error| Broken::new(rules::VALID_CALLS_SUCCEED, error))
    }
}

/// A shrunk run that breaks a rule. Its `Debug` form is its report, so that `?` and `unwrap` print that.
#[derive(Clone)]
#[non_exhaustive]
pub struct Failure {
    /// The shortest steps that were found.
    pub trace: Trace,
    /// What they break.
    pub broken: Box<Broken>,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seed {} · {}", self.trace.seed(), self.broken)?;
        self.trace.steps().zip(1..).try_for_each(|(step, number)| write!(f, "\n{number:4}. {step}"))
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Failure {}
