// Appends an indirect draw for each instance that the view may see.

struct DrawIndexedIndirect {
    index_count: u32,
    instance_count: u32,
    first_index: u32,
    base_vertex: i32,
    first_instance: u32,
}

struct DrawList {
    count: atomic<u32>,
    draws: array<DrawIndexedIndirect>,
}

@group(2) @binding(0) var<storage, read_write> list: DrawList;

fn is_in_view(center: vec3f, radius: f32) -> bool {
    for (var side = 0u; side < 4u; side++) {
        if dot(view.side_planes[side], vec4(center, 1.0)) < -radius {
            return false;
        }
    }
    return true;
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= world.instance_count {
        return;
    }
    let instance = instances[id.x];
    // A vacant slot names a mesh beyond the last, and a freed mesh has no indices.
    if instance.mesh >= world.mesh_count {
        return;
    }
    let mesh = meshes[instance.mesh];
    let radius = mesh.radius * max(instance.scale.x, max(instance.scale.y, instance.scale.z));
    if mesh.index_count == 0u || !is_in_view(instance.position, radius) {
        return;
    }
    let slot = atomicAdd(&list.count, 1u);
    list.draws[slot] = DrawIndexedIndirect(mesh.index_count, 1u, mesh.first_index, mesh.base_vertex, id.x);
}
