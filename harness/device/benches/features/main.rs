//! Times one feature at a time, in CPU time, on the test device and on each driver. Words pick rows by their names.

#[path = "../../tests/webgpu/support/bench.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod bench;
mod calls;
mod compute;
#[path = "../../tests/webgpu/support/drawing.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod drawing;
mod geometry;
mod optional;
mod textures;

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use viewproof_device::TestGpu;
use wgpu::BindingResource;

use self::bench::Bench;
use self::drawing::{Drawing, Target};

/// The side of each target and each dispatch.
const SIDE: u32 = 512;
/// The devices take turns for this many rounds, so that a busy spell of a shared machine falls on them all.
const ROUNDS: usize = 4;
/// The least time of all runs counts, since such a machine only ever adds time.
const RUNS_PER_ROUND: usize = 3;

/// Records and submits one run of a row.
type Work<'a> = Box<dyn Fn() + 'a>;

struct Row {
    name: String,
    /// A driver that lacks any of them is left out.
    needs: wgpu::Features,
    /// So is one that lacks this count of samples.
    samples: u32,
    prepare: Box<dyn Fn(&Bench) -> Work<'_>>,
}

fn row(name: impl Into<String>, prepare: impl Fn(&Bench) -> Work<'_> + 'static) -> Row {
    Row { name: name.into(), needs: wgpu::Features::empty(), samples: 1, prepare: Box::new(prepare) }
}

/// Returns one pass of this shader, in which `record` draws.
fn pass<'a>(
    bench: &'a Bench,
    drawing: &Drawing<'_>,
    text: &str,
    resources: &[BindingResource<'_>],
    record: impl Fn(&mut wgpu::RenderPass<'_>) + 'a,
) -> Work<'a> {
    let pipeline = drawing.build(bench, text);
    let target = Target::new(bench, drawing, [SIDE; 2]);
    let group = (!resources.is_empty()).then(|| bench.group(&pipeline.get_bind_group_layout(0), resources));
    Box::new(move || {
        target.pass(&pipeline, |pass| {
            if let Some(group) = &group {
                pass.set_bind_group(0, group, &[]);
            }
            record(pass);
        })
    })
}

/// Covers the target once for each instance, each nearer than the last, and passes `uv` on.
const LAYERS: &str = "struct Varyings { @builtin(position) at: vec4f, @location(0) uv: vec2f }
@vertex fn layers(@builtin(vertex_index) corner: u32, @builtin(instance_index) layer: u32) -> Varyings {
    let uv = vec2f(vec2u(corner & 1, corner >> 1)) * 2;
    return Varyings(vec4f(uv * 2 - 1, 0.9 - 0.1 * f32(layer), 1), uv);
}";

fn cpu_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().expect("it is not negative")
}

/// Returns the row's time on each device.
fn milliseconds(row: &Row, benches: &[&Bench]) -> Vec<f64> {
    let works = Vec::from_iter(benches.iter().map(|bench| (row.prepare)(bench)));
    let mut times = vec![f64::INFINITY; benches.len()];
    for _ in 0..ROUNDS {
        for ((bench, work), least) in benches.iter().zip(&works).zip(&mut times) {
            for _ in 0..RUNS_PER_ROUND {
                let start = cpu_time();
                work();
                bench.device.poll(wgpu::PollType::wait_indefinitely()).expect("the work ends");
                *least = least.min(1e3 * (cpu_time() - start).as_secs_f64());
            }
        }
    }
    times
}

fn main() {
    let words = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with("--")));
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = wgpu::InstanceFlags::empty();
    let adapters =
        pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(wgpu::Backends::PRIMARY));
    let drivers =
        Vec::from_iter(adapters.iter().filter_map(|adapter| Some((adapter, Bench::on_driver(adapter)?))));
    println!(
        "Milliseconds of CPU time on the test device, on the fastest of {} drivers, and the ratio",
        drivers.len()
    );

    let rows = [textures::rows(), compute::rows(), geometry::rows(), optional::rows(), calls::rows()]
        .into_iter()
        .flatten();
    let mut ratios = Vec::new();
    for row in rows.filter(|row| words.is_empty() || words.iter().any(|word| row.name.contains(word))) {
        let reference = Bench::on(TestGpu::reference());
        let able = drivers.iter().filter(|(adapter, driver)| {
            let flags = adapter.get_texture_format_features(wgpu::TextureFormat::Rgba8Unorm).flags;
            driver.device.features().contains(row.needs) && flags.sample_count_supported(row.samples)
        });
        let benches = Vec::from_iter(std::iter::once(&reference).chain(able.map(|(_, driver)| driver)));
        let times = milliseconds(&row, &benches);
        reference.report().assert_clean();
        let ours = times[0];
        match times[1..].iter().copied().reduce(f64::min) {
            Some(theirs) => {
                println!("{:<44} {ours:>8.3} {theirs:>8.3} {:>6.2}", row.name, theirs / ours);
                ratios.push((theirs / ours, row.name));
            }
            None => println!("{:<44} {ours:>8.3} not compared: no adapter can run it", row.name),
        }
    }
    ratios.sort_by(|a, b| a.0.total_cmp(&b.0));
    if let Some((least, name)) = ratios.first() {
        let slow = ratios.iter().filter(|(ratio, _)| *ratio < 0.75).count();
        let median = ratios[ratios.len() / 2].0;
        println!(
            "Of {} rows the median is {median:.2}, {slow} are under 0.75, and the least is {least:.2}: {name}",
            ratios.len()
        );
    }
}
