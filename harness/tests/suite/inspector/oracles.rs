//! Answers that are found in one way are held to the same answers found in another.

use serde_json::json;
use viewproof::captures;
use viewproof::device::{TestGpu, random};
use viewproof::inspect::{Fate, Inspector, Invocation};

use super::workshop;
use crate::support::{Outcome, always};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    always![
        a_draw_s_counts_are_those_of_its_pixels_histories,
        a_lookup_s_weighted_texels_sum_to_its_result,
        each_stored_word_leads_to_its_invocation,
    ]
}

/// The counts come from the stages that draw whole tiles, and a history draws one sample at a time.
fn a_draw_s_counts_are_those_of_its_pixels_histories() -> Outcome {
    let mut totals = [0; 2];
    for seed in 1..=12 {
        let gpu = TestGpu::reference();
        let (device, queue) = gpu.open();
        random::run(seed, &device, &queue);
        let inspector = Inspector::new(gpu.capture()?)?;
        let (pass, [width, height]) =
            inspector.passes().iter().find_map(|pass| Some((pass.number, pass.size?))).ok_or("it draws")?;
        let calls = inspector.pass(pass)?.calls;
        let mut drawn = vec![0; calls.len()];
        let mut on_top = vec![0; calls.len()];
        let mut primitives = vec![std::collections::HashSet::new(); calls.len()];
        for pixel in (0..width * height).map(|index| [index % width, index / width]) {
            let fragments = inspector.history(pass, pixel)?.fragments;
            for fragment in fragments.iter().filter(|one| one.fate == Fate::Drawn) {
                drawn[fragment.draw as usize] += fragment.drawn_samples.len() as u64;
                primitives[fragment.draw as usize].insert([fragment.instance, fragment.primitive]);
            }
            if let Some(last) = fragments.iter().rfind(|one| one.fate == Fate::Drawn) {
                on_top[last.draw as usize] += 1;
            }
        }
        for (draw, call) in calls.iter().enumerate() {
            let outcome = call.outcome.as_ref().ok_or("it is a draw")?;
            let counted = [outcome.samples.drawn, outcome.pixels_on_top, outcome.primitives.drawn];
            assert_eq!(
                counted,
                [drawn[draw], on_top[draw], primitives[draw].len() as u64],
                "draw {draw} of seed {seed}"
            );
            totals[0] += outcome.samples.drawn;
            totals[1] += outcome.samples.rejected;
        }
        let total =
            calls.iter().flat_map(|call| &call.outcome).map(|outcome| outcome.primitives.total).sum::<u64>();
        assert_eq!(total, inspector.passes()[pass].cost.primitives, "seed {seed}");
    }
    assert!(totals.iter().all(|&total| total > 0), "{totals:?}");
    Ok(())
}

fn workshop() -> Result<Inspector, viewproof::Error> {
    Inspector::new(captures::open(&workshop::project().path("workshop.vpcap"))?)
}

fn a_lookup_s_weighted_texels_sum_to_its_result() -> Outcome {
    let inspector = workshop()?;
    let mut faces = std::collections::BTreeSet::new();
    for pixel in (0..128).step_by(3).map(|index| [index % 16, index / 16]) {
        let invoked = inspector
            .invocation(inspector.pass_named("lookups")?, Invocation::Fragment { pixel, index: 0 })?;
        assert_eq!(invoked.lookups.len(), 3);
        for (entry, name) in invoked.lookups.iter().zip(["tile", "face", "stamped"]) {
            let shown = invoked.trace.notes.iter().find(|note| note.name == name).ok_or("it has a note")?;
            let terms = entry.lookup.texels.iter().map(|tap| {
                json!(tap.value)["values"][0].as_f64().unwrap_or(f64::NAN)
                    * f64::from(tap.weight.unwrap_or(1.0))
            });
            let sum = terms.sum::<f64>();
            assert!((sum - shown.value.parse::<f64>()?).abs() < 1e-5, "{sum} and {shown:?} at {pixel:?}");
        }
        // A step of one pixel is 0.17 of the 16 texels.
        assert!((invoked.lookups[0].lookup.level - 1.443_607).abs() < 1e-3, "{:?}", invoked.lookups[0]);
        faces.extend(invoked.lookups[1].lookup.texels.iter().map(|tap| tap.surface.layer));
    }
    // The direction is mostly down, and its filter reaches past two edges of that face.
    assert_eq!(Vec::from_iter(faces), [0, 3, 4]);
    Ok(())
}

fn each_stored_word_leads_to_its_invocation() -> Outcome {
    let inspector = workshop()?;
    let by = |dispatch, x| Some(Invocation::Compute { dispatch, global_id: [x, 0, 0] });
    for cell in (0..128).step_by(9) {
        let writer = inspector.writer_of_word(0, 1, &format!("cells+{}", 32 * cell + 20), true)?;
        assert_eq!((writer.invocation, writer.line), (by(1, 127 - cell), Some(23)));
        assert_eq!(inspector.writer_of_word(0, 1, &format!("cells[{cell}].place"), false)?.pass, None);
    }
    assert_eq!(inspector.writer_of_word(0, 1, "cells[1].id", true)?.invocation, by(0, 0));
    assert_eq!(inspector.writer_of_word(0, 1, "indirect_buffer.x", false)?.invocation, by(0, 0));
    assert_eq!(inspector.writer_of_word(0, 1, "cells[2].id", true)?.pass, None);
    let greatest = (0..128).max_by_key(|id| id * 37 % 131).ok_or("there are some")?;
    assert_eq!(inspector.writer_of_word(0, 1, "greatest", true)?.invocation, by(1, greatest));
    Ok(())
}
