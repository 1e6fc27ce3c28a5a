//! Each step, said once to the product and once to the facts.

use viewproof_core::Size;
use viewproof_core::camera::{Aim, Camera, Follow};
use viewproof_core::engine::EngineError;
use viewproof_core::model::Paint;
use viewproof_core::mounts::Appearance;
use viewproof_core::scheduler::Mode;
use viewproof_core::stream::Entity;
use viewproof_core::viewports::UpdateMode;
use viewproof_core::{Invalid, Pose};
use viewproof_world::Edit;

use super::Simulation;
use super::consumers::{CallbackDeed, Consumer, Listener};
use super::facts::{Land, Placed, Stand, ViewFacts};
use super::props::{CAMERA_OFFSET, Hue, VIEW_SIDE, ViewEffect, ViewSlot, inset, mount_of};
use super::steps::{Gate, Step, UpdateRule};
use super::world::ENTITY_KIND;
use crate::broken::{Checked, Valid};

type Done = Result<(), EngineError>;

fn key_of(model: u8) -> String {
    format!("model {model}")
}

fn camera(slot: ViewSlot, stand: Stand) -> Result<Camera, Invalid> {
    let aim = match stand {
        Stand::At(pose) => Aim::Pose(Pose { position: pose.position + CAMERA_OFFSET, ..pose }),
        Stand::Behind(model) => {
            Aim::Follow(Follow::new(key_of(model)).offset(CAMERA_OFFSET).added_angles([0.0; 3]))
        }
    };
    if slot == ViewSlot::Main { Camera::player(aim) } else { Camera::aimed(aim) }
}

impl Simulation {
    pub fn apply(&mut self, step: Step) -> Checked {
        let now = self.log.now();
        match step {
            Step::Frames { count } => return (0..count).try_for_each(|_| self.frame()),
            Step::Mount { model, .. }
            | Step::Unmount { model }
            | Step::Move { model, .. }
            | Step::Gate { model, .. } => self.change_model(model, step).valid()?,
            Step::Open { view, look, at } => self.open(view, look, Stand::At(at.pose())).valid()?,
            Step::Close { view }
            | Step::Pause { view }
            | Step::Resume { view }
            | Step::Resize { view, .. }
            | Step::Aim { view, .. }
            | Step::Follow { view, .. }
            | Step::Update { view, .. }
            | Step::Inset { view, .. }
            | Step::Show { view, .. }
            | Step::ToFront { view }
            | Step::FailHook { view }
            | Step::Travel { view, .. } => self.change_view(view, step).valid()?,
            Step::Blit { view, .. }
            | Step::Wear { view, .. }
            | Step::TakeOff { view }
            | Step::Share { view }
            | Step::Unshare { view } => {
                self.model.borrow_mut().change_screen(&mut self.engine, view, step).valid()?
            }
            Step::ResizeWindow { window, .. } | Step::RemoveWindow { window } => {
                self.model.borrow_mut().change_window(&mut self.engine, window, step).valid()?
            }
            Step::SwitchWorld {} => {
                self.engine.switch_world();
                self.model.borrow_mut().forget_pictures();
            }
            Step::Subscribe { view, consumer, reaction, after_calls } => {
                self.subscribe(view, consumer, reaction, after_calls).valid()?
            }
            Step::Unsubscribe { view } => {
                let deliveries = &mut self.model.borrow_mut().deliveries;
                let Some(oldest) = deliveries.subscribers(view).next() else { return Ok(()) };
                self.engine.unsubscribe(oldest);
                deliveries.close(oldest);
            }
            Step::Connect {} if self.world.client.is_some() => {}
            Step::Connect {} => {
                self.world.connect();
                let facts = &mut self.model.borrow_mut().facts;
                facts.land = Some(Land { serial: facts.next_serial(), ..Land::default() });
            }
            Step::Fill { dimension, at, with_air } => self.edit(|land| {
                land.fills.push((dimension, dimension.edit(at, with_air)));
                Edit::Fill(dimension.name().into(), dimension.edit(at, with_air))
            }),
            Step::Spawn { entity, dimension, at } => {
                self.edit(|land| spawn(land, entity, dimension, at.pose()))
            }
            Step::Despawn { entity } => self.edit(|land| {
                land.entities.remove(&entity.to_string());
                Edit::Entity(entity.to_string(), None)
            }),
            Step::DelayDevice { ticks } => self.faults.borrow_mut().latency_ticks = ticks,
            Step::ShuffleReadbacks { ticks } => self.faults.borrow_mut().readback_jitter_ticks = ticks,
            Step::StickFences { ticks } => self.faults.borrow_mut().stuck_until = now + u64::from(ticks),
            Step::Refuse { work } => self.faults.borrow_mut().refusals.push(work),
            Step::LoseDevice { after_calls } => self.faults.borrow_mut().losses.push_back(after_calls),
            Step::Network { quality } => self.world.network.quality.set(quality),
            Step::Partition { ticks } => self.world.network.parted_until.set(now + u64::from(ticks)),
            Step::DelayJobs { ticks } => self.world.workers.max_delay_ticks.set(ticks),
            Step::Disconnect {} => self.world.disconnect(),
        }
        Ok(())
    }

    fn change_model(&mut self, key: u8, step: Step) -> Done {
        let facts = &mut self.model.borrow_mut().facts;
        let name = key_of(key);
        if let Step::Mount { shape, at, .. } = step {
            let instance = self.engine.mount(&name, mount_of(shape.model()).at(at.pose()))?;
            let new = Placed {
                key,
                serial: facts.next_serial(),
                instance,
                shape,
                pose: at.pose(),
                gate: Gate::None,
            };
            match facts.placed_mut(key) {
                Some(old) => *old = new,
                None => facts.placed.push(new),
            }
            return Ok(());
        }
        let Some(placed) = facts.placed_mut(key) else { return Ok(()) };
        match step {
            Step::Move { to, .. } => placed.pose = to.pose(),
            Step::Gate { by, .. } => placed.gate = by,
            _ => {
                facts.placed.retain(|placed| placed.key != key);
                return self.engine.unmount(&name);
            }
        }
        let scheduler = self.engine.scheduler();
        let mut appearance = Appearance::default();
        match placed.gate {
            Gate::Hidden => scheduler.set_visible(placed.instance, false),
            Gate::MarkedBy(_) => scheduler.set_mode(placed.instance, Mode::HostRenderer),
            _ => scheduler.set_mode(placed.instance, Mode::Always),
        }
        scheduler.set_max_distance(
            placed.instance,
            if let Gate::Within(limit) = placed.gate { limit.into() } else { 0.0 },
        )?;
        appearance.enabled = placed.gate != Gate::SwitchedOff;
        appearance.transform = placed.pose.into();
        self.engine.set_appearance(&name, appearance)
    }

    fn open(&mut self, slot: ViewSlot, look: ViewEffect, stand: Stand) -> Done {
        let mut model = self.model.borrow_mut();
        if model.facts.views.contains_key(&slot) {
            return Ok(());
        }
        let size = Size::new(VIEW_SIDE.into(), VIEW_SIDE.into())?;
        let view = ViewFacts {
            id: look.open(&mut self.engine, slot, size, camera(slot, stand)?)?,
            look,
            size,
            stand,
            rank: model.facts.next_serial() as i64,
            paused: false,
            update: UpdateRule::WhenVisible,
            drew_once: false,
            inset: None,
            hook_fails: false,
            dimension: Hue::Red,
            ready_frames: 0,
            entities_since: Default::default(),
            placement: None,
            headset: None,
            is_stereo: false,
            is_sharing: false,
        };
        model.facts.views.insert(slot, view);
        drop(model);
        self.subscribe(slot, Consumer::Patient, CallbackDeed::None, 0)
    }

    fn change_view(&mut self, slot: ViewSlot, step: Step) -> Done {
        let model = &mut *self.model.borrow_mut();
        let engine = &mut self.engine;
        let front = -(model.facts.next_serial() as i64);
        let Some(view) = model.facts.views.get_mut(&slot) else { return Ok(()) };
        let id = view.id;
        match step {
            Step::Close { .. } => {
                engine.close_view(id);
                model.close(slot);
            }
            Step::Pause { .. } => engine.control(id, Camera::pause).map(|()| view.paused = true)?,
            Step::Resume { .. } => engine.control(id, Camera::resume).map(|()| view.paused = false)?,
            Step::Resize { width, height, .. } => {
                model.resize(engine, id, Size::new(width.into(), height.into())?)?
            }
            Step::Aim { from, .. } => view.stand = Stand::At(from.pose()),
            Step::Follow { model, .. } => view.stand = Stand::Behind(model),
            Step::Update { mode, .. } => {
                view.drew_once &= std::mem::replace(&mut view.update, mode) == mode;
                let modes =
                    [UpdateMode::WhenVisible, UpdateMode::Always, UpdateMode::Once, UpdateMode::Disabled];
                engine.configure(id, |settings| settings.update = modes[mode as usize])?;
            }
            Step::Inset { shows, .. } if shows >= slot => {}
            Step::Inset { shows, .. } | Step::Show { shows, .. } => {
                view.inset = Some(shows);
                engine.set_canvases(id, inset(Paint::View(shows.name().into())))?;
            }
            Step::ToFront { .. } => engine.move_view(id, 0).map(|()| view.rank = front)?,
            Step::FailHook { .. } => view.hook_fails = true,
            Step::Travel { to, .. } => view.dimension = to,
            _ => {}
        }
        match (step, model.facts.views.get(&slot)) {
            (Step::Aim { .. } | Step::Follow { .. }, Some(view)) => {
                engine.control(id, |held| held.take_aim_of(camera(slot, view.stand)?))
            }
            _ => Ok(()),
        }
    }

    fn subscribe(
        &mut self,
        slot: ViewSlot,
        consumer: Consumer,
        reaction: CallbackDeed,
        after_calls: u8,
    ) -> Done {
        let model = &mut *self.model.borrow_mut();
        if let Some(view) = model.facts.views.get(&slot) {
            let subscription =
                Listener::new(&self.model, slot, reaction, after_calls).subscribing_as(consumer);
            model.deliveries.open(self.engine.subscribe(view.id, subscription)?, slot, consumer);
        }
        Ok(())
    }

    fn edit(&mut self, change: impl FnOnce(&mut Land) -> Edit) {
        let facts = &mut self.model.borrow_mut().facts;
        if let Some((client, land)) = self.world.client.as_mut().zip(facts.land.as_mut()) {
            client.edit(vec![change(land)]);
            for view in facts.views.values_mut() {
                view.ready_frames = 0;
            }
        }
    }
}

fn spawn(land: &mut Land, name: u8, dimension: Hue, pose: Pose) -> Edit {
    let mut entity = Entity::default();
    entity.kind = ENTITY_KIND.into();
    entity.dimension = dimension.name().into();
    entity.position = pose.position.into();
    entity.rotation = pose.angles.into();
    land.entities.insert(name.to_string(), (dimension, pose));
    land.visits.insert((dimension, name.to_string()));
    Edit::Entity(name.to_string(), Some(entity.into()))
}
