//! Walks back through a capture to what last wrote a texel or a word. Copies of one kind of memory are followed.

use std::sync::Arc;

use serde::Serialize;
use viewproof_core::private::lock;
use viewproof_device::capture::{Player, Step, Work};
use viewproof_reference::private::command::{Command, Output};
use viewproof_reference::private::debug::{Textures, Write};
use viewproof_reference::private::resource::BufferRange;

use super::{Inspector, Invocation, Invoked, Surface};
use crate::Error;

/// Finding each may draw several passes.
const MAX_LOOKUPS_WITH_WRITERS: usize = 32;

/// A time in a capture.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    /// It has begun, unless none of its calls has run.
    pub pass: usize,
    /// How many of that pass's calls have run. With `None`, the pass has ended.
    pub calls: Option<u32>,
}

/// What last wrote a texel or a word.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Writer {
    /// A phrase, such as `invocation (37, 0, 0) of dispatch 0 in pass 3 "cull", at line 43`.
    pub words: String,
    /// It is `None` for an upload, for a clear outside a pass, and for work before the capture.
    pub pass: Option<usize>,
    /// The draw or the dispatch.
    pub call: Option<u32>,
    /// Of that call.
    pub invocation: Option<Invocation>,
    /// Of a store.
    pub line: Option<u32>,
    /// For a texel, the surface that was written, which is another if a copy came between.
    pub surface: Option<Surface>,
    /// Its place there.
    pub texel: Option<[u32; 2]>,
}

/// It has numbers, since the player makes new resources whenever it starts again.
#[derive(Clone, Copy)]
enum Target {
    Texel(Surface, [u32; 2]),
    Word { buffer: usize, byte: usize },
}

impl Target {
    fn word(work: &Work, range: &BufferRange, offset: usize) -> Option<Self> {
        let buffer = work.buffers.iter().position(|known| Arc::ptr_eq(known, &range.buffer))?;
        Some(Self::Word { buffer, byte: (range.bytes.start + offset) / 4 * 4 })
    }

    fn memory(self, work: &Work) -> Result<Output, Error> {
        Ok(match self {
            Self::Texel(surface, texel) => Output::Texels(Textures(&work.textures).texel(surface, texel)?),
            Self::Word { buffer, byte } => {
                Output::Words(BufferRange::new(work.buffers[buffer].clone(), byte as u64, Some(4)))
            }
        })
    }

    /// Returns where a copy that writes it took it from.
    fn before(self, copy: &Command, work: &Work) -> Option<Self> {
        match (self, copy) {
            (Self::Word { byte, .. }, Command::CopyBuffer { from, to }) => {
                Self::word(work, from, byte - to.bytes.start)
            }
            (Self::Texel(surface, [x, y]), Command::CopyTexture { from, to }) => {
                let source = Textures(&work.textures).surface(&Output::Texels(from.clone()))?;
                let layer = surface.layer - to.origin.z + from.origin.z;
                let texel = [x - to.origin.x + from.origin.x, y - to.origin.y + from.origin.y];
                Some(Self::Texel(Surface { layer, is_stencil: surface.is_stencil, ..source }, texel))
            }
            _ => None,
        }
    }
}

impl Inspector {
    fn writer_in(&self, pass: usize, write: Write) -> Writer {
        let place = format!("pass {pass} {:?}", self.passes[pass].label);
        let of_pass = |words| Writer { words, pass: Some(pass), ..Writer::default() };
        let (number, invocation, line) = match write {
            Write::Clear => return of_pass(format!("the clear of {place}")),
            Write::Resolve => return of_pass(format!("the resolve of {place}")),
            Write::Discard => return of_pass(format!("the discard at the end of {place}")),
            Write::Call { number, invocation, line } => (number, invocation, line),
        };
        let who = match invocation {
            Some(Invocation::Fragment { pixel: [x, y], index }) => {
                format!("fragment {index} at pixel ({x}, {y}), of draw")
            }
            Some(Invocation::Vertex { vertex, instance, .. }) => {
                format!("vertex {vertex} of instance {instance} of draw")
            }
            Some(Invocation::Compute { global_id: [x, y, z], .. }) => {
                format!("invocation ({x}, {y}, {z}) of dispatch")
            }
            None => "a fragment of draw".into(),
        };
        let at = line.map_or(String::new(), |line| format!(", at line {line}"));
        Writer { call: Some(number), invocation, line, ..of_pass(format!("{who} {number} in {place}{at}")) }
    }

    /// Runs a pass, or only its first calls, to see whether it writes the target.
    fn search_pass(
        &self,
        player: &mut Player,
        moment: Moment,
        target: Target,
    ) -> Result<Option<Writer>, Error> {
        let step = self.step_of(moment.pass)?;
        player.seek(step)?;
        let whole = player.work().steps[step].as_pass().expect("only passes are listed");
        let is_cut = |&calls: &u32| whole.with_call(calls, |_| ()).is_some();
        let part = moment.calls.filter(is_cut).map(|calls| whole.first_calls(calls));
        let write =
            player.executor().last_write(part.as_ref().unwrap_or(whole), &target.memory(player.work())?)?;
        Ok(write.map(|write| self.writer_in(moment.pass, write)))
    }

    fn search(
        &self,
        player: &mut Player,
        moment: Moment,
        target: &mut Target,
        copies: &mut usize,
    ) -> Result<Writer, Error> {
        let end = self.step_of(moment.pass)? + usize::from(moment.calls != Some(0));
        for step in (0..end).rev() {
            let work = player.work();
            let memory = target.memory(work)?;
            if !work.steps[step].outputs().iter().any(|output| output.overlaps(&memory)) {
                continue;
            }
            let pass = self.passes.partition_point(|pass| pass.step < step);
            let call = match &work.steps[step] {
                Step::Run(Command::Pass { .. }) => {
                    let calls = moment.calls.filter(|_| pass == moment.pass);
                    match self.search_pass(player, Moment { pass, calls }, *target)? {
                        Some(writer) => return Ok(writer),
                        None => continue,
                    }
                }
                Step::Run(copy) if let Some(source) = target.before(copy, work) => {
                    *target = source;
                    *copies += 1;
                    continue;
                }
                Step::Run(command) => command.label(),
                Step::Write(..) => "write_buffer",
            };
            let words = format!("the program's {call}, before pass {pass} {:?}", self.passes[pass].label);
            return Ok(Writer { words, ..Writer::default() });
        }
        Ok(Writer {
            words: "a first upload, or by work that is older than the capture".into(),
            ..Writer::default()
        })
    }

    fn writer(&self, moment: Moment, mut target: Target) -> Result<Writer, Error> {
        let player = &mut *lock(&self.player);
        let mut copies = 0;
        target.memory(player.work())?;
        let mut writer = self.search(player, moment, &mut target, &mut copies)?;
        if copies > 0 {
            writer.words += &format!(", by way of a copy from {}", target.memory(player.work())?.name());
        }
        if let Target::Texel(surface, texel) = target {
            writer.surface = Some(surface);
            writer.texel = Some(texel);
        }
        Ok(writer)
    }

    /// What last wrote a texel, up to a moment.
    pub fn writer_of_texel(
        &self,
        moment: Moment,
        surface: Surface,
        texel: [u32; 2],
    ) -> Result<Writer, Error> {
        self.writer(moment, Target::Texel(surface, texel))
    }

    /// What last wrote the first word of a [part](Self::buffer) of a call's buffer, before that call or with it.
    pub fn writer_of_word(
        &self,
        pass: usize,
        call: u32,
        part: &str,
        is_after: bool,
    ) -> Result<Writer, Error> {
        let target = self.before(pass, |paused| {
            let part = paused.part(call, part)?;
            Ok(Target::word(paused.work, &part.buffer, part.offset as usize))
        })?;
        match target {
            Some(target) => self.writer(Moment { pass, calls: Some(call + u32::from(is_after)) }, target),
            // Only immediates lie in no buffer of the capture.
            None => Ok(Writer { words: "the program's set_immediates".into(), ..Writer::default() }),
        }
    }

    /// Finds what wrote the heaviest texel of each of an invocation's first lookups.
    pub fn add_writers(&self, pass: usize, invoked: &mut Invoked) -> Result<(), Error> {
        let moment = Moment { pass, calls: Some(invoked.call.entry.number) };
        for entry in invoked.lookups.iter_mut().filter(|entry| !entry.writes).take(MAX_LOOKUPS_WITH_WRITERS) {
            if let Some(tap) = entry.lookup.texels.first() {
                entry.writer = Some(self.writer_of_texel(moment, tap.surface, tap.texel)?);
            }
        }
        Ok(())
    }
}
