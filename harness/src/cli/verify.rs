//! `viewproof verify`

use std::path::{Path, PathBuf};

use serde_json::json;
use viewproof::verdict::Profile;
use viewproof::{Error, files};

use crate::console::Console;
use crate::{Input, Status};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// The picture to judge: sRGB, with the top row first
    image: PathBuf,
    /// The view that it shows [default: main, or the only one]
    #[arg(long, value_name = "NAME")]
    view: Option<String>,
    /// The frame that it shows
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    frame: u32,
    /// The subpixel bits of the device that drew it. With fewer than 8 it is held only to Vulkan's minimums
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u32).range(1..=16))]
    subpixel_bits: u32,
    /// The name of the adapter that drew it, for its row of the profile table
    #[arg(long, value_name = "NAME", conflicts_with = "subpixel_bits")]
    adapter: Option<String>,
}

pub fn run(arguments: &Arguments, out: &Path, console: &Console) -> Result<Status, Error> {
    // `render --frames` can run past a scene's own end, so any frame can be asked for.
    let scene = arguments.input.open(Some(arguments.frame))?;
    let picture = files::read_picture(&arguments.image)?;
    let profile = match &arguments.adapter {
        Some(name) => Profile::for_adapter(name, false).with_foreign_shaders(),
        None => Profile::for_subpixel_bits(arguments.subpixel_bits),
    };
    let verdict = viewproof::verify(&scene, arguments.view.as_deref(), arguments.frame, &picture, &profile)
        .map_err(|error| match error {
        Error::Input(cause) => Error::in_input(&arguments.image, cause),
        other => other,
    })?;
    let (image, text) = (arguments.image.display(), verdict.to_string());
    if verdict.passed() {
        console.say(format_args!("ok    {image} · {} · {text}", profile.name()));
    } else {
        let map = out.join("verify.png");
        files::write(&map, &files::png(&verdict.map())?)?;
        console.say(format_args!(
            "FAIL  {image} · {}\n      {}\n      the wrong pixels are red in {}",
            profile.name(),
            text.replace('\n', "\n      "),
            map.display()
        ));
    }
    console.json(&json!({
        "passed": verdict.passed(),
        "wrong_pixels": verdict.wrong_pixels(),
        "tight_fraction": verdict.tight_fraction(),
        "profile": profile.name(),
        "diagnosis": text,
    }));
    Ok(if verdict.passed() { Status::Held } else { Status::Failed })
}
