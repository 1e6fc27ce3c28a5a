//! Makes the wgpu calls that WebGPU's conformance suite asks for from Node. `docs/conformance.md` says how to run it.
//!
//! Its one argument names the adapter. It reads requests from its standard input, and writes replies to its output.
//! A panic ends it, and the runner then counts the case as a crash.
//!
//! | File | Job |
//! |---|---|
//! | `wire.rs` | Frames the messages |
//! | `calls.rs` | Lists the calls, and makes each |
//! | `objects.rs` | Keeps wgpu's objects under the ids that JavaScript gave them |
//! | `adapter.rs` | Chooses and describes the adapter |
//! | `device.rs` | Holds a device with its queue and its error scopes |
//! | `resources.rs`, `bindings.rs`, `pipelines.rs` | Turn WebGPU's descriptors into wgpu's |
//! | `commands.rs`, `passes.rs` | Encode what JavaScript's encoders have recorded |

mod adapter;
mod bindings;
mod calls;
mod commands;
mod device;
mod objects;
mod passes;
mod pipelines;
mod resources;
mod wire;

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let name = std::env::args().nth(1).ok_or("examples/conformance/run.mjs starts this program")?;
    let mut server = calls::Server::new(adapter::Adapter::named(&name)?);
    let mut wire = wire::Wire::on_standard_streams();
    while let Some((request, bytes)) = wire.receive()? {
        let answer = server.call(request, &bytes);
        for event in server.take_uncaptured_errors() {
            wire.send(&event)?;
        }
        if let Some(answer) = answer {
            wire.send(&answer)?;
        }
    }
    // A test device panics if it is dropped with findings that nobody has read, as after a run that was cut short.
    std::process::exit(0)
}
