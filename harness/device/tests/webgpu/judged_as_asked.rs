//! A judged program behaves as it does on the bare driver, and is held to just what it asks for.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use viewproof_device::TestGpu;
use viewproof_device::judging::Driver;
use viewproof_reference::private::command::{BindGroup, Command, Output, PassCommand};
use viewproof_reference::private::shader::Resource;
use wgpu::Features;

use super::faults::rewritten;
use crate::support::{Bench, COVER, Drawing, alone, on_adapters};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    type Test = fn(wgpu::Adapter);
    let tests: [(&str, Test); 2] = [
        (
            "any_group_may_be_set_where_a_layout_has_an_empty_one",
            any_group_may_be_set_where_a_layout_has_an_empty_one,
        ),
        ("an_indirect_dispatch_has_the_programs_own_limit", an_indirect_dispatch_has_the_programs_own_limit),
    ];
    let mut trials = alone![
        a_driver_that_does_not_blend_mip_levels_fails_its_probe,
        a_huge_angle_may_have_any_cosine,
        an_unclamped_frag_depth_is_wrong_without_the_quirk,
        assert_tight_in_holds_the_passes_that_it_names,
    ];
    trials.extend(
        tests.into_iter().flat_map(|(name, test)| on_adapters(&format!("judged_as_asked::{name}"), test)),
    );
    trials
}

fn any_group_may_be_set_where_a_layout_has_an_empty_one(adapter: wgpu::Adapter) {
    let bench = Bench::on(TestGpu::judged(adapter));
    let other = bench
        .wgsl("@group(0) @binding(0) var<storage> a: u32; @compute @workgroup_size(1) fn main() { _ = a; }");
    let unrelated = bench.group(
        &bench.pipeline(&other, None, &[]).get_bind_group_layout(0),
        &[bench.buffer(&[0u32]).as_entire_binding()],
    );
    let layout = bench.layout(&[], 0);
    let text = format!("{COVER} @fragment fn main() -> @location(0) vec4f {{ return vec4f(1); }}");
    let levels =
        Drawing { layout: Some(&layout), ..Drawing::default() }.draw::<u8>(&bench, [2, 2], &text, |pass| {
            pass.set_bind_group(0, &unrelated, &[]);
            pass.draw(0..3, 0..1);
        });
    bench.report().assert_tight(1.0);
    assert_eq!(levels, [255; 16]);
}

fn an_indirect_dispatch_has_the_programs_own_limit(adapter: wgpu::Adapter) {
    let gpu = TestGpu::judged(adapter);
    let descriptor = wgpu::DeviceDescriptor {
        required_features: Features::empty(),
        required_limits: wgpu::Limits { max_compute_workgroups_per_dimension: 10, ..gpu.adapter().limits() },
        ..Default::default()
    };
    let (device, queue) = pollster::block_on(gpu.adapter().request_device(&descriptor)).expect("it opens");
    let bench = Bench { device, queue, gpu: Some(gpu) };
    let module = bench.wgsl(
        "@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
        @compute @workgroup_size(1) fn main() { atomicAdd(&count, 1); }",
    );
    let pipeline = bench.pipeline(&module, None, &[]);
    let count = bench.buffer(&[0u32]);
    let group = bench.group(&pipeline.get_bind_group_layout(0), &[count.as_entire_binding()]);
    bench.submit(|encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        for workgroups in [10u32, 11] {
            pass.dispatch_workgroups_indirect(&bench.buffer(&[workgroups, 1, 1]), 0);
        }
    });
    assert_eq!(bench.read::<u32>(&count), [10]);
    bench.report().assert_clean();
}

/// Probes run below any wrapper, so the faulty driver is itself the adapter that is judged.
fn a_driver_that_does_not_blend_mip_levels_fails_its_probe() {
    let nearest = |resource: &Resource| match resource {
        Resource::Sampler(sampler) => {
            let mut sampler = *sampler;
            // The default is `Nearest`. The command has wgpu 31's type, which a test on wgpu 30 cannot name.
            sampler.mipmap_filter = Default::default();
            Resource::Sampler(sampler)
        }
        other => other.clone(),
    };
    let faulty = rewritten(&TestGpu::reference().adapter(), move |command| {
        let Command::Pass { commands, .. } = command else { return };
        for command in commands {
            if let PassCommand::SetBindGroup { group: Some(group), .. } = command {
                let entries =
                    group.entries.iter().map(|(&binding, all)| (binding, all.iter().map(nearest).collect()));
                *group = Arc::new(BindGroup::new(entries.collect(), group.dynamic.clone()));
            }
        }
    });
    let report = Bench::on(TestGpu::judged(faulty.gpu().adapter())).report();
    faulty.report();
    let message = report.to_string();
    assert!(!report.clean, "{message}");
    assert!(
        message.contains("probe of filter weights") && message.contains("between mip levels"),
        "{message}"
    );
}

/// A driver that gives this float for each word that is read.
struct Giving(Box<dyn Driver>, f32);

impl Driver for Giving {
    fn run(&mut self, command: &Command) -> Result<(), String> {
        self.0.run(command)
    }

    fn read(&mut self, output: &Output) -> Result<Option<Vec<u32>>, String> {
        Ok(self.0.read(output)?.map(|words| vec![self.1.to_bits(); words.len()]))
    }
}

fn a_huge_angle_may_have_any_cosine() {
    let is_allowed = |cosine: f32| {
        let reference = TestGpu::reference().adapter();
        let bench =
            Bench::on(TestGpu::judged_through(reference, move |driver| Box::new(Giving(driver, cosine))))
                .bounding_every_value();
        let text = "@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) {
            data[i] = bitcast<u32>(cos(bitcast<f32>(data[i])));
        }";
        bench.run(text, &[(-1_401_630_364_794_880f32).to_bits(); 8], &[]);
        bench.report().clean
    };
    assert_eq!([-1.0, 1.0, 1.1].map(is_allowed), [true, true, false]);
}

fn an_unclamped_frag_depth_is_wrong_without_the_quirk() {
    let bench = rewritten(&TestGpu::reference().adapter(), |command| {
        if let Command::Pass { commands, .. } = command {
            commands.retain(|command| !matches!(command, PassCommand::SetViewport(..)));
        }
    });
    assert!(super::quirks::leaves_frag_depth_unclamped(&bench));
    assert_eq!(bench.report().total.wrong, 4);
}

fn assert_tight_in_holds_the_passes_that_it_names() {
    let bench = Bench::bounding(TestGpu::reference().adapter());
    bench.run(
        "@compute @workgroup_size(1) fn main() { data[0] = bitcast<u32>(sqrt(-f32(data[1]))); }",
        &[1; 2],
        &[],
    );
    bench.evaluate("vec4u(1)", &[]);
    let report = bench.report();
    report.assert_tight_in(&["drawing"], 1.0);
    let message = |labels: &[&str]| {
        let panic =
            catch_unwind(AssertUnwindSafe(|| report.assert_tight_in(labels, 0.5))).expect_err("it fails");
        panic.downcast_ref::<String>().cloned().or(panic.downcast_ref::<&str>().map(ToString::to_string))
    };
    let says = |labels: &[&str], words: &str| message(labels).is_some_and(|message| message.contains(words));
    assert!(says(&["drawing", "work"], "but in pass \"work\": of 1 written, 0.0% are tight"));
    assert!(says(&["drawnig"], "no such pass"));
    assert!(says(&[], "no label"));
}
