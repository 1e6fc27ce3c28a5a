//! How long the frame of `main.rs` takes, on this machine's adapter.

mod renderer;

use criterion::{Criterion, criterion_group, criterion_main};

fn frame(criterion: &mut Criterion) {
    let Some(adapter) = viewproof::adapters().into_iter().next() else {
        return eprintln!("skipped: there is no adapter to time");
    };
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).expect("it opens");
    let mut instances = renderer::Instances::new(&device, 10_000);
    criterion.bench_function("frame", |bencher| bencher.iter(|| instances.frame(&device, &queue)));
}

criterion_group!(benches, frame);
criterion_main!(benches);
