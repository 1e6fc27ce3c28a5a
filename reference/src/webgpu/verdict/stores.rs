//! Judges what shaders store in buffers and textures, which is all that a dispatch does.

use std::sync::Arc;

use naga::BuiltIn;

use super::interpreter::{
    Affine, Bound, BoundedWave, Domain, Format, Grade, Reach, Uniforms, Writes, allows_float,
};
use super::{PassVerdict, Seen};
use crate::precision::Profile;
use crate::webgpu::command::{ComputePipeline, Output, PassCommand, PassState};
use crate::webgpu::compute::Grid;
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::within_budget;
use crate::webgpu::resource::buffer::load;
use crate::webgpu::shader::{BoundShader, LANES, Signal, Stop, first_lanes};

/// A dispatch is run again, with affine forms, if more than one in this many of its results are loose.
const LOOSE_SHARE: u64 = 10;

struct Dispatched {
    bound: BoundShader,
    zeroes_workgroup_memory: bool,
}

pub(super) fn judge_dispatch(
    profile: &Profile,
    commands: &[PassCommand],
    seen: &Seen,
) -> Result<PassVerdict, ExecutionError> {
    let mut dispatch = None;
    PassState::default().walk(commands, &mut |state, command| {
        let bind = |pipeline: Arc<ComputePipeline>| {
            Ok(Dispatched {
                bound: state.bind(&pipeline.shader)?,
                zeroes_workgroup_memory: pipeline.zero_initialize_workgroup_memory,
            })
        };
        let bound = state.compute_pipeline.map(|pipeline| pipeline.clone().and_then(bind));
        dispatch = bound.zip(command.workgroups());
    });
    let Some((dispatched, counts)) = dispatch else { return Ok(PassVerdict::default()) };
    let dispatched = dispatched?;
    let bound = &dispatched.bound;
    within_budget("a dispatch", counts.into_iter().chain(bound.shader.workgroup_size))?;
    let grid = Grid::new(&bound.shader, counts);
    let name = |invocation| grid.name(invocation);
    let mut writes = run::<Bound>(profile, &dispatched, &grid, false);
    let distrusts_atomics = writes.must_restart;
    if distrusts_atomics && !writes.is_lost {
        writes = run::<Bound>(profile, &dispatched, &grid, true);
    }
    let verdict = judge_writes(profile, &writes, seen, &name);
    let has_floats_to_gain = !writes.is_lost
        && !distrusts_atomics
        && LOOSE_SHARE * (verdict.written - verdict.tight) > verdict.written;
    Ok(if has_floats_to_gain {
        judge_writes(profile, &run::<Affine>(profile, &dispatched, &grid, false), seen, &name)
    } else {
        verdict
    })
}

fn run<D: Domain>(
    profile: &Profile,
    dispatched: &Dispatched,
    grid: &Grid,
    distrusts_atomics: bool,
) -> Writes {
    let bound = &dispatched.bound;
    let size = grid.size();
    let mut writes = Writes::new(grid.size() as u32, distrusts_atomics);
    let uniforms = Uniforms::new(&mut Reach { bound, upper: None, profile, writes: None });
    let mut waves = Vec::from_iter((0..size.div_ceil(LANES)).map(|_| BoundedWave::<D>::new()));
    for workgroup in 0..grid.workgroups() {
        if writes.is_lost || writes.must_restart {
            break;
        }
        writes.start_workgroup(size as u32, bound.shader.workgroup_words, dispatched.zeroes_workgroup_memory);
        let mut reach = Reach { bound, upper: None, profile, writes: Some(&mut writes) };
        for (first, wave) in (0..).step_by(LANES).zip(&mut waves) {
            wave.bind(&reach, &uniforms);
            wave.start(first_lanes(size - first), 0, (workgroup as usize * size + first) as u32);
            for port in &bound.shader.inputs {
                let words = grid.input(port, grid.workgroup_id(workgroup), first);
                let is_free = is_of_subgroups(port.signal);
                for (lane, word) in words.into_iter().enumerate() {
                    wave.set(port.register, lane, if is_free { Bound::ANY } else { Bound::exact(word) });
                }
            }
        }
        let mut running = Vec::from_iter(&mut waves);
        while !running.is_empty() {
            running.retain_mut(|wave| wave.run(&mut reach) == Stop::AtBarrier);
        }
    }
    writes
}

pub(super) fn is_of_subgroups(signal: Signal) -> bool {
    use BuiltIn::*;
    matches!(signal, Signal::BuiltIn(NumSubgroups | SubgroupId | SubgroupSize | SubgroupInvocationId))
}

/// Holds each word and texel to what was written there. What no invocation wrote must be as it was. `name` gives the words for an invocation's number.
pub(super) fn judge_writes(
    profile: &Profile,
    writes: &Writes,
    seen: &Seen,
    name: &dyn Fn(u32) -> String,
) -> PassVerdict {
    if writes.is_lost || writes.must_restart {
        return PassVerdict::of_unknown(seen);
    }
    let mut verdict = PassVerdict::default();
    for (output, words) in seen {
        let unit = output.unit();
        let format = match (output, output.codec()) {
            (Output::Texels(part), Some(codec)) => {
                Some(Format { codec, texture: part.texture.shape.format, profile })
            }
            _ => None,
        };
        for (index, before) in output.rows().into_iter().flat_map(|row| row.chunks(unit)).enumerate() {
            let texel = writes.texels.get(&before[0]).copied().flatten();
            let word = writes.buffers.words.get(&before[0]).copied().flatten();
            let written = texel
                .map(|one| (one.value, one.invocation))
                .or(word.map(|one| ([one.value; 4], one.invocation)));
            let Some(got) = words.as_ref().map(|words| &words[index * unit..][..unit]) else {
                if written.is_some() {
                    verdict.count(Grade::Unjudged, false);
                }
                continue;
            };
            if written.is_none() && before.iter().map(load).eq(got.iter().copied()) {
                continue;
            }
            let scalars = format.map_or([got[0]; 4], |format| {
                format.codec.decode(std::array::from_fn(|word| got.get(word).copied().unwrap_or(0)))
            });
            let is_float = word.is_some_and(|word| word.is_float);
            let (grade, is_right) = match (written, format) {
                (None, _) => (Grade::Tight, false),
                (Some((allowed, _)), Some(format)) => (
                    format.grade(allowed),
                    (0..4).all(|c| format.codec.bits(c) == 0 || format.allows(allowed[c], scalars[c])),
                ),
                (Some(([allowed, ..], _)), None) => (
                    Grade::of_word(allowed, is_float),
                    allowed.holds(got[0]) || is_float && allows_float(allowed, got[0]),
                ),
            };
            verdict.count(grade, !is_right);
            if !is_right && verdict.failure.is_none() {
                let got = match format {
                    Some(format) => format.codec.show(scalars),
                    None => show_word(got[0], is_float),
                };
                let wanted = match written {
                    Some((allowed, invocation)) => {
                        format!(
                            "allowed {}\nexpected {}",
                            show_range(format, allowed, is_float),
                            name(invocation)
                        )
                    }
                    None => "but nothing writes there".into(),
                };
                verdict.failure = Some(format!("first at {}: got {got}, {wanted}", output.place(index)));
            }
        }
    }
    verdict
}

/// Of a texel if there is a format, and else of a word.
fn show_range(format: Option<Format<'_>>, allowed: [Bound; 4], is_float: bool) -> String {
    if let Some(format) = format {
        return format.show_range(allowed);
    }
    let [low, high] = allowed[0].ends().map(|end| show_word(end, is_float));
    if low == high { low } else { format!("{low}..{high}") }
}

/// Shows a word as a float if it was stored as one or spells a likely one, and else as an integer.
fn show_word(word: u32, is_float: bool) -> String {
    let value = f32::from_bits(word);
    if is_float || (1e-20..1e20).contains(&value.abs()) { format!("{value:?}") } else { word.to_string() }
}
