//! What users may have kept from this format's first release: a report, and a snapshot's digests of its passes.

use serde_json::Value;
use viewproof_device::TestGpu;
use viewproof_device::blame::PassDigests;
use viewproof_device::capture::REVISION;
use viewproof_device::snapshot::{Taken, png};

use crate::programs;
use crate::support::{Bench, alone};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    alone![
        a_report_keeps_its_fields,
        digests_still_name_the_pass_that_changed,
        an_upgrade_names_the_corrections_that_may_be_the_cause
    ]
}

pub fn stored(name: &str) -> Vec<u8> {
    let path = format!("{}/../../fixtures/formats/{name}", env!("CARGO_MANIFEST_DIR"));
    std::fs::read(path).expect("it is there")
}

/// Counts and wording may change, but no field may go, or hold another type.
fn assert_is_kept(old: &Value, new: &Value, place: &str) {
    assert_eq!(std::mem::discriminant(old), std::mem::discriminant(new), "{place} is {new}, and was {old}");
    for (key, field) in old.as_object().into_iter().flatten() {
        let place = format!("{place}.{key}");
        assert_is_kept(field, new.get(key).unwrap_or_else(|| panic!("{place} has gone")), &place);
    }
    for (index, item) in old.as_array().into_iter().flatten().enumerate() {
        assert_is_kept(item, &new[index], &format!("{place}[{index}]"));
    }
}

fn a_report_keeps_its_fields() {
    let gpu = TestGpu::judged(TestGpu::reference().adapter());
    gpu.check_portability(true);
    let text = "@compute @workgroup_size(1) fn main() { data[0] = u32(sqrt(-f32(data[1]))); data[1] = 7; }";
    Bench::on(gpu.clone()).run(text, &[0, 4], &[]);
    let new = serde_json::to_value(gpu.report()).expect("it is plain data");
    let old: Value = serde_json::from_slice(&stored("report.json")).expect("it is JSON");
    assert_is_kept(&old, &new, "report");
    for place in ["/format", "/clean", "/findings/0/kind", "/findings/0/line"] {
        assert_eq!(
            old.pointer(place).expect("the sample has it"),
            &new.pointer(place).cloned().unwrap_or_default()
        );
    }
}

fn digests_still_name_the_pass_that_changed() {
    let snapshot = |anisotropy| {
        let gpu = TestGpu::reference();
        let target = programs::lit(&Bench::on(gpu.clone()), [32, 20], anisotropy)();
        let picture = gpu.picture(&target).expect("it is a picture");
        Taken::beside(&picture, Some(stored("lit.snap.png")), "lit.vpcap".into()).png.clone()
    };
    let old = png::digests_in(&stored("lit.snap.png")).expect("it has them");
    let cause = |anisotropy| png::digests_in(&snapshot(anisotropy)).expect("it has them").cause_since(&old);
    assert!(snapshot(1) == stored("lit.snap.png"), "the picture is unchanged, so it keeps its file");
    assert_eq!(cause(16).words, "pass \"lighting\" changed first, in its inputs (`smooth_filter`)");
}

/// Returns a snapshot with these digests, and with other pixels than any program's.
fn snapshot_with(digests: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = ::png::Encoder::new(&mut bytes, 32, 20);
    encoder.add_itxt_chunk("viewproof passes".into(), digests.to_string()).expect("it is text");
    encoder.write_header().and_then(|mut file| file.write_image_data(&[7; 32 * 20])).expect("it is written");
    bytes
}

fn an_upgrade_names_the_corrections_that_may_be_the_cause() {
    // Returns the cause of a failure in which the same calls gave another revision other results.
    let cause = |program: fn(&Bench) -> wgpu::Texture, revision: Option<u32>| {
        let gpu = TestGpu::reference();
        let picture = gpu.picture(&program(&Bench::on(gpu.clone()))).expect("it is a picture");
        let digests_beside = |approved| {
            png::digests_in(&Taken::beside(&picture, approved, "it.vpcap".into()).png).expect("it has them")
        };
        let mut old: Value = serde_json::from_str(&digests_beside(None).to_json()).expect("it is JSON");
        assert_eq!(old["revision"], REVISION);
        old["revision"] = revision.into();
        for pass in old["passes"].as_array_mut().expect("it has passes") {
            pass["output"] = 1.into();
        }
        let new = digests_beside(Some(snapshot_with(&old)));
        new.cause_since(&PassDigests::from_json(&old.to_string()).expect("it is whole")).words
    };
    let multisampled = |bench: &Bench| programs::lit(bench, [32, 20], 1)();
    let after_upgrade = cause(multisampled, None);
    let wanted = "revision 1 of the reference drew the approved picture, and this is revision 2, so a correction may \
        be the cause: with MSAA, a point, a line or a clipped triangle shades each pixel once";
    assert!(after_upgrade.ends_with(wanted), "{after_upgrade}");
    assert!(cause(multisampled, Some(REVISION + 1)).ends_with("so upgrade Viewproof"));
    assert!(!cause(multisampled, Some(REVISION)).contains("revision"));
    assert!(!cause(|bench| programs::blur(bench, [32, 20])(), None).contains("revision"));
}
