//! From `[[event]]` tables to changes.

use super::format::{Action, Optional};
use super::tables::{CameraTable, EventTable, ModelTable, ViewTable};
use super::{ModelReader, Reader, parse};
use crate::cue::{CueChange, ViewEdit};
use crate::error::{Result, ensure};

impl Reader {
    pub(super) fn read_event(&mut self, mut event: EventTable) -> Result<Vec<CueChange>> {
        let set = event.set.take();
        let action = event.action;
        let EventTable { frame, view, model, camera, entity, canvas, shader_pack, world, blocks, .. } =
            &event;
        ensure!(*frame > 0, "frames are numbered from 1");
        ensure!(
            (set.is_some() || action.is_some()) != (world.is_some() || blocks.is_some()),
            "it needs `set` or `action`, or else only `world` or `blocks`"
        );
        ensure!(!set.as_ref().is_some_and(|set| set.contains_key("name")), "a name cannot be changed");
        let named = [view, model, camera, entity, canvas, shader_pack].into_iter().flatten().count();
        ensure!(
            named + usize::from(world.is_some()) + usize::from(blocks.is_some()) == 1,
            "it needs exactly one of `view`, `model`, `camera`, `entity`, `canvas`, `shader_pack`, `world` and `blocks`"
        );
        let narrows = event.item.is_some() || event.light.is_some() || event.occluder.is_some();
        ensure!(!narrows || canvas.is_some(), "`item`, `light` and `occluder` need `canvas`");
        ensure!(
            action.is_none() || (canvas.is_none() && shader_pack.is_none()),
            "a canvas or a shader pack takes only `set`"
        );
        if let Some(name) = view {
            self.view_event(name, set.map(parse::table).transpose()?, action)
        } else if let Some(name) = model {
            self.model_event(name, set.map(parse::table).transpose()?, action)
        } else if let Some(name) = camera {
            self.camera_event(name, parse::table(set.unwrap_or_default())?, action)
        } else if let Some(name) = entity {
            let set = parse::table(set.unwrap_or_default())?;
            Ok(vec![CueChange::Edits(self.entities.change(
                name,
                set,
                action,
                &self.world,
                &mut self.assets,
            )?)])
        } else if let Some(name) = canvas {
            self.canvas_event(name, &event, set.unwrap_or_default())
        } else if let Some(name) = shader_pack {
            self.pack_event(name, set.unwrap_or_default())
        } else if let Some(world) = world {
            self.world.switch(world, &mut self.assets)?;
            Ok(vec![CueChange::Dimension(self.world.current.clone())])
        } else {
            Ok(vec![CueChange::Edits(self.world.edits(blocks.as_deref().unwrap_or_default())?)])
        }
    }

    fn canvas_event(&mut self, name: &str, event: &EventTable, set: toml::Table) -> Result<Vec<CueChange>> {
        let index = self.canvases.index(name)?;
        let view = self.views.index(self.canvases.entries[index].1.view())?;
        self.canvas(index, Some(view), |canvas, around| canvas.change(event, set, around))
    }

    fn pack_event(&mut self, name: &str, set: toml::Table) -> Result<Vec<CueChange>> {
        let index = self.packs.index(name)?;
        self.packs.entries[index].1.change(parse::table(set)?);
        self.shader_pack(index)?;
        let uses_it = |view: &usize| matches!(&self.views.entries[*view].1.shader_pack, Some(Optional::Given(pack)) if pack == name);
        let views: Vec<usize> = (0..self.views.entries.len()).filter(uses_it).collect();
        views.into_iter().map(|view| self.view(view, ViewEdit::Effects)).collect()
    }

    fn camera_event(
        &mut self,
        name: &str,
        set: CameraTable,
        action: Option<Action>,
    ) -> Result<Vec<CueChange>> {
        ensure!(
            matches!(action, None | Some(Action::Pause | Action::Resume)),
            "a camera's actions are pause and resume"
        );
        let index = self.cameras.index(name)?;
        let table = &mut self.cameras.entries[index].1;
        table.change(set);
        table.paused = action.map(|action| action == Action::Pause).or(table.paused);
        Ok(vec![self.camera(index)?])
    }

    fn view_event(
        &mut self,
        name: &str,
        set: Option<ViewTable>,
        action: Option<Action>,
    ) -> Result<Vec<CueChange>> {
        let index = self.views.index(name)?;
        let mut edits = Vec::new();
        if let Some(set) = set {
            edits.push(ViewEdit::Set {
                aim: set.aims(),
                update: set.update.is_some(),
                clear: set.clear.is_some(),
            });
            self.shared[index].aim.take_if(|_| set.aims());
            self.shared[index].outlines.take_if(|_| set.outlines.is_some());
            self.views.entries[index].1.change(set);
        }
        match action {
            None => {}
            Some(Action::Open) => {
                edits = vec![ViewEdit::Open, ViewEdit::Set { aim: false, update: true, clear: true }]
            }
            Some(Action::Pause) => edits.push(ViewEdit::Pause),
            Some(Action::Resume) => edits.push(ViewEdit::Resume),
            Some(Action::Close) => edits.push(ViewEdit::Close),
            Some(_) => return Err("a view's actions are pause, resume, close and open".into()),
        }
        edits.into_iter().map(|edit| self.view(index, edit)).collect()
    }

    fn model_event(
        &mut self,
        name: &str,
        set: Option<ModelTable>,
        action: Option<Action>,
    ) -> Result<Vec<CueChange>> {
        let index = self.models.index(name)?;
        let ModelReader { table, inline, is_mounted: mounted } = &mut self.models.entries[index].1;
        let replaces = set.as_ref().is_some_and(ModelTable::replaces);
        inline.take_if(|_| set.as_ref().is_some_and(ModelTable::reshapes));
        table.change(set.unwrap_or_default());
        match (action, *mounted) {
            (None, true) => Ok(vec![self.model(index, replaces)?]),
            (Some(Action::Add), false) => {
                *mounted = true;
                Ok(vec![self.model(index, true)?])
            }
            (Some(Action::Remove), true) => {
                *mounted = false;
                Ok(vec![CueChange::RemoveModel(name.into())])
            }
            (None | Some(Action::Remove), false) => {
                Err(format!("model {name:?} has been removed: bring it back with action = \"add\"").into())
            }
            (Some(Action::Add), true) => Err(format!("model {name:?} is already there").into()),
            _ => Err("a model's actions are remove and add".into()),
        }
    }
}
