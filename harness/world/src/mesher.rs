//! Turns voxels into faces.
//!
//! Each face is one unit square, and all of a view's are measured from one anchor. Merging faces would leave
//! T-junctions, and a matrix for each chunk would round a shared corner in two ways. Either shows as cracks.

use std::sync::Arc;

use glam::{IVec3, Vec3};
use viewproof_core::Invalid;
use viewproof_core::model::{Layer, Material, Mesh, Paint};
use viewproof_core::stream::ChunkPos;

use crate::atlas::Atlas;
use crate::block::{FULL_LIGHT, Form};
use crate::column::origin_of;
use crate::volume::{BlockVolume, Cell, LightLevels};
use crate::{Block, Column, Kind, SIDE};

const NORMALS: [IVec3; 6] = [IVec3::X, IVec3::Y, IVec3::Z, IVec3::NEG_X, IVec3::NEG_Y, IVec3::NEG_Z];
/// A corner's brightness, by how many blocks crowd it.
const OCCLUSION: [f32; 4] = [1.0, 0.68, 0.48, 0.3];
const DARKEST: f32 = 0.03;
const LAMP_TINT: Vec3 = Vec3::new(1.0, 0.8, 0.55);
const POLE_COLOR: [f32; 4] = [0.2, 0.11, 0.05, 1.0];

pub(crate) type Surfaces = Vec<(Arc<Mesh>, Material)>;

/// How leaves are drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Leaves {
    /// Opaque, with no inner faces.
    Fast,
    /// In the alpha layer, with every face.
    #[default]
    Fancy,
}

/// How finely a view draws the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Quality {
    /// Fast or fancy.
    pub leaves: Leaves,
    /// Whether corners among blocks are darker.
    pub ambient_occlusion: bool,
    /// Whether faces show the world's sky and block light.
    pub voxel_light: bool,
    /// How many the block textures have. More than [`Quality::MAX_MIP_LEVELS`] count as that many.
    pub mip_levels: u32,
}

impl Quality {
    /// At this level the smallest block texture is one texel.
    pub const MAX_MIP_LEVELS: u32 = 4;
}

impl Default for Quality {
    fn default() -> Self {
        Self {
            leaves: Leaves::Fancy,
            ambient_occlusion: false,
            voxel_light: false,
            mip_levels: Self::MAX_MIP_LEVELS,
        }
    }
}

/// All that a mesh depends on, but for its blocks.
#[derive(Debug, Default)]
pub(crate) struct Style {
    /// With none, textured blocks are white.
    pub atlas: Option<Arc<Atlas>>,
    pub quality: Quality,
    pub anchor: IVec3,
}

/// What the faces of one mesh share.
#[derive(Clone, Copy, PartialEq)]
struct Finish {
    layer: Layer,
    glows: bool,
    is_textured: bool,
}

/// A block as one style draws it.
#[derive(Clone, Copy)]
struct Look {
    finish: Finish,
    color: [f32; 4],
    /// In the atlas, for each side.
    corners: [[f32; 2]; 6],
    is_fancy: bool,
}

impl Look {
    fn of(block: Block, style: &Style) -> Option<Self> {
        let is_leaves = block == Kind::Leaves.into();
        let is_fancy = is_leaves && style.quality.leaves == Leaves::Fancy;
        let (color, textures) = match block.0 {
            Form::Textured(kind) => ([1.0; 4], Some(kind.textures())),
            Form::Solid(color) | Form::Glass(color) | Form::Glowing(color) | Form::Banner(color) => {
                (color.into(), None)
            }
        };
        let layer = if is_leaves && !is_fancy { Layer::Diffuse } else { block.layer()? };
        let corners = NORMALS.map(|normal| {
            textures.map_or([0.0; 2], |names| Atlas::corner_of(names[(1 - normal.y) as usize]))
        });
        Some(Self {
            finish: Finish { layer, glows: block.glows(), is_textured: textures.is_some() },
            color,
            corners,
            is_fancy,
        })
    }

    /// A face is hidden by an opaque neighbour, and inside a body of glass or of fluid.
    fn hides(&self, other: &Self) -> bool {
        self.finish.layer == Layer::Diffuse
            || (self.finish.layer == other.finish.layer && !self.is_fancy && !other.is_fancy)
    }
}

#[derive(Default)]
struct Faces {
    positions: Vec<[f32; 3]>,
    normals: Vec<[f32; 3]>,
    uvs: Vec<[f32; 2]>,
    colors: Vec<[f32; 4]>,
}

/// The corners of one side of the unit cube, counter-clockwise from outside.
fn corners_of(side: usize) -> [IVec3; 4] {
    let [first, second] = if side < 3 { [1, 2] } else { [2, 1] }.map(|turn| NORMALS[(side + turn) % 3]);
    [IVec3::ZERO, first, first + second, second].map(|corner| corner + NORMALS[side].max(IVec3::ZERO))
}

/// Where a corner lies in its side's texture, which stands upright as seen from outside.
fn texture_place(side: usize, IVec3 { x, y, z }: IVec3) -> [i32; 2] {
    [[1 - z, 1 - y], [x, z], [x, 1 - y], [z, 1 - y], [x, 1 - z], [1 - x, 1 - y]][side]
}

pub(crate) struct Mesher<'a> {
    style: &'a Style,
    groups: Vec<(Finish, Faces)>,
}

/// Meshes the middle one of a [`ChunkPos::neighborhood`].
pub(crate) fn mesh_chunk(
    position: ChunkPos,
    columns: &[Arc<Column>; 9],
    style: &Style,
) -> Result<Surfaces, Invalid> {
    let origin = origin_of(position);
    let middle = &columns[4];
    let mut volume = BlockVolume::of_air(origin - 1, IVec3::new(SIDE, middle.top(), SIDE) + 2);
    if middle.top() > 0 {
        for (column, at) in columns.iter().zip(position.neighborhood()) {
            column.paste_into(&mut volume, at);
        }
    }
    let mut mesher = Mesher::of_inside(&volume, style);
    for (place, color) in middle.banners() {
        let foot = (origin - style.anchor + place).as_vec3();
        let light = mesher.brightness(middle.light(place));
        mesher.add_box(
            foot + Vec3::new(0.4375, 0.0, 0.4375),
            Vec3::new(0.125, 2.5, 0.125),
            shaded(POLE_COLOR, light),
        );
        mesher.add_box(
            foot + Vec3::new(0.5625, 1.375, 0.46875),
            Vec3::new(1.5, 1.0, 0.0625),
            shaded(color, light),
        );
    }
    mesher.finish()
}

fn shaded([r, g, b, a]: [f32; 4], light: Vec3) -> [f32; 4] {
    [r * light.x, g * light.y, b * light.z, a]
}

impl<'a> Mesher<'a> {
    /// Meshes all of a volume but its outermost cells, which only say what hides and shades the rest.
    pub fn of_inside(volume: &BlockVolume, style: &'a Style) -> Self {
        let mut mesher = Self { style, groups: Vec::new() };
        let looks: Vec<Option<Look>> =
            volume.palette.iter().map(|block| Look::of((*block)?, style)).collect();
        let strides = NORMALS.map(|normal| volume.stride(normal));
        let from = volume.min + 1;
        let to = volume.max() - 1;
        for (x, z) in (from.x..=to.x).flat_map(|x| (from.z..=to.z).map(move |z| (x, z))) {
            for (y, index) in (from.y..=to.y).zip(volume.index(IVec3::new(x, from.y, z))..) {
                let Some(look) = &looks[volume.cells[index].number()] else { continue };
                for (side, stride) in strides.into_iter().enumerate() {
                    let beside = &looks[volume.cells[index.wrapping_add_signed(stride)].number()];
                    if !beside.as_ref().is_some_and(|beside| beside.hides(look)) {
                        mesher.add_face(volume, &looks, (IVec3::new(x, y, z), side), look);
                    }
                }
            }
        }
        mesher
    }

    pub fn finish(self) -> Result<Surfaces, Invalid> {
        let surface = |(finish, faces): (Finish, Faces)| {
            let squares = (0..faces.positions.len() as u32).step_by(4);
            let indices: Vec<u32> =
                squares.flat_map(|first| [0, 1, 2, 0, 2, 3].map(|corner| first + corner)).collect();
            let mesh = Mesh::builder(faces.positions)
                .normals(faces.normals)
                .uvs(faces.uvs)
                .colors(faces.colors)
                .indices(indices);
            let mut material = Material::default().in_layer(finish.layer);
            let atlas = self.style.atlas.as_ref().filter(|_| finish.is_textured);
            material.paint = atlas.map(|atlas| Paint::Texture(atlas.0.clone()));
            // Water's surface is seen from below too.
            material.unlit = finish.glows;
            material.double_sided = finish.layer == Layer::Fluid;
            Ok((Arc::new(mesh.build()?), material))
        };
        self.groups.into_iter().map(surface).collect()
    }

    fn brightness(&self, levels: [u8; 2]) -> Vec3 {
        let [sky, block] = levels.map(|level| f32::from(level) / f32::from(FULL_LIGHT));
        if self.style.quality.voxel_light {
            (LAMP_TINT * block * block).max(Vec3::splat((sky * sky).max(DARKEST)))
        } else {
            Vec3::ONE
        }
    }

    fn add_face(
        &mut self,
        volume: &BlockVolume,
        looks: &[Option<Look>],
        (voxel, side): (IVec3, usize),
        look: &Look,
    ) {
        let outside = voxel + NORMALS[side];
        let axis = side % 3;
        let cell = |position: IVec3| -> Cell { volume.cells[volume.index(position)] };
        let is_opaque =
            |position| looks[cell(position).number()].is_some_and(|look| look.finish.layer == Layer::Diffuse);
        let occludes = self.style.quality.ambient_occlusion && look.finish.layer == Layer::Diffuse;
        let crowding = |corner: IVec3| {
            let [first, second] = [1, 2].map(|turn| (2 * corner - 1) * NORMALS[(axis + turn) % 3]);
            match [first, second, first + second].map(|step| occludes && is_opaque(outside + step)) {
                [true, true, _] => 3,
                around => around.into_iter().map(usize::from).sum(),
            }
        };
        let mut corners = corners_of(side).map(|corner| (corner, crowding(corner)));
        // The diagonal joins the lighter pair, so that a corner's shade looks the same whichever it is.
        if corners[0].1 + corners[2].1 > corners[1].1 + corners[3].1 {
            corners.rotate_left(1);
        }
        let light =
            self.brightness([LightLevels::Sky, LightLevels::Block].map(|light| cell(outside).light(light)));
        let foot = voxel - self.style.anchor;
        let faces = self.faces(look.finish);
        for (corner, crowding) in corners {
            let place = texture_place(side, corner);
            faces.positions.push((foot + corner).as_vec3().into());
            faces.normals.push(NORMALS[side].as_vec3().into());
            faces.uvs.push([0, 1].map(|axis| look.corners[side][axis] + Atlas::TILE * place[axis] as f32));
            faces.colors.push(if look.finish.glows {
                look.color
            } else {
                shaded(look.color, light * OCCLUSION[crowding])
            });
        }
    }

    fn add_box(&mut self, min: Vec3, size: Vec3, color: [f32; 4]) {
        let faces = self.faces(Finish { layer: Layer::Diffuse, glows: false, is_textured: false });
        for (side, normal) in NORMALS.into_iter().enumerate() {
            faces.positions.extend(corners_of(side).map(|corner| (min + size * corner.as_vec3()).to_array()));
            faces.normals.extend([normal.as_vec3().to_array(); 4]);
            faces.uvs.extend([[0.0; 2]; 4]);
            faces.colors.extend([color; 4]);
        }
    }

    fn faces(&mut self, finish: Finish) -> &mut Faces {
        let index = self.groups.iter().position(|group| group.0 == finish).unwrap_or_else(|| {
            self.groups.push((finish, Faces::default()));
            self.groups.len() - 1
        });
        &mut self.groups[index].1
    }
}
