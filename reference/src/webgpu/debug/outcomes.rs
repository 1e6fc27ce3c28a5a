//! What becomes of each draw of a pass, and at which pixels.

use std::collections::BTreeMap;

use viewproof_base::Picture;

use super::DrawOutcome;
use crate::webgpu::command::Command;
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::{Context, Executor};
use crate::webgpu::render::draw_log::{DrawLog, Reach};

type Logged = (BTreeMap<u32, DrawOutcome>, Vec<Option<Reach>>);

impl Executor {
    /// Also returns each error of the pass.
    fn log_draws(
        &self,
        pass: &Command,
        lit: Option<[u32; 2]>,
    ) -> Result<(Logged, Vec<ExecutionError>), ExecutionError> {
        let Command::Pass { targets: Some(targets), commands, .. } = pass else {
            return Ok(Default::default());
        };
        let Some(size) = targets.size() else { return Ok(Default::default()) };
        let log = DrawLog::new(size, lit);
        let mut executor = self.fork();
        self.undoing(pass, |context| {
            executor.render(Context { draw_log: Some(&log), ..context }, targets, commands);
            Ok(())
        })?;
        Ok((log.finish(), executor.errors))
    }

    /// Returns one for each draw, and none for a compute pass.
    pub fn outcomes(&self, pass: &Command) -> Result<Vec<DrawOutcome>, ExecutionError> {
        let Command::Pass { targets: Some(targets), .. } = pass else { return Ok(Vec::new()) };
        let ((mut logged, _), errors) = self.log_draws(pass, None)?;
        let mut outcomes = Vec::new();
        pass.for_each_call(|call| outcomes.push(logged.remove(&call.number)));
        // A draw that cannot be run has one error in each view. Any other is of a fragment shader, and stops all draws.
        let refused = outcomes.iter().filter(|outcome| outcome.is_none()).count();
        let has_stopped = errors.len() > refused * targets.views().count();
        let mut causes = Vec::from_iter(errors.iter().map(|error| error.message.as_str()));
        causes.dedup();
        let failed = DrawOutcome { left_out: Some(causes.join("; ")), ..DrawOutcome::default() };
        let or_failed =
            |outcome: Option<DrawOutcome>| outcome.filter(|_| !has_stopped).unwrap_or_else(|| failed.clone());
        Ok(outcomes.into_iter().map(or_failed).collect())
    }

    /// Dims a picture of one view of a pass, and tints one draw's pixels: green where it was drawn, red where a test
    /// rejected it, and amber where its shader discarded it.
    pub fn light_up(
        &self,
        pass: &Command,
        draw: u32,
        view_index: u32,
        picture: &Picture,
    ) -> Result<Picture, ExecutionError> {
        let ((_, reaches), _) = self.log_draws(pass, Some([draw, view_index]))?;
        let width = picture.size().width() as usize;
        Ok(Picture::from_fn(picture.size(), |x, y| {
            let index = y as usize * width + x as usize;
            let tint: [u8; 3] = match reaches.get(index).copied().flatten() {
                Some(Reach::Drawn) => [20, 170, 50],
                Some(Reach::Rejected) => [170, 20, 20],
                Some(_) => [170, 120, 10],
                None => [0; 3],
            };
            let [r, g, b] = [0, 1, 2].map(|c| picture.pixels()[index][c] / 3 + tint[c]);
            [r, g, b, 255]
        }))
    }
}
