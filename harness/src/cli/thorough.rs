//! `viewproof adapters --thorough`

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use serde::Serialize;
use viewproof::device::{TestGpu, random, wgpu};
use viewproof::{Error, check};

use crate::console::Progress;

const USUAL_PROGRAMS: u32 = 300;
const USUAL_TIME: Duration = Duration::from_secs(60);
/// It stops after this many.
const MAX_FAILURES: usize = 10;

#[derive(Serialize)]
pub struct Trial {
    probes: BTreeMap<&'static str, String>,
    rows: Vec<Row>,
    pub failures: Vec<String>,
}

#[derive(Default, Serialize)]
struct Row {
    name: String,
    programs: u32,
    failed: u32,
    written: u64,
    tight: u64,
    unjudged: u64,
}

struct Opened {
    gpu: TestGpu,
    device: wgpu::Device,
    queue: wgpu::Queue,
}

impl Opened {
    fn new(adapter: &wgpu::Adapter) -> Result<Self, Error> {
        let gpu = TestGpu::judged(adapter.clone());
        // A card that nobody has measured is a test of the ranges too.
        gpu.bound_every_value(true);
        let descriptor =
            wgpu::DeviceDescriptor { required_limits: gpu.adapter().limits(), ..Default::default() };
        let opened = pollster::block_on(gpu.adapter().request_device(&descriptor));
        let (device, queue) =
            opened.map_err(|error| Error::Machine(format!("the adapter cannot be opened: {error}")))?;
        Ok(Self { gpu, device, queue })
    }

    /// Returns the failure, if there is one. Judging then starts afresh, since a report keeps only its first failure.
    fn judge(
        &mut self,
        adapter: &wgpu::Adapter,
        row: &mut Row,
        program: impl FnOnce(&wgpu::Device, &wgpu::Queue),
    ) -> Result<Option<String>, Error> {
        let before = self.gpu.report().total;
        program(&self.device, &self.queue);
        let report = self.gpu.report();
        row.programs += 1;
        row.written += report.total.written - before.written;
        row.tight += report.total.tight - before.tight;
        row.unjudged += report.total.unjudged - before.unjudged;
        if report.clean {
            return Ok(None);
        }
        row.failed += 1;
        *self = Self::new(adapter)?;
        Ok(report
            .first_wrong
            .map(|pass| pass.to_string())
            .or(report.findings.first().map(ToString::to_string)))
    }
}

pub fn run(adapter: &wgpu::Adapter, first_seed: u64, programs: Option<u32>) -> Result<Trial, Error> {
    let started = Instant::now();
    let mut opened = Opened::new(adapter)?;
    let probes = opened.gpu.profile().iter().flat_map(|profile| profile.probed()).collect();
    let mut trial = Trial { probes, rows: Vec::new(), failures: Vec::new() };
    for assumption @ random::Assumption { name, .. } in random::ASSUMPTIONS {
        let row = trial.rows.push_mut(Row { name: name.into(), ..Row::default() });
        let failure = opened.judge(adapter, row, |device, queue| assumption.draw(device, queue))?;
        trial.failures.extend(failure.map(|failure| format!("{name}: {failure}")));
    }
    let row = trial
        .rows
        .push_mut(Row { name: format!("random programs from seed {first_seed}"), ..Row::default() });
    let count = programs.unwrap_or(USUAL_PROGRAMS);
    let mut progress = Progress::new("random programs");
    while row.programs < count
        && trial.failures.len() < MAX_FAILURES
        && (programs.is_some() || started.elapsed() < USUAL_TIME)
    {
        let seed = first_seed.wrapping_add(row.programs.into());
        let failure = opened.judge(adapter, row, |device, queue| drop(random::run(seed, device, queue)))?;
        trial.failures.extend(failure.map(|failure| format!("seed {seed}: {failure}")));
        progress.set(row.programs, count);
    }
    Ok(trial)
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, found) in &self.probes {
            writeln!(f, "  {name:<9}  {found}")?;
        }
        writeln!(f)?;
        writeln!(
            f,
            "| Viewproof {:<31} | Programs | Failed |  Tight | Not judged |",
            env!("CARGO_PKG_VERSION")
        )?;
        writeln!(f, "|{:-<43}|---------:|-------:|-------:|-----------:|", "")?;
        for Row { name, programs, failed, written, tight, unjudged } in &self.rows {
            let [tight, unjudged] =
                [tight, unjudged].map(|part| check::percent(*part as f64 / (*written).max(1) as f64));
            writeln!(f, "| {name:<41} | {programs:>8} | {failed:>6} | {tight:>6} | {unjudged:>10} |")?;
        }
        self.failures.iter().try_for_each(|failure| write!(f, "\n{failure}\n"))
    }
}
