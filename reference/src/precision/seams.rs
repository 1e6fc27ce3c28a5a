//! The crack rule: some triangles must cover a pixel between them, though no one of them must.
//!
//! # The problem
//!
//! Take a pixel on the edge between two triangles of a wall. The edge may move a little, so each triangle may cover the
//! pixel or miss it. Judged one at a time, both may miss, and the sky would be allowed there. That is just what a crack
//! looks like, so no crack would ever fail.
//!
//! # The idea
//!
//! The two cannot miss together. They share the edge, so it moves for both at once, and Vulkan and Direct3D promise that
//! a pixel on a shared edge goes to exactly one side. When the edge crosses the pixel, one triangle loses it and the
//! other gains it.
//!
//! Count the triangles that cover the pixel, with +1 for a front face and −1 for a back face. That is the winding number,
//! and it changes only when an edge crosses the pixel: by +1 or −1, according to the edge's direction. A shared edge runs
//! one way in one triangle and the other way in its neighbour, so their two changes cancel. So if *every* edge that could
//! cross the pixel is cancelled within a group, the group's winding number is the same on every device. The reference
//! knows it exactly. If it is positive, some front face covers the pixel, and what lies behind cannot show. If it is
//! negative some back face does, which counts unless back faces are culled.
//!
//! For an opaque surface that is enough. Glass must also not be blended twice, so `blending` asks whether *exactly one*
//! covers the pixel. That holds if the number is ±1 and all face one way, unless one is a sliver: so thin that moving its
//! corners may turn it round.
//!
//! # The steps
//!
//! It is given only the triangles that may cover the pixel and may miss it.
//!
//! 1. List the *doubtful* edges: those near enough to cross the pixel.
//! 2. Drop each triangle with a doubtful edge that nothing cancels, as on a silhouette. That may leave a neighbour's edge
//!    uncancelled, so repeat.
//! 3. Split the rest into groups that shared edges join.
//! 4. Keep each group whose winding number says that something is drawn.
//!
//! Two edges are the same only if both ends have the same inputs, through the same transform. A T-junction is not shared,
//! and may really crack. Dropping a triangle only ever allows more, so it is always safe.

/// More triangles than this at one pixel are left ungrouped. A set of them is the bits of a `u32`.
const MAX_TRIANGLES: usize = 32;

/// Triangles that cover a pixel together.
pub(crate) struct Group {
    /// A bit for each of the triangles that were given.
    pub members: u32,
    /// Whether exactly one of them covers it. Otherwise at least one does.
    pub exactly_one: bool,
}

impl Group {
    /// Whether the triangle with this place among those given is in the group.
    pub fn holds(&self, member: usize) -> bool {
        debug_assert!(member < MAX_TRIANGLES);
        self.members >> member & 1 == 1
    }
}

/// A triangle at one pixel. Two corners with equal `K` land on one point.
pub(crate) struct Member<K> {
    /// Clockwise.
    pub corners: [K; 3],
    /// For the edge from each corner.
    pub is_doubtful: [bool; 3],
    pub back: bool,
    pub culls_back: bool,
    pub is_sliver: bool,
    /// On the reference.
    pub covers: bool,
}

/// An edge that may pass on either side of the pixel, with its ends in the order that the front face has them.
struct DoubtfulEdge<'a, K> {
    /// Its triangle's place among those given.
    member: usize,
    ends: [&'a K; 2],
}

impl<K: PartialEq> DoubtfulEdge<'_, K> {
    /// 1 for the same edge, −1 for that edge run backwards, and 0 for another.
    fn along(&self, other: &Self) -> i32 {
        i32::from(self.ends == other.ends) - i32::from(self.ends == [other.ends[1], other.ends[0]])
    }

    fn is_in(&self, members: u32) -> bool {
        members >> self.member & 1 == 1
    }
}

pub(crate) fn groups_of<K: PartialEq>(triangles: impl ExactSizeIterator<Item = Member<K>>) -> Vec<Group> {
    if triangles.len() > MAX_TRIANGLES {
        return Vec::new();
    }
    let triangles = Vec::from_iter(triangles);
    let mut edges = Vec::new();
    for (member, triangle) in triangles.iter().enumerate() {
        for edge in (0..3).filter(|&edge| triangle.is_doubtful[edge]) {
            // Set-up has made every triangle clockwise, which turned a back face's edges round.
            let ends = if triangle.back { [(edge + 1) % 3, edge] } else { [edge, (edge + 1) % 3] };
            edges.push(DoubtfulEdge { member, ends: ends.map(|end| &triangle.corners[end]) });
        }
    }
    drop_uncancelled(&mut edges);

    let mut groups = Vec::new();
    while let Some(members) = take_joined(&mut edges) {
        let in_group = || {
            (0..triangles.len()).filter(|member| members >> member & 1 == 1).map(|member| &triangles[member])
        };
        let winding: i32 = in_group().filter(|one| one.covers).map(|one| if one.back { -1 } else { 1 }).sum();
        if winding > 0 || (winding < 0 && in_group().all(|one| !one.culls_back)) {
            // Where the surface folds, or a sliver may turn round, 1 could be two fronts and a back.
            let is_unfolded = in_group().all(|one| !one.is_sliver && one.back == (winding < 0));
            groups.push(Group { members, exactly_one: is_unfolded && winding.abs() == 1 });
        }
    }
    groups
}

/// Step 2. An edge is cancelled when as many run one way along it as the other, itself included.
fn drop_uncancelled<K: PartialEq>(edges: &mut Vec<DoubtfulEdge<'_, K>>) {
    while let Some(open) =
        edges.iter().find(|edge| edges.iter().map(|other| edge.along(other)).sum::<i32>() != 0)
    {
        let member = open.member;
        edges.retain(|edge| edge.member != member);
    }
}

/// Step 3. Removes the edges of the first triangle and of all that are joined to it, and returns those triangles.
fn take_joined<K: PartialEq>(edges: &mut Vec<DoubtfulEdge<'_, K>>) -> Option<u32> {
    let mut members = 1 << edges.first()?.member;
    while let Some(joined) = edges.iter().find(|edge| {
        !edge.is_in(members) && edges.iter().any(|held| held.is_in(members) && edge.along(held) != 0)
    }) {
        members |= 1 << joined.member;
    }
    edges.retain(|edge| !edge.is_in(members));
    Some(members)
}
