//! Each pass's findings and verdict. They take far longer than drawing, so a thread works them out while the page is open.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use serde::Serialize;
use viewproof_core::output::Picture;
use viewproof_core::private::lock;
use viewproof_device::{PassReport, Report, TestGpu};
use viewproof_reference::private::verdict::Doubt;

use super::Inspector;
use crate::captures;

#[derive(Default, Serialize)]
pub(super) struct PassChecks {
    findings: Vec<String>,
    verdict: Option<PassReport>,
    #[serde(skip)]
    doubts: Vec<([i32; 2], Doubt)>,
}

#[derive(Default, Serialize)]
pub(super) struct Checks {
    /// What is judged, once that has begun.
    adapter: Option<String>,
    /// How many passes have been looked at for findings, and how many judged.
    progress: [usize; 2],
    is_done: bool,
    failure: Option<String>,
    passes: BTreeMap<usize, PassChecks>,
}

impl Checks {
    /// The thread ends when the result is dropped.
    pub fn start(inspector: &Inspector) -> Arc<Mutex<Self>> {
        let checks = Arc::<Mutex<Self>>::default();
        let capture = inspector.capture.clone();
        let shared = Arc::downgrade(&checks);
        let steps = Vec::from_iter(inspector.passes.iter().map(|pass| pass.step));
        std::thread::spawn(move || {
            let run = |gpu: TestGpu| {
                gpu.replay(&capture, |step| {
                    update(&shared, |checks| checks.add(&steps, step, gpu.take_report()))
                })
            };
            let portable = TestGpu::in_the_background(None);
            portable.check_portability(true);
            let outcome = run(portable).and_then(|_| {
                // With no adapter, the reference still shows where a verdict would be loose.
                let judged = TestGpu::in_the_background(Some(
                    captures::adapter().unwrap_or(TestGpu::reference().adapter()),
                ));
                judged.list_doubts();
                run(judged)
            });
            update(&shared, |checks| {
                checks.is_done = true;
                checks.failure = outcome.err().map(|cause| cause.to_string());
            });
        });
        checks
    }

    /// What is found in a copy goes with the pass before it.
    fn add(&mut self, pass_steps: &[usize], step: usize, report: Report) {
        let done = pass_steps.partition_point(|pass| *pass <= step);
        self.progress[usize::from(report.adapter.is_some())] = done;
        let pass = self.passes.entry(done.saturating_sub(1)).or_default();
        pass.findings.extend(report.findings.iter().map(ToString::to_string));
        match pass_steps.binary_search(&step) {
            Ok(_) => {
                pass.verdict = report.passes.last().cloned();
                pass.doubts = report.doubts;
            }
            Err(_) => pass.findings.extend(report.first_wrong.map(|copy| copy.to_string())),
        }
        self.adapter = report.adapter;
    }

    /// The picture dimmed, with wrong pixels in red, loose ones in blue, and those that are not judged in amber.
    pub fn map(&self, pass: usize, picture: &Picture) -> Picture {
        let width = picture.size().width() as usize;
        let mut pixels =
            Vec::from_iter(picture.pixels().iter().map(|&[r, g, b, _]| [r / 3, g / 3, b / 3, 255]));
        for &([x, y], doubt) in self.passes.get(&pass).iter().flat_map(|pass| &pass.doubts) {
            if let Some(pixel) = pixels.get_mut(y as usize * width + x as usize) {
                *pixel = match doubt {
                    Doubt::Wrong => [255, 40, 40, 255],
                    Doubt::Loose => [70, 130, 255, 255],
                    Doubt::Unjudged => [255, 190, 40, 255],
                };
            }
        }
        Picture::from_fn(picture.size(), |x, y| pixels[y as usize * width + x as usize])
    }
}

/// Applies a change to the checks. Returns `false` if nobody wants them any more.
fn update(checks: &Weak<Mutex<Checks>>, change: impl FnOnce(&mut Checks)) -> bool {
    checks.upgrade().map(|checks| change(&mut lock(&checks))).is_some()
}
