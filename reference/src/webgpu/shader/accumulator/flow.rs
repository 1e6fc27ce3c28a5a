//! Takes a wave through labels, jumps and the ends of loops, a whole run of them at a time.
//!
//! A turn of a `for` loop passes six of these. Unless lanes part or meet among them, their effect is known beforehand.

use crate::webgpu::error::ExecutionError;
use crate::webgpu::shader::code::{Control, Instruction, Kind, Label, Work};
use crate::webgpu::shader::{LaneMask, Memories, Wave};

/// The way from one place in the body to the next instruction that computes or branches.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Passage {
    /// That instruction's.
    cycle: u32,
    /// It holds only if no lane waits before this place.
    clear_until: u32,
    /// What each lane counts on the way.
    work: Work,
    /// What the way adds to the wave's steps.
    steps: i32,
    /// If it goes back to the start of a loop, what it has added by then.
    steps_at_repeat: Option<i32>,
}

impl Passage {
    /// `entries` has the cycle that each place starts in.
    pub fn from(body: &[Instruction], mut place: usize, entries: &[u32]) -> Self {
        let mut this = Self::default();
        while let Some(instruction) = body.get(place) {
            let to = match instruction.kind {
                Kind::Control(Control::Label(_)) => {
                    this.work.add(instruction.work, 1);
                    this.clear_until = this.clear_until.max(place as u32 + 1);
                    place + 1
                }
                Kind::Control(Control::Jump(label)) => label.0 as usize,
                Kind::Control(Control::Repeat(start)) if this.steps_at_repeat.is_none() => {
                    this.steps_at_repeat = Some(this.steps + (place + 1) as i32 - start.0 as i32);
                    start.0 as usize
                }
                _ => break,
            };
            // A loop is charged its whole length, less what all lanes skip.
            this.steps += (place + 1) as i32 - to as i32;
            place = to;
        }
        Self { cycle: entries[place], ..this }
    }
}

/// A [`Control::JumpUnless`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Branch {
    place: u32,
    /// What each lane counts that stays.
    staying_work: Work,
    /// Where the others wait. If their label only leads to a jump, as for a `break`, this is that jump's.
    exit: Label,
    leaving_work: Work,
}

impl Branch {
    pub fn at(body: &[Instruction], place: u32, mut exit: Label) -> Self {
        let mut leaving_work = Work::default();
        while let [label, next, ..] = &body[exit.0 as usize..]
            && let Kind::Control(Control::Jump(further)) = next.kind
        {
            leaving_work.add(label.work, 1);
            exit = further;
        }
        Self { place, staying_work: body[place as usize].work, exit, leaving_work }
    }
}

impl Wave {
    /// Sends these lanes down a branch's exit.
    #[inline(always)]
    pub(super) fn branch(&mut self, branch: &Branch, leaving: LaneMask) {
        self.next = branch.place as usize + 1;
        self.count_work(branch.staying_work, self.active & !leaving);
        if leaving != 0 {
            self.count_work(branch.leaving_work, leaving);
            self.jump(leaving, branch.exit);
        }
    }

    /// Goes on from the next place, and returns the cycle that it comes to. It returns nothing if the run is over.
    #[inline(always)]
    pub(super) fn advance(
        &mut self,
        passages: &[Passage],
        memories: &Memories<'_>,
    ) -> Result<Option<usize>, ExecutionError> {
        // The work will be done again, and a loop that waits for its own store would never end.
        let is_void = || memories.deferral.as_ref().is_some_and(|deferral| deferral.is_void);
        while self.has_lanes_left() {
            let passage = &passages[self.next];
            let may_repeat =
                |steps: i32| self.discarded == 0 && self.can_take_steps(steps.into()) && !is_void();
            if self.earliest_waiting() >= passage.clear_until as usize
                && passage.steps_at_repeat.is_none_or(may_repeat)
            {
                self.count_work(passage.work, self.active);
                self.take_steps(passage.steps.into());
                return Ok(Some(passage.cycle as usize));
            }
            let shader = &*memories.bound.shader;
            let place = self.next;
            let instruction = &shader.body[place];
            self.next += 1;
            match instruction.kind {
                Kind::Control(Control::Jump(label)) => self.jump(self.active, label),
                Kind::Control(Control::Repeat(_)) if is_void() => break,
                Kind::Control(Control::Repeat(start)) => self.repeat(start, instruction, shader)?,
                _ => self.arrive(instruction, place),
            }
        }
        Ok(None)
    }
}
