//! The test device is WebGPU: it gives the specification's values, and so do the drivers.
//!
//! A test on the driver is listed as ignored if there is none, or if it lacks a feature.
//!
//! Every module that is listed here runs on both versions of wgpu, through `wgpu31.rs` and `wgpu30.rs`. Write it for
//! wgpu 31, and put any line that differs in `since_31!` or `until_30!`. A module that others use is `pub(crate)`.

mod adapter;
mod appends;
mod bad_input;
mod blame;
mod builtins;
mod captures;
mod commands;
mod compared;
mod corpus;
mod costs;
mod digest;
mod exact;
mod fast_paths;
mod faults;
mod features;
mod formats;
mod frames;
pub(crate) mod history;
mod history_of_stores;
mod invariance;
mod invocations;
pub(crate) mod judged;
mod judged_as_asked;
mod language;
mod like_wgpu;
mod lines;
pub(crate) mod output;
mod pinned;
mod platforms;
pub(crate) mod portability;
pub(crate) mod programs;
mod quirks;
mod random_shaders;
mod random_states;
pub(crate) mod raster;
mod recorded;
pub(crate) mod samplers;
mod silence;
mod simulation;
pub(crate) mod stored;
pub(crate) mod support;
mod supported;
mod uniformity;
mod vertices;
mod witnesses;

pub(crate) fn run() -> std::process::ExitCode {
    if bad_input::run_under_the_cap() {
        return std::process::ExitCode::SUCCESS;
    }
    let trials = [
        adapter::trials(),
        appends::trials(),
        bad_input::trials(),
        blame::trials(),
        builtins::trials(),
        captures::trials(),
        commands::trials(),
        compared::trials(),
        corpus::trials(),
        costs::trials(),
        digest::trials(),
        exact::trials(),
        fast_paths::trials(),
        faults::trials(),
        features::trials(),
        formats::trials(),
        frames::trials(),
        history::trials(),
        history_of_stores::trials(),
        invariance::trials(),
        invocations::trials(),
        judged::trials(),
        judged_as_asked::trials(),
        language::trials(),
        like_wgpu::trials(),
        lines::trials(),
        output::trials(),
        pinned::trials(),
        platforms::trials(),
        portability::trials(),
        quirks::trials(),
        random_shaders::trials(),
        random_states::trials(),
        raster::trials(),
        recorded::trials(),
        samplers::trials(),
        silence::trials(),
        simulation::trials(),
        stored::trials(),
        supported::trials(),
        uniformity::trials(),
        vertices::trials(),
        witnesses::trials(),
    ];
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials.into_iter().flatten().collect())
        .exit_code()
}
