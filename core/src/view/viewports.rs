//! Which viewports draw in a frame, and in what order.
//!
//! ```
//! use viewproof_core::viewports::{Read, Viewport, ViewportGraph};
//!
//! let mut graph = ViewportGraph::new();
//! let mut screen = Viewport::default();
//! screen.on_screen = true;
//! graph.set("screen", screen)?;
//! graph.set("mirror", Viewport::default())?;
//! assert_eq!(graph.schedule().order, ["screen"]);
//! graph.declare_reads("screen", [Read::Current("mirror")]);
//! assert_eq!(graph.schedule().order, ["mirror", "screen"]);
//! # Ok::<(), viewproof_core::Invalid>(())
//! ```

use fixedbitset::FixedBitSet;

use crate::fault::{Invalid, require};

/// When a viewport draws.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum UpdateMode {
    /// Never, even on a screen.
    Disabled,
    /// One more time, and then it is disabled.
    Once,
    /// When a subscriber, or a viewport that draws, uses its picture.
    #[default]
    WhenVisible,
    /// When its parent draws.
    WhenParentVisible,
    /// In every frame.
    Always,
}

/// What the graph knows of one viewport.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Viewport<K> {
    /// Children draw before their parent.
    pub parent: Option<K>,
    /// When it draws.
    pub mode: UpdateMode,
    /// On a screen it draws in any mode but `Disabled`.
    pub on_screen: bool,
    /// A headset's is drawn as if it were on a screen.
    pub xr: bool,
    /// A subscriber counts as use.
    pub subscribed: bool,
    /// A hidden viewport does not draw, and keeps its mode.
    pub hidden: bool,
    /// Whether its width or height is zero.
    pub empty: bool,
    /// The main viewport draws last, unless another needs it first.
    pub main: bool,
}

impl<K> Default for Viewport<K> {
    fn default() -> Self {
        let mode = UpdateMode::default();
        Self {
            parent: None,
            mode,
            on_screen: false,
            xr: false,
            subscribed: false,
            hidden: false,
            empty: false,
            main: false,
        }
    }
}

/// A viewport's use of another's picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Read<K> {
    /// This frame's, so the producer draws first.
    Current(K),
    /// Last frame's, which sets no order.
    Previous(K),
}

impl<K> Read<K> {
    /// The viewport that is read.
    pub fn producer(self) -> K {
        let (Self::Current(producer) | Self::Previous(producer)) = self;
        producer
    }
}

/// Why a viewport does not draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Skip {
    /// Its mode is `Disabled`.
    Disabled,
    /// It is hidden.
    Hidden,
    /// Its width or height is zero.
    Empty,
    /// Nothing uses its picture.
    Unused,
    /// It waits for its parent, which does not draw.
    ParentNotDrawn,
}

/// Viewports that each need the other's picture first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cycle<K> {
    /// In drawing order.
    pub members: Vec<K>,
    /// Each reader that gets last frame's picture, with the producer of that picture.
    pub lagging: Vec<(K, K)>,
}

/// One frame's decisions.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Schedule<K> {
    /// The viewports that draw.
    pub order: Vec<K>,
    /// The others, in activation order.
    pub skipped: Vec<(K, Skip)>,
    /// The cycles that no earlier schedule warned of.
    pub warnings: Vec<Cycle<K>>,
}

#[derive(Clone, Debug, PartialEq)]
struct ViewportNode<K> {
    key: K,
    viewport: Viewport<K>,
    declared: Vec<Read<K>>,
    observed: Vec<Read<K>>,
}

/// Viewports in activation order, with their parents and reads.
#[derive(Clone, Debug)]
pub struct ViewportGraph<K> {
    nodes: Vec<ViewportNode<K>>,
    warned: Vec<Vec<K>>,
    /// The last schedule, which holds while the nodes stay as they were.
    last: Option<(Vec<ViewportNode<K>>, Schedule<K>)>,
}

impl<K: Copy + Eq> Default for ViewportGraph<K> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Copy + Eq> ViewportGraph<K> {
    /// A graph with no viewports.
    pub fn new() -> Self {
        Self { nodes: Vec::new(), warned: Vec::new(), last: None }
    }

    /// Changes a viewport, or activates a new one after all the others.
    pub fn set(&mut self, key: K, viewport: Viewport<K>) -> Result<(), Invalid> {
        let mut ancestors = std::iter::successors(viewport.parent, |&parent| self.get(parent)?.parent);
        require!(!ancestors.any(|ancestor| ancestor == key), "a viewport cannot be its own ancestor");
        match self.node_mut(key) {
            Some(node) => node.viewport = viewport,
            None => {
                self.nodes.push(ViewportNode { key, viewport, declared: Vec::new(), observed: Vec::new() })
            }
        }
        Ok(())
    }

    /// The viewport, if it is active.
    pub fn get(&self, key: K) -> Option<&Viewport<K>> {
        self.index(key).map(|index| &self.nodes[index].viewport)
    }

    /// Forgets a viewport and its reads.
    pub fn remove(&mut self, key: K) {
        self.nodes.retain(|node| node.key != key);
        self.warned.retain(|members| !members.contains(&key));
        self.last = None;
    }

    /// Moves a viewport in the activation order. A position past the end is the end.
    pub fn move_to(&mut self, key: K, position: usize) {
        if let Some(index) = self.index(key) {
            let node = self.nodes.remove(index);
            self.nodes.insert(position.min(self.nodes.len()), node);
        }
    }

    /// Replaces what the reader says it will read. This holds from the next schedule.
    pub fn declare_reads(&mut self, reader: K, reads: impl IntoIterator<Item = Read<K>>) {
        if let Some(node) = self.node_mut(reader) {
            node.declared.clear();
            node.declared.extend(reads);
        }
    }

    /// Says that a viewport has really drawn, and what it was seen to read. `Once` becomes `Disabled`.
    pub fn mark_drawn(&mut self, key: K, observed: impl IntoIterator<Item = Read<K>>) {
        if let Some(node) = self.node_mut(key) {
            node.observed.clear();
            node.observed.extend(observed);
            if node.viewport.mode == UpdateMode::Once {
                node.viewport.mode = UpdateMode::Disabled;
            }
        }
    }

    /// Decides one frame.
    pub fn schedule(&mut self) -> &Schedule<K> {
        let last = match self.last.take().filter(|(nodes, _)| *nodes == self.nodes) {
            Some((nodes, schedule)) => (nodes, Schedule { warnings: Vec::new(), ..schedule }),
            None => (self.nodes.clone(), self.decide()),
        };
        &self.last.insert(last).1
    }

    fn decide(&mut self) -> Schedule<K> {
        let skips = self.skips();
        let needs = self.needs(&skips);
        let reach = transitive_closure(needs.clone());
        let skipped =
            self.nodes.iter().zip(&skips).filter_map(|(node, skip)| Some((node.key, (*skip)?))).collect();
        let mut schedule = Schedule { order: Vec::new(), skipped, warnings: Vec::new() };

        let mut waiting: Vec<usize> = (0..self.nodes.len()).filter(|&index| skips[index].is_none()).collect();
        let mut drawn = FixedBitSet::with_capacity(self.nodes.len());
        // A viewport is ready when all that it still needs needs it in turn.
        while let Some(&first) = waiting
            .iter()
            .filter(|&&index| reach[index].difference(&drawn).all(|needed| reach[needed].contains(index)))
            .min_by_key(|&&index| (self.nodes[index].viewport.main, index))
        {
            let in_group = |index: &mut usize| *index == first || reach[first].contains(*index);
            let group: Vec<usize> = waiting.extract_if(.., in_group).collect();
            drawn.extend(group.iter().copied());
            schedule.order.extend(group.iter().map(|&index| self.nodes[index].key));
            schedule.warnings.extend(self.first_warning(&group, &needs));
        }
        schedule
    }

    /// For each viewport, why it is skipped. Use spreads from those that draw anyway, so an unseen cycle stays idle.
    fn skips(&self) -> Vec<Option<Skip>> {
        let alone = |viewport: &Viewport<K>| match viewport.mode {
            UpdateMode::Disabled => Some(Skip::Disabled),
            _ if viewport.hidden => Some(Skip::Hidden),
            _ if viewport.empty => Some(Skip::Empty),
            _ if viewport.on_screen || viewport.xr => None,
            UpdateMode::WhenVisible if !viewport.subscribed => Some(Skip::Unused),
            UpdateMode::WhenParentVisible => Some(Skip::ParentNotDrawn),
            _ => None,
        };
        let mut skips: Vec<Option<Skip>> = self.nodes.iter().map(|node| alone(&node.viewport)).collect();
        let mut drawing: Vec<usize> = (0..skips.len()).filter(|&index| skips[index].is_none()).collect();
        while let Some(index) = drawing.pop() {
            let user = &self.nodes[index];
            for (other, node) in self.nodes.iter().enumerate() {
                let woken = match skips[other] {
                    Some(Skip::Unused) => {
                        user.reads(Read::Current(node.key)) || user.reads(Read::Previous(node.key))
                    }
                    Some(Skip::ParentNotDrawn) => node.viewport.parent == Some(user.key),
                    _ => false,
                };
                if woken {
                    skips[other] = None;
                    drawing.push(other);
                }
            }
        }
        skips
    }

    /// For each viewport, those that should draw before it.
    fn needs(&self, skips: &[Option<Skip>]) -> Vec<FixedBitSet> {
        let needs_of = |user: &ViewportNode<K>| {
            let mut needs = FixedBitSet::with_capacity(self.nodes.len());
            for (index, node) in self.nodes.iter().enumerate().filter(|(index, _)| skips[*index].is_none()) {
                needs.set(index, user.reads(Read::Current(node.key)) || self.is_below(node, user.key));
            }
            needs
        };
        self.nodes.iter().map(needs_of).collect()
    }

    fn is_below(&self, node: &ViewportNode<K>, ancestor: K) -> bool {
        std::iter::successors(node.viewport.parent, |&parent| self.get(parent)?.parent)
            .any(|key| key == ancestor)
    }

    fn first_warning(&mut self, group: &[usize], needs: &[FixedBitSet]) -> Option<Cycle<K>> {
        let key = |index: &usize| self.nodes[*index].key;
        let mut lagging = Vec::new();
        for (position, reader) in group.iter().enumerate() {
            let late = group[position..].iter().filter(|producer| needs[*reader].contains(**producer));
            lagging.extend(late.map(|producer| (key(reader), key(producer))));
        }
        if lagging.is_empty() {
            return None;
        }
        let members: Vec<K> = group.iter().map(key).collect();
        let same =
            |known: &Vec<K>| known.len() == members.len() && known.iter().all(|key| members.contains(key));
        if self.warned.iter().any(same) {
            return None;
        }
        self.warned.push(members.clone());
        Some(Cycle { members, lagging })
    }

    fn index(&self, key: K) -> Option<usize> {
        self.nodes.iter().position(|node| node.key == key)
    }

    fn node_mut(&mut self, key: K) -> Option<&mut ViewportNode<K>> {
        self.nodes.iter_mut().find(|node| node.key == key)
    }
}

impl<K: Eq> ViewportNode<K> {
    fn reads(&self, read: Read<K>) -> bool {
        self.declared.contains(&read) || self.observed.contains(&read)
    }
}

fn transitive_closure(mut reach: Vec<FixedBitSet>) -> Vec<FixedBitSet> {
    for via in 0..reach.len() {
        let onward = std::mem::take(&mut reach[via]);
        for from in reach.iter_mut().filter(|from| from.contains(via)) {
            from.union_with(&onward);
        }
        reach[via] = onward;
    }
    reach
}
