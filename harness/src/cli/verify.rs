//! `viewproof verify`

use std::path::{Path, PathBuf};

use serde_json::json;
use viewproof::check::percent;
use viewproof::files::ForeignFrame;
use viewproof::verdict::Profile;
use viewproof::{Error, files};

use crate::console::Console;
use crate::{InputArguments, Status, parse_percent};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: InputArguments,
    /// The PNG to judge: sRGB, with the top row first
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
    /// Fail unless at least this share of the drawn pixels is tight
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    min_tight: Option<f64>,
}

pub fn run(arguments: &Arguments, out: &Path, console: &Console) -> Result<Status, Error> {
    // `render --frames` can run past a scene's own end, so any frame can be asked for.
    let scene = arguments.input.open(&arguments.input.options(Some(arguments.frame)), console)?;
    let ForeignFrame { picture, other_profile } = files::read_frame(&arguments.image)?;
    let profile = match &arguments.adapter {
        Some(name) => Profile::for_adapter(name, false).with_foreign_shaders(),
        None => Profile::for_subpixel_bits(arguments.subpixel_bits),
    };
    let verdict = viewproof::verify(&scene, arguments.view.as_deref(), arguments.frame, &picture, &profile)
        .map_err(|error| match error {
        Error::Input(cause) => Error::in_input(&arguments.image, cause),
        other => other,
    })?;
    let image = arguments.image.display();
    let text = verdict.to_string();
    // Numbers that pass are the renderer's own, whatever the file calls them.
    if let Some(profile) = other_profile.filter(|_| !verdict.passed()) {
        let cause = format!(
            "its colour profile is {profile}, not sRGB, so its numbers are not the renderer's: save the frame from \
             the renderer, or take the screenshot with the display set to sRGB"
        );
        return Err(Error::in_input(&arguments.image, cause));
    }
    let missed_floor =
        arguments.min_tight.filter(|floor| verdict.tight_drawn_fraction().is_none_or(|share| share < *floor));
    let passed = verdict.passed() && missed_floor.is_none();
    if let Some(floor) = missed_floor.filter(|_| verdict.passed()) {
        let floor = percent(floor);
        console.say(format_args!(
            "FAIL  {image} · {} · at least {floor} of the drawn pixels should be tight: {text}",
            profile.name()
        ));
    } else if passed {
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
        "passed": passed,
        "wrong_pixels": verdict.wrong_pixels(),
        "tight_fraction": verdict.tight_fraction(),
        "drawn_pixels": verdict.drawn_pixels(),
        "tight_drawn_fraction": verdict.tight_drawn_fraction(),
        "profile": profile.name(),
        "diagnosis": text,
    }));
    Ok(if passed { Status::Held } else { Status::Failed })
}
