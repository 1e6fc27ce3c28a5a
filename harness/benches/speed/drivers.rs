//! The adapters that are timed.

use viewproof::{Gpu, wgpu};

/// Every adapter that the drivers offer, by the name of its driver.
pub fn adapters() -> Vec<(String, wgpu::Adapter)> {
    let named = |adapter: wgpu::Adapter| {
        let info = adapter.get_info();
        let short = |text: &str| text.split(" (").next().unwrap_or_default().to_owned();
        (format!("{} {}", short(&info.name), short(&info.driver_info)).trim().into(), adapter)
    };
    viewproof::adapters().into_iter().map(named).collect()
}

pub fn open(adapter: &wgpu::Adapter) -> Gpu {
    Gpu::on_adapter(adapter).expect("the adapter opens")
}
