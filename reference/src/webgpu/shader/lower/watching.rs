//! Code with which a shader tells which of its invocations writes one word or texel.
//!
//! An invocation that writes it also stores its own id, so the usual executor leaves the id of the last. The buffers are
//! in [`WATCH_GROUP`], and `debug/writers.rs` fills and reads them:
//!
//! | Binding | Words |
//! |---|---|
//! | 0, or 1 for a fragment shader | A mark. Then for each slot, the element that holds the target, and its word or its x, y and z there. |
//! | 2 | The mark that the last writer was given, and the three words of its id |

use naga::{Binding, BuiltIn, ResourceBinding, Scalar, ShaderStage};

use super::{Lowerer, Variant};
use crate::webgpu::shader::code::{Access, Cell, Control, Kind, Memory, Register, Slot, Update};
use crate::webgpu::shader::ops::Op;
use crate::webgpu::shader::{Port, WATCH_GROUP};

#[derive(Clone, Copy)]
pub(super) struct Watch {
    target: Slot,
    signature: Slot,
    id: [Register; 3],
}

fn word_of(slot: Slot, index: u32) -> Cell {
    let memory = Memory::Buffer(slot);
    Cell { memory, offset: 4 * index, is_half: false, is_atomic: false, is_wide: false, is_float: false }
}

impl Lowerer<'_> {
    /// Gives a watched shader its buffers, and the inputs that tell its invocations apart.
    pub(super) fn start_watch(&mut self, stage: ShaderStage, inputs: &mut Vec<Port>) {
        if self.variant != Variant::Watched {
            return;
        }
        let position = BuiltIn::Position { invariant: false };
        let signals = match stage {
            ShaderStage::Vertex => {
                [(BuiltIn::VertexIndex, 0), (BuiltIn::InstanceIndex, 0), (BuiltIn::ViewIndex, 0)]
            }
            ShaderStage::Fragment => [(position, 0), (position, 1), (BuiltIn::ViewIndex, 0)],
            _ => [0, 1, 2].map(|axis| (BuiltIn::GlobalInvocationId, axis)),
        };
        let id = signals.map(|(built_in, component)| {
            let register = self.code.register();
            inputs.push(Port::new(&Binding::BuiltIn(built_in), component, 4, register));
            register
        });
        let [target, signature] = [u32::from(stage == ShaderStage::Fragment), 2].map(|binding| {
            self.slots.push(ResourceBinding { group: WATCH_GROUP, binding });
            (self.slots.len() - 1) as Slot
        });
        self.watch = Some(Watch { target, signature, id });
    }

    fn target_word(&mut self, watch: Watch, index: u32) -> Register {
        let zero = self.code.word(0);
        self.code.pure(Kind::Access(Access::Load(word_of(watch.target, index))), &[zero, zero], 1)[0]
    }

    /// Says whether an element of a slot, and a place in it, are the target's.
    fn is_target(&mut self, watch: Watch, slot: Slot, place: &[Register]) -> Register {
        let mut is_target = self.code.word(1);
        for (index, &own) in (1 + 4 * u32::from(slot)..).zip(place) {
            let wanted = self.target_word(watch, index);
            let is_equal = self.code.plain_op(Op::EqualInt, &[own, wanted]);
            is_target = self.code.plain_op(Op::And, &[is_target, is_equal]);
        }
        is_target
    }

    /// Says whether a cell has the target's word.
    fn has_target(&mut self, watch: Watch, cell: Cell, [element, address]: [Register; 2]) -> Register {
        let mut has_target = self.code.word(0);
        let Memory::Buffer(slot) = cell.memory else { return has_target };
        let two = self.code.word(2);
        for half in 0..=u32::from(cell.is_wide) {
            let offset = self.code.word(cell.offset.saturating_add(4 * half));
            let byte = self.code.plain_op(Op::AddInt, &[address, offset]);
            let word = self.code.plain_op(Op::ShiftRightUnsigned, &[byte, two]);
            let is_target = self.is_target(watch, slot, &[element, word]);
            has_target = self.code.plain_op(Op::Or, &[has_target, is_target]);
        }
        has_target
    }

    fn sign_if(&mut self, watch: Watch, condition: Register) {
        let mark = self.target_word(watch, 0);
        let zero = self.code.word(0);
        let end = self.code.label();
        self.code.jump_unless(condition, end);
        for (index, word) in (0..).zip([mark].into_iter().chain(watch.id)) {
            self.code.access(Access::Store(word_of(watch.signature, index)), &[zero, zero, word], 0);
        }
        self.code.control(Control::Label(end));
    }

    /// The operands are the binding's element and the address.
    pub(super) fn watch_store(&mut self, cells: &[(Scalar, Cell)], operands: [Register; 2]) {
        let Some(watch) = self.watch else { return };
        let mut writes = self.code.word(0);
        for &(_, cell) in cells {
            let has_target = self.has_target(watch, cell, operands);
            writes = self.code.plain_op(Op::Or, &[writes, has_target]);
        }
        self.sign_if(watch, writes);
    }

    /// An atomic of one word counts only if it changes that word, so that a maximum leads to the greatest value.
    pub(super) fn watch_atomic(&mut self, cell: Cell, update: Update, operands: &[Register], old: Register) {
        let Some(watch) = self.watch else { return };
        let has_target = self.has_target(watch, cell, [operands[0], operands[1]]);
        let takes_effect = match update {
            Update::Combine(op) if !cell.is_wide => {
                let new = self.code.plain_op(op, &[old, operands[2]]);
                self.code.plain_op(Op::NotEqualInt, &[old, new])
            }
            Update::CompareExchange if !cell.is_wide => self.code.plain_op(Op::EqualInt, &[old, operands[3]]),
            _ => self.code.word(1),
        };
        let writes = self.code.plain_op(Op::And, &[has_target, takes_effect]);
        self.sign_if(watch, writes);
    }

    /// The operands start with the binding's element, x, y and z.
    pub(super) fn watch_texel(&mut self, slot: Slot, operands: &[Register]) {
        let Some(watch) = self.watch else { return };
        let writes = self.is_target(watch, slot, &operands[..4]);
        self.sign_if(watch, writes);
    }
}
