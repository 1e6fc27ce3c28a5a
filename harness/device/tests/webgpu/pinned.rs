//! What seeded programs draw, cost and are allowed changes only on purpose.
//!
//! Other tests hold that a range is wide enough and mostly tight. These show any change to one, for review.
//!
//! Each kind of result has its own snapshot and its own test, so accepting a reworded message cannot accept a changed
//! pixel. Only named values are pinned, so a new field of a report moves nothing.

use std::fmt::Write as _;
use std::sync::LazyLock;

use fastrand::Rng;
use viewproof_device::judging::Driver;
use viewproof_device::{Cost, PassCost, PassReport, Report, TestGpu, random};
use viewproof_reference::private::command::{Command, Output};
use wgpu::TextureAspect;
use xxhash_rust::xxh64::xxh64;

use crate::programs;
use crate::support::{Bench, alone};

/// `u` is in doubt by enough that a plain range is loose, so affine forms are used too. It lies between 0.5 and 0.6.
const EXPRESSIONS: &str = "u + x; u - u * x; u * u - u; x / u + u; (u + 3) % x - u; fract(3 * u) - u; abs(u - 0.56) - u;
    min(u, 0.56) - u; max(u, 1.1 - u) - u; clamp(u, 0.555, 0.7) - u; clamp(x, u, 0.56); mix(u, x, u) - u;
    smoothstep(0.1, x, u) - u; sqrt(u) - u; inverseSqrt(u) + u; exp(u) - u; exp2(-u) + u; log(u) - u; log2(u) - u;
    pow(u, x) - u; pow(max(u - 0.56, 0), x); sin(4 * u) + u; cos(4 * u) + u; tan(u); asin(u); acos(u); asin(u + x);
    atan(u); atan2(u, x); atan2(u, -x); atan2(-u, x - 1.25); atan2(x - 1.25, -u); sinh(u); cosh(u); tanh(u); asinh(u);
    acosh(u + 1); acosh(u); atanh(u); sign(u - 0.56); floor(100 * u); ceil(100 * u); round(100 * u); trunc(-100 * u);
    select(u, x, u < 0.56); select(u, x, u <= u + 0.001) - u; f32(i32(200 * u) * 3 + 1); f32(u32(200 * u) & 6);
    f32(u32(4000 * u) * 3 + 1); quantizeToF16(u); ldexp(x, 3); x / (u - 0.56); sqrt(u - 0.56)";

const PROGRAMS: u64 = 300;
const PROGRAMS_PER_LINE: usize = 10;

/// Each program on a test device, with the check of portability on.
static DRAWN: LazyLock<Vec<Drawn>> = LazyLock::new(|| (0..PROGRAMS).map(Drawn::new).collect());
/// The verdicts on each program's passes, on a device that flips bits.
static FLIPPED: LazyLock<Vec<Vec<PassReport>>> = LazyLock::new(|| (0..PROGRAMS).map(flipped).collect());

pub fn trials() -> Vec<libtest_mimic::Trial> {
    alone![pixels, costs, findings, flipped_bits_that_are_caught, the_range_of_each_operation, wording]
}

/// Flips one bit in some of the words that each pass writes.
struct Flipping {
    driver: Box<dyn Driver>,
    flip: fn(&mut Rng) -> u32,
    dice: Rng,
    has_run_a_pass: bool,
}

impl Driver for Flipping {
    fn run(&mut self, command: &Command) -> Result<(), String> {
        self.has_run_a_pass = matches!(command, Command::Pass { .. });
        self.driver.run(command)
    }

    fn read(&mut self, output: &Output) -> Result<Option<Vec<u32>>, String> {
        let mut words = self.driver.read(output)?;
        let flipped = words.iter_mut().flatten().filter(|_| self.has_run_a_pass);
        flipped.for_each(|word| *word ^= (self.flip)(&mut self.dice));
        Ok(words)
    }
}

fn flipping(gpu: &TestGpu, flip: fn(&mut Rng) -> u32) -> Bench {
    Bench::on(TestGpu::judged_through(gpu.adapter(), move |driver| {
        Box::new(Flipping { driver, flip, dice: Rng::with_seed(0), has_run_a_pass: false })
    }))
    .bounding_every_value()
}

/// The five renderers, and then random programs.
fn draw(bench: &Bench, number: u64) -> Vec<wgpu::Texture> {
    let renderer = match number {
        0 => programs::lit(bench, [48, 32], 1),
        1 => programs::panels(bench, [48, 32]),
        2 => programs::stenciled_cube(bench, [48, 32]),
        3 => programs::ray_marcher(bench, [24, 16]),
        4 => programs::blur(bench, [48, 32]),
        seed => return random::run(seed, &bench.device, &bench.queue),
    };
    vec![renderer()]
}

struct Drawn {
    texels: Vec<u8>,
    cost: Cost,
    report: Report,
}

impl Drawn {
    fn new(number: u64) -> Self {
        let gpu = if number % 3 == 2 { TestGpu::conforming(number) } else { TestGpu::reference() };
        gpu.check_portability(true);
        let bench = Bench::on(gpu.clone());
        let textures = draw(&bench, number);
        // The cost comes first, so that it does not count the test's own readback.
        let cost = bench.report().cost;
        let mut texels = Vec::new();
        for texture in &textures {
            if texture.usage().contains(wgpu::TextureUsages::COPY_SRC) {
                texels.extend(bench.read_texture(texture, TextureAspect::All));
            } else {
                texels.extend(gpu.picture(texture).expect("all of the work ran").pixels().as_flattened());
            }
        }
        // A difference between devices may become a finding only as a texture is read.
        Self { texels, cost, report: bench.report() }
    }
}

fn flipped(number: u64) -> Vec<PassReport> {
    let gpu = if number.is_multiple_of(2) { TestGpu::conforming(number) } else { TestGpu::reference() };
    let bench = flipping(&gpu, |dice| u32::from(dice.u8(..4) == 0) << dice.u32(..32));
    draw(&bench, number);
    let passes = bench.report().passes;
    assert!(number > 4 || passes.iter().any(|pass| pass.wrong > 0), "no flipped bit was caught");
    passes
}

/// A line for each ten programs, with the hash of what `observe` gives for them.
fn hashes<T>(programs: &[T], observe: impl Fn(&T) -> Vec<u8>) -> String {
    let mut lines = String::new();
    for (index, chunk) in programs.chunks(PROGRAMS_PER_LINE).enumerate() {
        let first = index * PROGRAMS_PER_LINE;
        let hash = chunk.iter().fold(0, |hash, program| xxh64(&observe(program), hash));
        _ = writeln!(lines, "programs {first} to {}: {hash:016x}", first + chunk.len() - 1);
    }
    lines
}

/// The snapshot's name leaves out the crate's, so both versions of wgpu are held to one file.
fn pin(name: &str, text: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(format!("pinned_{name}"), text));
}

fn bytes_of(counts: impl IntoIterator<Item = u64>) -> Vec<u8> {
    counts.into_iter().flat_map(u64::to_le_bytes).collect()
}

fn pixels() {
    pin("pixels", &hashes(&DRAWN, |drawn| drawn.texels.clone()));
}

fn costs() {
    let of_pass = |pass: &PassCost| {
        [
            pass.draws,
            pass.dispatches,
            pass.primitives,
            pass.fragments,
            pass.overdraw,
            pass.shader_steps,
            pass.texture_reads,
        ]
    };
    let of_program = |cost: &Cost| {
        let totals = [
            cost.draws,
            cost.dispatches,
            cost.primitives,
            cost.fragments,
            cost.overdraw,
            cost.shader_steps,
            cost.texture_reads,
            cost.bytes_uploaded,
            cost.bytes_copied,
            cost.bytes_read_back,
            cost.blocking_waits,
            cost.submissions,
            cost.pipelines_created,
            cost.buffers_created,
            cost.textures_created,
            cost.peak_bytes,
        ];
        bytes_of(totals.into_iter().chain(cost.passes.iter().flat_map(of_pass)))
    };
    pin("costs", &hashes(&DRAWN, |drawn| of_program(&drawn.cost)));
}

/// Findings are listed and not hashed, so that a review shows which came and which went.
fn findings() {
    let mut lines = String::new();
    for (number, drawn) in DRAWN.iter().enumerate() {
        for finding in &drawn.report.findings {
            let line = finding.line.map(|line| format!(", line {line}")).unwrap_or_default();
            _ = writeln!(
                lines,
                "program {number}, {:?}{line}: {} x{}",
                finding.pass, finding.kind, finding.count
            );
        }
    }
    pin("findings", &lines);
}

/// The lower a bit, the likelier that a range allows it. So the count of wrong values measures all the ranges' widths.
fn flipped_bits_that_are_caught() {
    let counts = |pass: &PassReport| [pass.written, pass.tight, pass.wrong, pass.unjudged];
    pin("flips", &hashes(&FLIPPED, |passes| bytes_of(passes.iter().flat_map(counts))));
}

/// Messages quote values, so this moves with most other snapshots. No other snapshot moves with a message.
fn wording() {
    let reports = hashes(&DRAWN, |drawn| drawn.report.to_string().into());
    let costs = hashes(&DRAWN, |drawn| drawn.cost.to_string().into());
    let failures =
        hashes(&FLIPPED, |passes| String::from_iter(passes.iter().map(PassReport::to_string)).into());
    pin("wording", &format!("Reports\n{reports}\nCosts\n{costs}\nFailures\n{failures}"));
}

/// The last number or range in a failure's first line, whatever the words around it are.
fn range_in(failure: &str) -> &str {
    let is_range = |word: &&str| word.split("..").all(|end| end.parse::<f32>().is_ok());
    let first_line = failure.lines().next().unwrap_or_default();
    first_line.split([' ', ',', ';', '(', ')']).rfind(is_range).expect("a failure shows its range")
}

fn the_range_of_each_operation() {
    let mut table = String::new();
    for expression in EXPRESSIONS.split(';').map(str::trim) {
        let text = format!(
            "@group(0) @binding(0) var<storage, read_write> result: f32;
            @group(0) @binding(1) var<storage> inputs: array<f32>;
            @compute @workgroup_size(1) fn main(@builtin(local_invocation_index) lane: u32) {{
                let x = inputs[lane];
                let u = 32 * sin(x / 71.4);
                result = {expression};
            }}"
        );
        // With the top bit of its exponent flipped, a result is wrong, and the failure shows its range.
        let bench = flipping(&TestGpu::reference(), |_| 1 << 30);
        let pipeline = bench.pipeline(&bench.wgsl(&text), None, &[]);
        bench.dispatch(&pipeline, [1; 3], &[0], &[bench.buffer(&[1.25f32]).as_entire_binding()]);
        let pass = bench.report().passes.into_iter().find(|pass| pass.label == "work").expect("it ran");
        _ = writeln!(table, "{expression}: {}", pass.failure.as_deref().map_or("not judged", range_in));
    }
    pin("ranges", &table);
}
