//! What a window asks of its monitor.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Invalid;
use crate::fault::invalid;

/// It is written `windowed` or `W:H:RATE`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum VideoMode {
    /// An ordinary window.
    #[default]
    Windowed,
    /// The whole monitor, at this width, height and rate in hertz.
    Fullscreen([u32; 3]),
}

impl VideoMode {
    /// The first of a monitor's modes with the least summed difference from this one. `None` for a window.
    ///
    /// ```
    /// use viewproof_core::VideoMode;
    ///
    /// let listed = [[1920, 1080, 60], [1280, 720, 144], [1280, 720, 60]];
    /// assert_eq!("1280:800:75".parse::<VideoMode>()?.nearest(listed, |mode| *mode), Some([1280, 720, 60]));
    /// # Ok::<(), viewproof_core::Invalid>(())
    /// ```
    pub fn nearest<T>(
        self,
        listed: impl IntoIterator<Item = T>,
        numbers: impl Fn(&T) -> [u32; 3],
    ) -> Option<T> {
        let Self::Fullscreen(wanted) = self else { return None };
        listed.into_iter().min_by_key(|mode| {
            wanted.iter().zip(numbers(mode)).map(|(a, b)| u64::from(a.abs_diff(b))).sum::<u64>()
        })
    }
}

impl FromStr for VideoMode {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.trim().eq_ignore_ascii_case("windowed") {
            return Ok(Self::Windowed);
        }
        let numbers: Option<Vec<u32>> =
            text.split(':').map(|part| part.trim().parse().ok().filter(|number| *number > 0)).collect();
        let mode = numbers.and_then(|numbers| numbers.try_into().ok()).map(Self::Fullscreen);
        mode.ok_or_else(|| {
            invalid(format!("a video mode is `windowed` or W:H:RATE, such as 1920:1080:60, not {text:?}"))
        })
    }
}

impl TryFrom<String> for VideoMode {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        text.parse()
    }
}

impl From<VideoMode> for String {
    fn from(mode: VideoMode) -> Self {
        mode.to_string()
    }
}

impl fmt::Display for VideoMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Windowed => f.write_str("windowed"),
            Self::Fullscreen([width, height, rate]) => write!(f, "{width}:{height}:{rate}"),
        }
    }
}
