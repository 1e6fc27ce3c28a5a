//! The debug UI.

use std::collections::BTreeMap;
use std::sync::Arc;

use egui::{Color32, ColorImage, ComboBox, Context, Key, RichText, TextureHandle, TextureOptions, Ui};
use viewproof_core::VideoMode;
use viewproof_core::output::Picture;

use super::device::Drawer;
use super::player::Wishes;
use super::settings::{MAX_PIXEL_SCALE, PRIMARY, Settings};
use super::sighting::{Sighting, ViewRow};

const PREVIEW_SIDE: u32 = 96;
const DRAWERS: [(Drawer, &str, Key); 3] = [
    (Drawer::Reference, "Reference", Key::Num1),
    (Drawer::Gpu, "GPU", Key::Num2),
    (Drawer::Verdict, "Verdict", Key::Num3),
];

#[derive(Default)]
pub(super) struct Panel {
    pub is_shown: bool,
    /// Each monitor's name, with its modes.
    pub monitors: Vec<(String, Vec<VideoMode>)>,
    /// The views that the user has asked to see in windows.
    pub to_open: Vec<Arc<str>>,
    /// A failure of the viewer's own, such as a setting that could not be saved.
    pub error: Option<String>,
    previews: BTreeMap<Arc<str>, (Arc<Picture>, TextureHandle)>,
}

fn thumbnail(picture: &Picture) -> ColorImage {
    let size = picture.size();
    let longest = size.width().max(size.height());
    let [width, height] = [size.width(), size.height()].map(|side| (side * PREVIEW_SIDE / longest).max(1));
    let places = (0..height)
        .flat_map(|y| (0..width).map(move |x| (x * size.width() / width, y * size.height() / height)));
    let pixels = places.filter_map(|(x, y)| picture.get(x, y)).map(|[r, g, b, _]| Color32::from_rgb(r, g, b));
    ColorImage::new([width as usize, height as usize], pixels.collect())
}

fn step(wishes: &mut Wishes) {
    wishes.paused = true;
    wishes.steps += 1;
}

impl Panel {
    pub fn show(
        &mut self,
        context: &Context,
        sighting: &Sighting,
        wishes: &mut Wishes,
        settings: &mut Settings,
    ) {
        self.take_keys(context, wishes);
        if let Some(error) = sighting.error.as_ref().or(self.error.as_ref()) {
            let window = egui::Window::new("Error")
                .title_bar(false)
                .fade_in(false)
                .anchor(egui::Align2::CENTER_BOTTOM, [0.0, -8.0])
                .resizable(false);
            window
                .default_width(600.0)
                .order(egui::Order::Foreground)
                .show(context, |ui| ui.label(RichText::new(error).monospace().color(Color32::LIGHT_RED)));
        }
        if !self.is_shown {
            return self.previews.clear();
        }
        egui::Window::new("Viewproof (F1)")
            .default_pos([8.0, 8.0])
            .default_size([320.0, 480.0])
            .vscroll(true)
            .show(context, |ui| {
                ui.horizontal(|ui| {
                    ui.toggle_value(&mut wishes.paused, "Pause").on_hover_text("Space");
                    if ui.button("Step").on_hover_text("N").clicked() {
                        step(wishes);
                    }
                    ui.menu_button("Device", |ui| {
                        wishes.rebuilds += u32::from(ui.button("Rebuild (F5)").clicked());
                        wishes.destructions += u32::from(
                            ui.add_enabled(
                                wishes.drawer != Drawer::Reference,
                                egui::Button::new("Destroy (F6)"),
                            )
                            .clicked(),
                        );
                    });
                    ui.checkbox(&mut wishes.crosshair, "Crosshair").on_hover_text("C");
                });
                ui.horizontal(|ui| {
                    DRAWERS.map(|(drawer, name, _)| ui.selectable_value(&mut wishes.drawer, drawer, name))
                });
                ui.weak("Drag orbits, right drag looks, the wheel zooms. WASD, Q and E fly, and R resets.");
                ui.label(format!(
                    "Frame {} in {:.1} ms on {}",
                    sighting.frame, sighting.milliseconds, sighting.device
                ));
                if let Some(pick) = &sighting.picked {
                    ui.label(
                        pick.block
                            .map_or(format!("On {}", pick.model), |block| format!("On block {block:?}")),
                    );
                }
                ui.collapsing("Rings and router", |ui| counters(ui, sighting));
                ui.collapsing("Tickets", |ui| tickets(ui, sighting));
                ui.collapsing("Display", |ui| self.display(ui, settings));
                egui::CollapsingHeader::new("Views").default_open(true).show(ui, |ui| {
                    for (name, row) in &sighting.views {
                        self.view_row(ui, name, row, *name != sighting.main);
                    }
                });
            });
    }

    fn take_keys(&mut self, context: &Context, wishes: &mut Wishes) {
        // A key that is held would otherwise toggle at the repeat rate.
        let is_new = |event: &egui::Event, wanted| matches!(*event, egui::Event::Key { key, pressed: true, repeat: false, .. } if key == wanted);
        let pressed = |key| {
            !context.egui_wants_keyboard_input()
                && context.input(|input| input.events.iter().any(|event| is_new(event, key)))
        };
        self.is_shown ^= pressed(Key::F1);
        wishes.paused ^= pressed(Key::Space);
        wishes.crosshair ^= pressed(Key::C);
        wishes.rebuilds += u32::from(pressed(Key::F5));
        wishes.destructions += u32::from(pressed(Key::F6));
        wishes.drawer =
            DRAWERS.iter().find(|(.., key)| pressed(*key)).map_or(wishes.drawer, |(drawer, ..)| *drawer);
        if pressed(Key::N) {
            step(wishes);
        }
    }

    fn view_row(&mut self, ui: &mut Ui, name: &Arc<str>, row: &ViewRow, may_open: bool) {
        ui.horizontal_top(|ui| {
            if let Some(picture) = &row.picture {
                if self.previews.get(name).is_none_or(|(shown, _)| !Arc::ptr_eq(shown, picture)) {
                    let texture = ui.ctx().load_texture(&**name, thumbnail(picture), TextureOptions::NEAREST);
                    self.previews.insert(name.clone(), (picture.clone(), texture));
                }
                ui.image(&self.previews[name].1);
            }
            ui.vertical(|ui| {
                ui.horizontal(|ui| {
                    ui.strong(&**name);
                    ui.label(&row.state);
                    if may_open && ui.small_button("Open").clicked() {
                        self.to_open.push(name.clone());
                    }
                });
                ui.label(&row.remark);
            });
        });
    }

    fn display(&self, ui: &mut Ui, settings: &mut Settings) {
        ComboBox::from_label("Monitor").selected_text(&settings.monitor).show_ui(ui, |ui| {
            for (name, _) in &self.monitors {
                ui.selectable_value(&mut settings.monitor, name.clone(), name);
            }
        });
        let named = |wanted: &str| self.monitors.iter().find(|(name, _)| name == wanted);
        let modes = named(&settings.monitor).or(named(PRIMARY)).into_iter().flat_map(|(_, modes)| modes);
        ComboBox::from_label("Mode").selected_text(settings.mode.to_string()).show_ui(ui, |ui| {
            for mode in [&VideoMode::Windowed].into_iter().chain(modes) {
                ui.selectable_value(&mut settings.mode, *mode, mode.to_string());
            }
        });
        ui.checkbox(&mut settings.vsync, "Vsync");
        ui.add(egui::Slider::new(&mut settings.pixel_scale, 1..=MAX_PIXEL_SCALE).text("Pixel scale"));
    }
}

fn counters(ui: &mut Ui, Sighting { counters, views, losses, .. }: &Sighting) {
    let upload = counters.upload;
    ui.label(format!(
        "Upload: {} uploads of {} bytes, {} allocations, {} orphans, {} bytes held",
        upload.uploads, upload.bytes, upload.allocations, upload.orphans, counters.upload_retained_bytes
    ));
    ui.label(format!("{} waits for the device, and {losses} losses", counters.waits));
    egui::Grid::new("counters").show(ui, |ui| {
        for heading in ["View", "Captures", "Images", "Read", "Dropped", "Lost"] {
            ui.strong(heading);
        }
        ui.end_row();
        for (name, view) in views.iter().filter_map(|(name, row)| Some((name, row.counters?))) {
            ui.label(&**name);
            let capture = view.capture;
            let readback = view.readback;
            for count in
                [capture.captures, capture.images, readback.delivered, readback.dropped, readback.lost]
            {
                ui.label(count.to_string());
            }
            ui.end_row();
        }
    });
}

fn tickets(ui: &mut Ui, sighting: &Sighting) {
    ui.label(sighting.loaded_chunks.map_or("No world is served by this process.".into(), |chunks| {
        format!("{chunks} chunks are loaded.")
    }));
    for (name, [held, shared]) in sighting.views.iter().filter_map(|(name, row)| Some((name, row.tickets?))) {
        ui.label(format!("{name} holds {held}, and shares {shared} of them"));
    }
}

/// egui's own fonts come with a feature that would change a user's build, so the panel names its own.
pub(super) fn context() -> egui::Context {
    let context = egui::Context::default();
    let mut fonts = egui::FontDefinitions::empty();
    for (family, name, bytes) in [
        (egui::FontFamily::Proportional, "Ubuntu", epaint_default_fonts::UBUNTU_LIGHT),
        (egui::FontFamily::Monospace, "Hack", epaint_default_fonts::HACK_REGULAR),
    ] {
        fonts.font_data.insert(name.into(), egui::FontData::from_static(bytes).into());
        fonts.families.insert(family, vec![name.into(), "Hack".into()]);
    }
    context.set_fonts(fonts);
    context
}
