//! One rig for each model, however many instances it has, so that a crowd stays in the cache.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use foldhash::fast::FixedState;

use crate::Invalid;
use crate::model::Model;
use crate::model::rig::Rig;
use crate::plan::scene_builder::Posed;

pub(super) struct SharedRig {
    pub rig: Arc<Rig>,
    at_rest: Rc<Posed>,
}

impl SharedRig {
    pub fn pose(&self, clip: Option<usize>, seconds: f64) -> Rc<Posed> {
        if clip.is_some() { Posed::new(self.rig.sample(clip, seconds)) } else { self.at_rest.again() }
    }
}

/// By the model's address. It is only looked up, so no order depends on an address.
#[derive(Default)]
pub(super) struct Shapes(RefCell<HashMap<usize, Weak<SharedRig>, FixedState>>);

impl Shapes {
    pub fn of(&self, model: &Model) -> Result<Rc<SharedRig>, Invalid> {
        let mut known = self.0.borrow_mut();
        if let Some(shape) = known.get(&model.address()).and_then(Weak::upgrade) {
            return Ok(shape);
        }
        if known.len() == known.capacity() {
            known.retain(|_, shape| shape.strong_count() > 0);
        }
        let rig = Arc::new(Rig::new(model.clone())?);
        let shape = Rc::new(SharedRig { at_rest: Posed::new(rig.sample(None, 0.0)), rig });
        known.insert(model.address(), Rc::downgrade(&shape));
        Ok(shape)
    }
}
