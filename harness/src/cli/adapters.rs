//! `viewproof adapters`

use serde_json::json;
use viewproof::device::{measure_precision, profile_for};
use viewproof::{Error, Gpu, OpenError};

use crate::Status;
use crate::console::Console;
use crate::thorough;

#[derive(clap::Args)]
pub struct Arguments {
    /// Also judge each adapter on random wgpu programs, for up to a minute, and print a table to send us
    #[arg(long)]
    thorough: bool,
    /// Run just this many programs, however long they take
    #[arg(long, value_name = "N", requires = "thorough")]
    programs: Option<u32>,
    /// The seed of the first program
    #[arg(long, value_name = "N", default_value_t = 0, requires = "thorough")]
    seed: u64,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Status, Error> {
    let mut status = Status::Held;
    let mut listed = Vec::new();
    let adapters = viewproof::chosen_adapters()?;
    if arguments.thorough && adapters.is_empty() {
        return Err(OpenError::NoAdapter.into());
    }
    for adapter in adapters {
        let info = adapter.get_info();
        // The probes would run on some adapters that `check` cannot draw with.
        let opened = Gpu::on_adapter(&adapter).map(drop).map_err(Error::from);
        let measured = opened.and_then(|()| measure_precision(&adapter).map_err(Error::Machine));
        let profile = profile_for(&info);
        let describe = |[subpixel, subtexel, mip]: [u32; 3], output: f32| {
            format!(
                "{subpixel} subpixel, {subtexel} subtexel and {mip} mip bits, and output within {output} of a level"
            )
        };
        let output_error = measured.as_ref().ok().map(|found| found.output_error());
        let declared = [profile.subpixel_bits(), profile.subtexel_bits(), profile.mip_bits()];
        let probed =
            measured.as_ref().map(|found| [found.subpixel_bits, found.subtexel_bits, found.mip_bits]);
        let quirks: Vec<String> = profile.quirks().iter().map(|quirk| format!("{quirk:?}")).collect();
        let holds = measured.as_ref().is_ok_and(|found| found.supports(&profile));
        console.say(format_args!(
            "{} ({:?}, {:?}) {}",
            info.name, info.backend, info.device_type, info.driver_info
        ));
        console.say(format_args!(
            "  profile  {}: {}",
            profile.name(),
            describe(declared, profile.output_error())
        ));
        if !quirks.is_empty() {
            console.say(format_args!("  quirks   {}", quirks.join(", ")));
        }
        console.say(match probed {
            Ok(bits) if holds => {
                format!("  probes   pass with {}", describe(bits, output_error.unwrap_or_default()))
            }
            Ok(bits) => {
                format!(
                    "  probes   pass only with {}, so `check` may raise false alarms",
                    describe(bits, output_error.unwrap_or_default())
                )
            }
            Err(error) => format!("  probes   could not run: {error}"),
        });
        status = status.max(if holds { Status::Held } else { Status::Failed });
        let trial = arguments
            .thorough
            .then(|| thorough::run(&adapter, arguments.seed, arguments.programs))
            .transpose()?;
        if let Some(trial) = &trial {
            console.say(trial);
            status = status.max(if trial.failures.is_empty() { Status::Held } else { Status::Failed });
        }
        let bits = |[subpixel, subtexel, mip]: [u32; 3]| json!({ "subpixel": subpixel, "subtexel": subtexel, "mip": mip });
        let thousandths = |levels: f32| (1000.0 * f64::from(levels)).round() / 1000.0;
        listed.push(json!({
            "name": info.name,
            "backend": info.backend.to_str(),
            "driver": info.driver_info,
            "profile": profile.name(),
            "profile_bits": bits(declared),
            "probed_bits": probed.ok().map(bits),
            "profile_output_error": thousandths(profile.output_error()),
            "probed_output_error": output_error.map(thousandths),
            "quirks": quirks,
            "thorough": trial,
        }));
    }
    if listed.is_empty() {
        console.say(OpenError::NoAdapter);
    }
    console.json(&json!({ "adapters": listed }));
    Ok(status)
}
