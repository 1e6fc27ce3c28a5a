//! What seeded programs draw, cost and are allowed changes only on purpose.
//!
//! Other tests hold that a range is wide enough and mostly tight. These show any change to one, for review.

use std::fmt::Write as _;

use fastrand::Rng;
use viewproof_device::judging::Driver;
use viewproof_device::{TestGpu, random};
use viewproof_reference::private::{Command, Output};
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

pub fn trials() -> Vec<libtest_mimic::Trial> {
    alone![pictures_findings_and_costs, flipped_bits_that_are_caught, the_range_of_each_operation]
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

/// A line for each ten programs, with the hash of what `observe` gives for them.
fn hashes(programs: u64, observe: impl Fn(u64) -> Vec<u8>) -> String {
    let line = |first: u64| {
        let hash = (first..first + 10).fold(0, |hash, number| xxh64(&observe(number), hash));
        format!("programs {first} to {}: {hash:016x}\n", first + 9)
    };
    (0..programs).step_by(10).map(line).collect()
}

fn pictures_findings_and_costs() {
    let observe = |number: u64| {
        let gpu = if number % 3 == 2 { TestGpu::conforming(number) } else { TestGpu::reference() };
        gpu.check_portability(true);
        let bench = Bench::on(gpu.clone());
        let words = |texture: &wgpu::Texture| match texture.usage().contains(wgpu::TextureUsages::COPY_SRC) {
            true => bench.read_texture(texture, TextureAspect::All),
            false => gpu.picture(texture).map_or(Vec::new(), |picture| picture.pixels().concat()),
        };
        let pictures = Vec::from_iter(draw(&bench, number).iter().map(words));
        let (report, json) = (bench.report(), serde_json::to_vec(&bench.report()).expect("it is plain data"));
        [pictures.concat(), report.to_string().into(), json].concat()
    };
    insta::assert_snapshot!("pictures", hashes(300, observe));
}

/// The lower a bit, the likelier that a range allows it. So the count of wrong values measures all the ranges' widths.
fn flipped_bits_that_are_caught() {
    let observe = |number: u64| {
        let gpu = if number.is_multiple_of(2) { TestGpu::conforming(number) } else { TestGpu::reference() };
        let bench = flipping(&gpu, |dice| u32::from(dice.u8(..4) == 0) << dice.u32(..32));
        draw(&bench, number);
        let passes = bench.report().passes;
        assert!(number > 4 || passes.iter().any(|pass| pass.wrong > 0), "no flipped bit was caught");
        serde_json::to_vec(&passes).expect("it is plain data")
    };
    insta::assert_snapshot!("flips", hashes(300, observe));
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
        let range = pass.failure.as_ref().and_then(|failure| failure.lines().next()?.split_once("allowed "));
        _ = writeln!(table, "{expression}: {}", range.map_or("not judged", |(_, range)| range));
    }
    insta::assert_snapshot!("ranges", table);
}
