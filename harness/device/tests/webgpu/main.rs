//! The test device is WebGPU: it gives the specification's values, and so do the drivers.
//!
//! A test on the driver is listed as ignored if there is none, or if it lacks a feature.

mod bad_input;
mod builtins;
mod captures;
mod commands;
mod corpus;
mod costs;
mod digest;
mod faults;
mod formats;
mod history;
mod judged;
mod language;
mod output;
mod pinned;
mod portability;
mod programs;
mod quirks;
mod random_shaders;
mod random_states;
mod raster;
mod samplers;
mod simulation;
mod stored;
mod support;
mod supported;
mod vertices;

fn main() -> std::process::ExitCode {
    if bad_input::run_under_the_cap() {
        return std::process::ExitCode::SUCCESS;
    }
    let trials = [
        bad_input::trials(),
        builtins::trials(),
        captures::trials(),
        commands::trials(),
        corpus::trials(),
        costs::trials(),
        digest::trials(),
        faults::trials(),
        formats::trials(),
        history::trials(),
        judged::trials(),
        language::trials(),
        output::trials(),
        pinned::trials(),
        portability::trials(),
        quirks::trials(),
        random_shaders::trials(),
        random_states::trials(),
        raster::trials(),
        samplers::trials(),
        simulation::trials(),
        stored::trials(),
        supported::trials(),
        vertices::trials(),
    ];
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials.into_iter().flatten().collect())
        .exit_code()
}
