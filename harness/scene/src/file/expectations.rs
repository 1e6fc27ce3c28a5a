//! From `[[expect]]` tables to expectations.

use super::Reader;
use super::tables::ExpectTable;
use super::view_effects::name_in;
use crate::error::{Result, ensure};
use crate::expect::{Counter, Expectation, Expected};

impl Reader {
    pub(super) fn read_expect(&self, table: &ExpectTable, frames: u32) -> Result<Vec<Expectation>> {
        let frame = table.frame.unwrap_or(frames);
        ensure!(
            (1..=frames).contains(&frame),
            "frame {frame} is never drawn: the scene has frames 1 to {frames}"
        );
        table
            .view
            .as_deref()
            .filter(|name| !self.windows.has(name))
            .map(|view| self.views.index(view))
            .transpose()?;
        let per_scene = table.samples.is_some() || table.uploads.is_some();
        ensure!(
            !(per_scene && table.view.is_some()),
            "`samples` and `uploads` count the whole scene, so they take no `view`"
        );
        let of_window = table.view.as_ref().is_some_and(|name| self.windows.has(name));
        ensure!(!of_window || (table.draws.is_none() && table.captures.is_none()), "a window has no counts");
        let counts = [
            (Counter::Draws, table.draws),
            (Counter::Samples, table.samples),
            (Counter::Uploads, table.uploads),
            (Counter::Captures, table.captures),
        ];
        let mut expected: Vec<_> = counts
            .into_iter()
            .filter_map(|(counter, count)| Some(Expected::Count(counter, count?)))
            .collect();
        match (table.srgb, table.pixel, table.count, &table.view) {
            (None, None, None, _) => {}
            (Some(srgb), Some(pixel), None, Some(_)) => expected.push(Expected::Pixel(pixel.0, srgb.0)),
            (Some(srgb), None, Some(count), Some(_)) => expected.push(Expected::Pixels(count, srgb.0)),
            _ => return Err("a colour needs `view` and `srgb`, and one of `pixel` and `count`".into()),
        }
        if table.picked.is_some() || table.block.is_some() {
            ensure!(table.view.is_some(), "`picked` and `block` need `view`");
            let view = self.views.index(table.view.as_deref().unwrap_or_default())?;
            ensure!(
                self.views.entries[view].1.pick.is_some(),
                "`picked` and `block` need a view that has `pick`"
            );
            let model = name_in("picked", &table.picked)?.map(str::to_owned);
            if table.picked.is_some() {
                expected.push(Expected::Picked(model));
            }
            expected.extend(table.block.map(|block| Expected::Block(block.0)));
        }
        ensure!(!expected.is_empty(), "it expects nothing");
        Ok(expected
            .into_iter()
            .map(|expected| Expectation { frame, view: table.view.clone(), expected })
            .collect())
    }
}
