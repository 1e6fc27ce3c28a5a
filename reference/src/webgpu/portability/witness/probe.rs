//! Runs a step again on a copy of one device's memory, with traced shaders, and records a few of its invocations.

use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};

use naga::Span;
use viewproof_base::lock;

use super::replicas::Owned;
use super::step::Run;
use super::translation::Translation;
use crate::webgpu::command::Output;
use crate::webgpu::executor::Executor;
use crate::webgpu::portability::FindingLog;
use crate::webgpu::shader::{Recorder, Recording, Shader, lanes_in};

/// Where more fragments than this lie over each other, the last ones are kept.
const MAX_RECORDED: usize = 256;

/// What is wanted. Each is a short list of places.
#[derive(Clone)]
pub(super) enum Target {
    Pixels(Vec<[i32; 2]>),
    /// Their rows among those of one draw.
    Vertices {
        draw: u32,
        rows: Vec<u32>,
    },
    /// The invocations that write some columns and rows of the output with this index.
    Writers {
        output: usize,
        places: Vec<[usize; 2]>,
    },
    Invocations(Vec<u32>),
}

pub(super) struct Recorded {
    /// Its pixel, vertex or invocation, as an index into the target's list.
    pub place: usize,
    pub draw: u32,
    /// The vertex shader of its draw, and the rows of its primitive's vertices, if it is a fragment.
    pub primitive: Option<(Arc<Shader>, [u32; 3])>,
    pub recording: Recording,
}

#[derive(Default)]
pub(super) struct Seen {
    /// Those of one place are in the order in which they ran.
    pub invocations: Vec<Recorded>,
    /// Each wanted word's place in the list, with the invocation and the source that last wrote it.
    pub writers: Vec<(usize, u32, Span)>,
}

pub(in super::super) struct Probe {
    target: Target,
    /// Each wave starts with a clone.
    pub recorder: Recorder,
    seen: Mutex<Seen>,
}

impl Probe {
    /// Returns the index of a pixel that is wanted.
    pub fn place_of(&self, pixel: [i32; 2]) -> Option<usize> {
        let Target::Pixels(pixels) = &self.target else { return None };
        pixels.iter().position(|&wanted| wanted == pixel)
    }

    /// Takes a wave of vertices or of compute invocations, whose first lane is the invocation `first`.
    pub fn add_invocations(&self, recorder: &Recorder, shader: &Arc<Shader>, draw: u32, first: u32) {
        if matches!(self.target, Target::Vertices { draw: wanted, .. } if wanted != draw) {
            return;
        }
        let mut seen = lock(&self.seen);
        for &(place, invocation, span) in &recorder.writes {
            seen.writers.retain(|(other, ..)| *other != place);
            seen.writers.push((place, invocation, span));
        }
        for (place, invocation) in recorder.invocations.iter().enumerate() {
            if let Some(lane) = lanes_in(recorder.lanes).find(|&lane| first + lane as u32 == *invocation) {
                seen.invocations.push(Recorded {
                    place,
                    draw,
                    primitive: None,
                    recording: recorder.recording(lane, shader),
                });
            }
        }
    }

    /// Takes a wave of fragments. The shaders are the vertex shader and the fragment shader.
    pub fn add_fragments(
        &self,
        recorder: &Recorder,
        shaders: [&Arc<Shader>; 2],
        draw: u32,
        pixel: impl Fn(usize) -> [i32; 2],
    ) {
        for &(lane, vertices) in &recorder.vertices {
            let Some(place) = self.place_of(pixel(lane)) else { continue };
            let invocations = &mut lock(&self.seen).invocations;
            if invocations.iter().filter(|one| one.place == place).count() == MAX_RECORDED
                && let Some(oldest) = invocations.iter().position(|one| one.place == place)
            {
                invocations.remove(oldest);
            }
            let primitive = Some((shaders[0].clone(), vertices));
            invocations.push(Recorded {
                place,
                draw,
                primitive,
                recording: recorder.recording(lane, shaders[1]),
            });
        }
    }
}

impl Run {
    /// Nothing is seen if there is no memory for the copy. The cause is then found from the code alone.
    pub fn probe(&self, target: &Target) -> Seen {
        let mut translation = Translation::default();
        translation.traces_on = Some(self.freedoms);
        for memory in self.outputs.iter().map(Output::memory) {
            if let Entry::Vacant(stand_in) = translation.stand_ins.entry(memory.address()) {
                let Ok(copy) = Owned::copy_of(memory) else { return Seen::default() };
                stand_in.insert(copy);
            }
        }
        let outputs = Vec::from_iter(self.outputs.iter().map(|output| translation.output(output)));
        for (earlier, output) in self.earlier.iter().zip(&outputs) {
            earlier.restore(output);
        }
        let mut recorder = Recorder::default();
        match target {
            Target::Pixels(_) => {}
            Target::Vertices { rows: wanted, .. } | Target::Invocations(wanted) => {
                recorder.invocations.clone_from(wanted)
            }
            Target::Writers { output, places } => {
                let rows = outputs[*output].rows();
                let unit = outputs[*output].unit();
                recorder.words =
                    places.iter().map(|&[x, y]| rows[y].as_ptr().addr() / 4 + x * unit).collect();
            }
        }
        let mut finding_log = FindingLog::default();
        finding_log.probe = Some(Probe { target: target.clone(), recorder, seen: Mutex::default() });
        let mut executor = Executor::at(Some(self.level), self.freedoms);
        executor.max_steps = Some(self.max_steps);
        executor.execute(&translation.command(&self.command), Some(&finding_log));
        finding_log.probe.map(|probe| std::mem::take(&mut *lock(&probe.seen))).unwrap_or_default()
    }
}
