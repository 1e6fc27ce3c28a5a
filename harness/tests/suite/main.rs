//! The whole product, through its library and its command.
//!
//! A test that needs an adapter or a program that the machine lacks is listed as ignored.

mod artifact;
mod as_any_program;
mod assertions;
mod bad_input;
mod canvases;
mod captures;
mod cases;
mod causes;
mod commands;
mod compatibility;
mod cost;
mod earlier_runs;
mod effects;
mod engine;
mod folders;
mod from_scratch;
mod generated;
mod gltf;
mod inspector;
mod judge;
mod kills;
mod known_flaws;
mod limits;
mod machines;
mod manual;
mod pinned;
mod real_cards;
mod real_files;
mod recording;
mod recovery;
mod reports;
mod review_decisions;
mod review_disk;
mod review_page;
mod review_text;
mod scene_events;
mod screens;
mod sequences;
mod serve;
mod shaders;
mod simulation;
mod snapshots;
mod support;
mod tightness;
mod verdict;
mod verdict_passes;
#[cfg(all(target_os = "linux", feature = "windows"))]
mod viewer;
mod vox;
mod wgpu_backend;
mod wide_snapshots;
mod worlds;

fn main() -> std::process::ExitCode {
    if assertions::run_as_users_test()
        || artifact::run_as_users_test()
        || causes::run_as_users_test()
        || inspector::run_as_users_test()
        || wide_snapshots::run_as_users_test()
        || sequences::run_as_users_test()
        || review_text::run_as_users_test()
    {
        return std::process::ExitCode::SUCCESS;
    }
    let trials = [
        artifact::trials(),
        as_any_program::trials(),
        assertions::trials(),
        bad_input::trials(),
        captures::trials(),
        cases::trials(),
        causes::trials(),
        inspector::trials(),
        wide_snapshots::trials(),
        sequences::trials(),
        known_flaws::trials(),
        commands::trials(),
        engine::trials(),
        from_scratch::trials(),
        gltf::trials(),
        pinned::trials(),
        real_files::trials(),
        real_cards::trials(),
        generated::trials(),
        judge::trials(),
        tightness::trials(),
        cost::trials(),
        review_page::trials(),
        review_decisions::trials(),
        review_disk::trials(),
        review_text::trials(),
        earlier_runs::trials(),
        folders::trials(),
        machines::trials(),
        reports::trials(),
        vox::trials(),
        scene_events::trials(),
        snapshots::trials(),
        verdict::trials(),
        wgpu_backend::trials(),
        serve::trials(),
        worlds::trials(),
        verdict_passes::trials(),
        shaders::trials(),
        screens::trials(),
        effects::trials(),
        canvases::trials(),
        simulation::trials(),
        recovery::trials(),
        recording::trials(),
        limits::trials(),
        kills::trials(),
        compatibility::trials(),
        manual::trials(),
        #[cfg(all(target_os = "linux", feature = "windows"))]
        viewer::trials(),
    ];
    if support::ADAPTER.is_none() {
        eprintln!(
            "no wgpu adapter was found, so wgpu draws on the test device, and tests of the command on wgpu are skipped"
        );
    }
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials.into_iter().flatten().collect())
        .exit_code()
}
