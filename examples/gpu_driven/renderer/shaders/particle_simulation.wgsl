// Moves a fountain of sparks on by one frame.

const TIME_STEP = 1.0 / 60.0;
const GRAVITY = vec3(0.0, -5.0, 0.0);

struct Emitter {
    position: vec3f,
    restarts: u32,
}

@group(0) @binding(0) var<uniform> emitter: Emitter;
@group(0) @binding(1) var<storage, read_write> particles: array<Particle>;

// An integer hash gives every device the same numbers, where a sine would not.
fn random(seed: u32) -> f32 {
    var bits = (seed + 1u) * 0x9e3779b1u;
    bits = (bits ^ (bits >> 15u)) * 0x85ebca6bu;
    bits = (bits ^ (bits >> 13u)) * 0xc2b2ae35u;
    return f32(bits >> 8u) / 16777216.0;
}

fn spawn(index: u32, generation: u32) -> Particle {
    let seed = (generation * arrayLength(&particles) + index) * 3u;
    let angle = (random(seed) * 2.0 - 1.0) * 3.14159;
    let outwards = 0.2 + 1.0 * random(seed + 1u);
    let upwards = 3.2 + 1.8 * random(seed + 2u);
    let velocity = vec3(cos(angle) * outwards, upwards, sin(angle) * outwards);
    return Particle(emitter.position, 0u, velocity, generation);
}

fn advance(particle: Particle, frames: u32) -> Particle {
    let time = f32(frames) * TIME_STEP;
    let position = particle.position + (particle.velocity + 0.5 * GRAVITY * time) * time;
    return Particle(position, particle.age + frames, particle.velocity + GRAVITY * time, particle.generation);
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let index = id.x;
    if index >= arrayLength(&particles) {
        return;
    }
    if emitter.restarts != 0u {
        // Ages are spread over a lifetime, so that the fountain is already playing in its first frame.
        particles[index] = advance(spawn(index, 0u), index * LIFETIME / arrayLength(&particles));
    } else if particles[index].age + 1u >= LIFETIME {
        particles[index] = spawn(index, particles[index].generation + 1u);
    } else {
        particles[index] = advance(particles[index], 1u);
    }
}
