//! `docs/supported.md` is made from what the adapter says of itself. `VIEWPROOF_WRITE_DOCS=1` writes it anew.

use viewproof_device::TestGpu;

use crate::support::{alone, only_on_wgpu31};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/supported.md");

pub fn trials() -> Vec<libtest_mimic::Trial> {
    only_on_wgpu31("the page describes wgpu 31", alone![the_manual_lists_the_adapter_s_features_and_limits])
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut names = Vec::from_iter(names.map(|name| format!("`{name}`")));
    names.sort();
    names.join(", ")
}

fn page() -> String {
    let adapter = TestGpu::reference().adapter();
    let mut page = "# Features and limits\n\n\
        A test makes this page from what the [test device](test-device.md) reports on wgpu 31. Each texture format has the\n\
        usages that WebGPU guarantees with these features.\n\n\
        | Features | It has | It lacks |\n|---|---|---|\n"
        .to_owned();
    for (kind, all) in
        [("WebGPU's", wgpu::Features::all_webgpu_mask()), ("wgpu's own", wgpu::Features::all_native_mask())]
    {
        let [has, lacks] = [all & adapter.features(), all - adapter.features()]
            .map(|part| listed(part.iter_names().map(|(name, _)| name)));
        page += &format!("| {kind} | {has} | {lacks} |\n");
    }
    page += "\nIts other limits are WebGPU's defaults.\n\n| Limit | The test device | WebGPU's default |\n|---|---|---|\n";
    let [own, usual] =
        [adapter.limits(), wgpu::Limits::default()].map(|limits| format!("{limits:#?}").replace(',', ""));
    for (own, usual) in own.lines().zip(usual.lines()).filter(|(own, usual)| own != usual) {
        let [(name, own), (_, usual)] =
            [own, usual].map(|line| line.trim().split_once(": ").expect("it is a field"));
        page += &format!("| `{name}` | {own} | {usual} |\n");
    }
    page
}

fn the_manual_lists_the_adapter_s_features_and_limits() {
    if std::env::var_os("VIEWPROOF_WRITE_DOCS").is_some() {
        std::fs::write(PAGE, page()).expect("the manual is writable");
    }
    assert_eq!(std::fs::read_to_string(PAGE).expect("the page is there").replace('\r', ""), page());
}
