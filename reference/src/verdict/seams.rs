//! Finds the triangles that must cover a pixel between them, though no one of them must.
//!
//! Vulkan and Direct3D promise that a pixel on an edge that two triangles share goes to exactly one. So when
//! every edge that may pass a pixel is shared within a group, moving the corners cannot change how many times
//! the group covers it. The reference's own exact count then holds for any device. This is what makes a crack fail.

use super::Case;
use super::outline::Outline;
use crate::setup::Triangle;

/// More triangles than this at one pixel are left ungrouped, which only allows more.
const MOST_TRIANGLES: usize = 32;

/// Triangles that cover a pixel together.
pub(super) struct Group {
    /// A bit for each of the triangles that were given.
    pub members: u32,
    /// Whether exactly one of them covers it. Otherwise at least one does.
    pub exactly_one: bool,
}

/// An edge by its ends in object space, as seen from the front.
struct Doubt<'a> {
    member: usize,
    matrix: &'a [[f32; 4]; 4],
    ends: [&'a [f32; 3]; 2],
}

impl Doubt<'_> {
    /// 1 for the same edge, −1 for that edge run backwards, and 0 for another.
    fn along(&self, other: &Self) -> i32 {
        let direction =
            i32::from(self.ends == other.ends) - i32::from(self.ends == [other.ends[1], other.ends[0]]);
        // Only the same numbers through the same matrix are sure to land on the same point.
        if direction != 0 && self.matrix == other.matrix { direction } else { 0 }
    }
}

#[inline(never)]
pub(super) fn groups(case: &Case<'_>, triangles: &[&Triangle<'_>], pixel: [i32; 2]) -> Vec<Group> {
    if triangles.len() > MOST_TRIANGLES {
        return Vec::new();
    }
    let (mut doubts, mut slivers) = (Vec::with_capacity(3 * triangles.len()), 0);
    for (member, triangle) in triangles.iter().enumerate() {
        let outline: Outline = case.outline(triangle);
        slivers |= u32::from(outline.looseness.sliver) << member;
        let matrix = &case.draw(triangle).record.clip_from_object;
        for (edge, doubtful) in outline.doubtful_edges(pixel.map(|at| at as f32)).into_iter().enumerate() {
            let ends = if triangle.back { [(edge + 1) % 3, edge] } else { [edge, (edge + 1) % 3] };
            doubts.extend(doubtful.then(|| Doubt {
                member,
                matrix,
                ends: ends.map(|end| &triangle.vertices[end].position),
            }));
        }
    }
    while let Some(open) =
        doubts.iter().find(|doubt| doubts.iter().map(|other| doubt.along(other)).sum::<i32>() != 0)
    {
        let member = open.member;
        doubts.retain(|doubt| doubt.member != member);
    }

    let mut groups = Vec::new();
    while let Some(first) = doubts.first() {
        let mut members = 1u32 << first.member;
        let holds = |members: u32, doubt: &Doubt<'_>| members >> doubt.member & 1 == 1;
        while let Some(joined) = doubts.iter().find(|doubt| {
            !holds(members, doubt) && doubts.iter().any(|held| holds(members, held) && doubt.along(held) != 0)
        }) {
            members |= 1 << joined.member;
        }
        doubts.retain(|doubt| !holds(members, doubt));
        let group = || {
            triangles
                .iter()
                .enumerate()
                .filter(|(member, _)| members >> member & 1 == 1)
                .map(|(_, triangle)| *triangle)
        };
        let covering = group().filter(|triangle| triangle.covers(pixel[0], pixel[1]));
        let winding: i32 = covering.map(|triangle| if triangle.back { -1 } else { 1 }).sum();
        if winding > 0 || (winding < 0 && group().all(|triangle| case.draw(triangle).plan.double_sided)) {
            let unfolded = members & slivers == 0 && group().all(|triangle| triangle.back == (winding < 0));
            groups.push(Group { members, exactly_one: unfolded && winding.abs() == 1 });
        }
    }
    groups
}
