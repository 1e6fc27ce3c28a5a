//! From `[[entity]]` tables to the edits that tell a server of them.

use std::collections::BTreeMap;

use viewproof_core::model::Model;
use viewproof_core::stream::{Entities, Entity};
use viewproof_world::Edit;

use super::format::{Action, Tie, Triple};
use super::named::Named;
use super::tables::EntityTable;
use super::world::WorldReader;
use crate::assets::Assets;
use crate::error::{At, Result, ensure};

pub(super) struct EntityReader {
    /// With whether each is in the world.
    pub tables: Named<(EntityTable, bool)>,
    /// By kind, which is the model's path.
    pub models: BTreeMap<String, Model>,
    sent: Entities,
}

impl EntityReader {
    pub fn new(tables: Vec<EntityTable>) -> Result<Self> {
        let count = tables.len();
        let most = Edit::MAX_ENTITIES;
        ensure!(count <= most, "the scene has {count} entities, and the limit is {most}");
        let tables =
            Named::new("entity", tables.into_iter().map(|table| (table.name.clone(), (table, true))))?;
        Ok(Self { tables, models: BTreeMap::new(), sent: Entities::new() })
    }

    pub fn change(
        &mut self,
        name: &str,
        set: EntityTable,
        action: Option<Action>,
        world: &WorldReader,
        assets: &mut Assets,
    ) -> Result<Vec<Edit>> {
        let index = self.tables.index(name)?;
        let (table, is_present) = &mut self.tables.entries[index].1;
        if set.path.is_some() {
            table.animation = None;
        }
        let keeps_its_ties = action.is_none() && set.rides.is_none() && set.leash.is_none();
        table.overlay(set);
        match (action, *is_present) {
            (None, true) => {}
            (Some(Action::Add), false) | (Some(Action::Remove), true) => *is_present ^= true,
            (None | Some(Action::Remove), false) => {
                return Err(
                    format!("entity {name:?} has been removed: bring it back with action = \"add\"").into()
                );
            }
            (Some(Action::Add), true) => return Err(format!("entity {name:?} is already there").into()),
            _ => return Err("an entity's actions are remove and add".into()),
        }
        // One that neither rides nor carries changes alone, so that an event does not cost a pass over all.
        let rides = matches!(table.rides, Some(Tie::To(_)));
        let Some(sent) =
            self.sent.get_mut(name).filter(|sent| keeps_its_ties && !rides && sent.passengers.is_empty())
        else {
            return self.edits(world, assets);
        };
        let mut changed =
            entity(table, world, assets, &mut self.models).at(format_args!("entity {name:?}"))?;
        changed.leash = sent.leash.clone();
        let old = std::mem::replace(sent, changed);
        Ok((old != *sent).then(|| edit(name, sent)).transpose()?.into_iter().collect())
    }

    /// What has changed since this was last asked. An entity stays in the dimension in which it was first placed.
    pub fn edits(&mut self, world: &WorldReader, assets: &mut Assets) -> Result<Vec<Edit>> {
        let mut entities = Entities::new();
        let mut vehicles = BTreeMap::new();
        for (name, (table, _)) in self.tables.entries.iter_mut().filter(|(_, (_, is_present))| *is_present) {
            table.dimension.get_or_insert_with(|| world.current.to_string());
            entities.insert(
                name.clone(),
                entity(table, world, assets, &mut self.models).at(format_args!("entity {name:?}"))?,
            );
        }
        for (name, (table, _)) in self.tables.entries.iter().filter(|(_, (_, is_present))| *is_present) {
            let other = |tie: &Option<Tie>| -> Result<Option<String>> {
                let Some(Tie::To(other)) = tie else {
                    ensure!(
                        !matches!(tie, Some(Tie::Switch(true))),
                        "`rides` and `leash` take an entity's name, or false"
                    );
                    return Ok(None);
                };
                self.tables.index(other)?;
                ensure!(other != name, "it cannot ride itself, or be tied to itself");
                Ok(entities.contains_key(other).then(|| other.clone()))
            };
            let [vehicle, leash] =
                [&table.rides, &table.leash].map(|tie| other(tie).at(format_args!("entity {name:?}")));
            vehicles.extend(vehicle?.map(|vehicle| (name, vehicle)));
            entities.entry(name.clone()).or_default().leash = leash?;
        }
        for (&rider, vehicle) in &vehicles {
            let below: Vec<_> = std::iter::successors(Some(vehicle), |name| vehicles.get(name))
                .take(vehicles.len() + 1)
                .collect();
            ensure!(below.len() <= vehicles.len(), "entity {rider:?} rides in a circle of riders");
            // A rider is wherever its lowest vehicle is, so the two come into a camera's range together.
            let Entity { position, dimension, .. } = entities[below[below.len() - 1]].clone();
            entities.entry(vehicle.clone()).or_default().passengers.push(rider.clone());
            let rider = entities.entry(rider.clone()).or_default();
            rider.position = position;
            rider.dimension = dimension;
        }
        let removed = self
            .sent
            .keys()
            .filter(|name| !entities.contains_key(*name))
            .map(|name| Edit::Entity(name.clone(), None));
        let mut edits: Vec<Edit> = removed.collect();
        for (name, entity) in entities.iter().filter(|(name, entity)| self.sent.get(*name) != Some(entity)) {
            edits.push(edit(name, entity)?);
        }
        self.sent = entities;
        Ok(edits)
    }
}

fn edit(name: &str, entity: &Entity) -> Result<Edit> {
    let edit = Edit::Entity(name.into(), Some(Box::new(entity.clone())));
    edit.check().at(format_args!("entity {name:?}"))?;
    Ok(edit)
}

fn entity(
    table: &EntityTable,
    world: &WorldReader,
    assets: &mut Assets,
    models: &mut BTreeMap<String, Model>,
) -> Result<Entity> {
    let mut entity = Entity::default();
    entity.kind = table.path.clone().ok_or("it needs a `path` to its model")?;
    entity.dimension = world.named(table.dimension.as_deref())?.to_string();
    [entity.position, entity.rotation, entity.head_rotation] =
        [table.position, table.rotation, table.head_rotation]
            .map(|triple| triple.map_or([0.0; 3], Triple::wide));
    entity.equipment = table.equipment.clone().unwrap_or_default();
    entity.attributes.extend(table.scale.map(|scale| ("scale".into(), scale.0)));
    for kind in entity.equipment.values().chain([&entity.kind]) {
        models.insert(kind.clone(), assets.model(kind)?);
    }
    if let Some(animation) = &table.animation {
        entity.metadata.extend(
            animation.clip_of(&models[&entity.kind])?.map(|clip| ("animation".into(), clip.to_string())),
        );
    }
    Ok(entity)
}
