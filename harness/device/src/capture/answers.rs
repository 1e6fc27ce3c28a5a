//! What the adapter of a judged run answered, as plain data in its capture.

use serde::{Deserialize, Serialize};
use viewproof_base::memory::{self, Activity};
use viewproof_reference::private::command::{Memory, Output, TextureBox};
use viewproof_reference::private::resource::BufferRange;

use super::format::{Bytes, Id, Slice, Texels};
use super::store::Storing;
use super::{Capture, CaptureError, Work};
use crate::judging::{Answer, Card, Identity};

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Answers {
    adapter: Identity,
    /// By each probe's id.
    probes: Vec<(u64, Bytes)>,
    /// The textures that hold something that the adapter could not give back.
    unknown: Vec<Id>,
    /// By their places in the capture's steps, in order. A compute pass has one for each dispatch.
    steps: Vec<(usize, Vec<Vec<Read>>)>,
}

/// With no words, the adapter could not give them back.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Read {
    Words(Slice, Option<Bytes>),
    Texels(Texels, Option<Bytes>),
}

impl Storing<'_> {
    /// Each step's answers come with its place among the stored steps.
    pub(super) fn answers(
        &mut self,
        card: &Card,
        steps: &[(usize, &[Answer])],
    ) -> Result<Answers, CaptureError> {
        let adapter = card.identity.clone();
        let mut stored = Answers { adapter, probes: Vec::new(), unknown: Vec::new(), steps: Vec::new() };
        for (id, words) in &card.probes {
            stored.probes.push((*id, self.words(words)?));
        }
        for &(place, answers) in steps {
            let mut reads = Vec::new();
            for answer in answers {
                reads.push(answer.iter().map(|one| self.read(one)).collect::<Result<_, _>>()?);
            }
            stored.steps.push((place, reads));
        }
        stored.unknown = std::mem::take(&mut self.unknown);
        Ok(stored)
    }

    fn words(&mut self, words: &[u32]) -> Result<Bytes, CaptureError> {
        if cfg!(target_endian = "little") {
            return self.bytes(0, bytemuck::cast_slice(words));
        }
        self.bytes(0, &Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())))
    }

    fn read(&mut self, (output, words): &(Output, Option<Vec<u32>>)) -> Result<Read, CaptureError> {
        let words = words.as_deref().map(|words| self.words(words)).transpose()?;
        Ok(match output {
            Output::Words(range) => Read::Words(self.slice(range)?, words),
            Output::Texels(part) => Read::Texels(self.texels(part)?, words),
        })
    }
}

impl Capture {
    /// That of the adapter, if it is from a judged run.
    pub(crate) fn identity(&self) -> Option<&Identity> {
        Some(&self.stored.answers.as_ref()?.adapter)
    }

    pub(crate) fn probe_answer(&self, id: u64) -> Option<Vec<u32>> {
        let (_, bytes) = self.stored.answers.as_ref()?.probes.iter().find(|(own, _)| *own == id)?;
        self.words(bytes).ok()
    }

    /// Marks the textures whose first contents are not the adapter's.
    pub(crate) fn forget_unknown(&self, work: &Work) {
        let ids = self.stored.answers.iter().flat_map(|answers| &answers.unknown);
        for texture in ids.filter_map(|&id| work.textures.get(id)) {
            for part in Memory::Texture(texture).parts() {
                part.forget();
            }
        }
    }

    /// Those of the step at this place in `work`, if any were kept.
    pub(crate) fn answers_to(&self, place: usize, work: &Work) -> Result<Option<Vec<Answer>>, CaptureError> {
        let steps = self.stored.answers.as_ref().map_or(&[][..], |answers| &answers.steps);
        let Ok(found) = steps.binary_search_by_key(&place, |(own, _)| *own) else { return Ok(None) };
        let of_dispatch = |reads: &Vec<Read>| reads.iter().map(|read| self.restored(read, work)).collect();
        let answers: Result<_, String> = steps[found].1.iter().map(of_dispatch).collect();
        answers
            .map(Some)
            .map_err(|cause| CaptureError(format!("the answer to step {place} is damaged: {cause}")))
    }

    fn restored(&self, read: &Read, work: &Work) -> Result<(Output, Option<Vec<u32>>), String> {
        let (output, bytes) = match read {
            Read::Words(Slice { buffer, offset, size }, bytes) => {
                let buffer = work.buffers.get(*buffer).ok_or("it names a buffer that the capture lacks")?;
                (Output::Words(BufferRange::new(buffer.clone(), *offset, Some(*size))), bytes)
            }
            &Read::Texels(Texels { texture, mip_level, aspect, origin, size }, ref bytes) => {
                let texture =
                    work.textures.get(texture).ok_or("it names a texture that the capture lacks")?;
                (
                    Output::Texels(TextureBox { texture: texture.clone(), mip_level, aspect, origin, size }),
                    bytes,
                )
            }
        };
        Ok((output, bytes.as_ref().map(|bytes| self.words(bytes)).transpose()?))
    }

    fn words(&self, range: &Bytes) -> Result<Vec<u32>, String> {
        let bytes = self.bytes.get(range.clone()).ok_or("it names bytes that the capture lacks")?;
        memory::ensure(Activity::Capturing, bytes.len() as u64).map_err(|cause| cause.to_string())?;
        Ok(bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect())
    }
}
