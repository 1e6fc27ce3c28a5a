//! What lasts from one start to the next.

use std::io::ErrorKind;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use viewproof_core::VideoMode;

use crate::{Error, files};

const FORMAT: u32 = 1;
pub(super) const PRIMARY: &str = "primary";
pub(super) const MAX_PIXEL_SCALE: u32 = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Settings {
    format: u32,
    pub mode: VideoMode,
    pub monitor: String,
    pub vsync: bool,
    pub pixel_scale: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            format: FORMAT,
            mode: VideoMode::Windowed,
            monitor: PRIMARY.into(),
            vsync: true,
            pixel_scale: 1,
        }
    }
}

fn path() -> Result<PathBuf, Error> {
    let folder = dirs::config_dir().ok_or(Error::Machine("this user has no config folder".into()))?;
    Ok(folder.join("viewproof").join("settings.toml"))
}

impl Settings {
    pub fn load() -> Result<Self, Error> {
        let path = path()?;
        let text = match std::fs::read_to_string(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            read => read.map_err(|cause| Error::in_input(&path, cause))?,
        };
        Self::parse(&text).map_err(|cause| {
            Error::in_input(
                &path,
                format_args!("{}\nmend the file, or remove it", cause.to_string().trim_end()),
            )
        })
    }

    fn parse(text: &str) -> Result<Self, Box<dyn std::error::Error>> {
        if let Some(format) = text
            .parse::<toml::Table>()?
            .get("format")
            .filter(|format| format.as_integer() != Some(FORMAT.into()))
        {
            return Err(format!("it has format {format}, and this Viewproof reads format {FORMAT}").into());
        }
        Ok(toml::from_str::<Self>(text)?.checked()?)
    }

    pub fn checked(self) -> Result<Self, Error> {
        match self.pixel_scale {
            1..=MAX_PIXEL_SCALE => Ok(self),
            other => {
                Err(Error::Input(format!("the pixel scale must be from 1 to {MAX_PIXEL_SCALE}, not {other}")))
            }
        }
    }

    pub fn save(&self) -> Result<(), Error> {
        files::write(&path()?, toml::to_string(self).expect("settings are plain data").as_bytes())
    }
}
