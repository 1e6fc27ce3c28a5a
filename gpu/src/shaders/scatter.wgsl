// Puts packed rows of 16 bytes in their places.

struct Packet {
    places: vec4u,
    rows: array<vec4u, 4>,
}

@group(0) @binding(0) var<storage> packets: array<Packet>;
@group(0) @binding(1) var<storage, read_write> rows: array<vec4u>;

@compute @workgroup_size(64)
fn scatter(@builtin(global_invocation_id) id: vec3u) {
    let packet = packets[id.x];
    rows[packet.places.x] = packet.rows[0];
    rows[packet.places.y] = packet.rows[1];
    rows[packet.places.z] = packet.rows[2];
    rows[packet.places.w] = packet.rows[3];
}
