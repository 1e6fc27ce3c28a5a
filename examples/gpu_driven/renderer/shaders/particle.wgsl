// What the simulation of particles and their drawing share. This text is appended to both.

// Ages are whole frames, so that every device ends a particle's life in the same one.
const LIFETIME = 96u;

struct Particle {
    position: vec3f,
    age: u32,
    velocity: vec3f,
    generation: u32,
}
