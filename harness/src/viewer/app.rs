//! The windows, and their events.

use std::sync::Arc;

use viewproof_core::{Size, VideoMode};
use viewproof_scene::Scene;
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::{ElementState, KeyEvent, WindowEvent};
use winit::event_loop::ActiveEventLoop;
use winit::keyboard::{Key, NamedKey};
use winit::monitor::{MonitorHandle, VideoModeHandle};
use winit::window::{Fullscreen, Window, WindowId};

use super::Viewer;
use super::controls::Controls;
use super::paint::{Painter, PanelFrame};
use super::panel::Panel;
use super::player::{SharedFrames, Wishes, main_view};
use super::present::Presenter;
use super::settings::{PRIMARY, Settings};
use super::sighting::Sighting;
use crate::Error;

struct ViewerWindow {
    presenter: Presenter,
    window: Arc<Window>,
    view: Arc<str>,
    /// Only the main window has one.
    ui: Option<(egui_winit::State, Painter)>,
}

pub(super) struct App {
    pub shared: Arc<SharedFrames>,
    pub outcome: Result<(), Error>,
    viewer: Viewer,
    /// The views that get windows at the start, with the main one first.
    starting: Vec<(Arc<str>, Size)>,
    screens: Vec<ViewerWindow>,
    settings: Settings,
    wishes: Wishes,
    sighting: Sighting,
    panel: Panel,
    controls: Controls,
}

fn numbers_of(mode: &VideoModeHandle) -> [u32; 3] {
    [mode.size().width, mode.size().height, (mode.refresh_rate_millihertz() + 500) / 1000]
}

fn monitors(events: &ActiveEventLoop) -> Vec<(String, MonitorHandle)> {
    let primary = events.primary_monitor().or_else(|| events.available_monitors().next());
    let named = events.available_monitors().filter_map(|monitor| Some((monitor.name()?, monitor)));
    primary.map(|monitor| (PRIMARY.into(), monitor)).into_iter().chain(named).collect()
}

impl App {
    pub fn new(viewer: &Viewer, scene: &Scene, settings: Settings) -> Self {
        let others = viewer.open.iter().filter_map(|wanted| scene.views().find(|(name, _)| name == wanted));
        let mut panel = Panel::default();
        panel.is_shown = !viewer.bare;
        Self {
            shared: Arc::default(),
            outcome: Ok(()),
            viewer: viewer.clone(),
            starting: [main_view(scene)]
                .into_iter()
                .chain(others)
                .map(|(name, size)| (name.into(), size))
                .collect(),
            screens: Vec::new(),
            settings,
            wishes: Wishes {
                paused: viewer.paused,
                drawer: viewer.drawer,
                crosshair: !viewer.bare,
                ..Wishes::default()
            },
            sighting: Sighting::default(),
            panel,
            controls: Controls::default(),
        }
    }

    fn start(&mut self, events: &ActiveEventLoop) -> Result<(), Error> {
        let modes = |monitor: MonitorHandle| {
            monitor.video_modes().map(|mode| VideoMode::Fullscreen(numbers_of(&mode))).collect()
        };
        self.panel.monitors =
            monitors(events).into_iter().map(|(name, monitor)| (name, modes(monitor))).collect();
        let names: Vec<_> = self.panel.monitors.iter().map(|(name, _)| name).collect();
        let viewer = &self.viewer;
        if let Some(unknown) =
            viewer.monitor.as_ref().filter(|wanted| *wanted != PRIMARY && !names.contains(wanted))
        {
            return Err(Error::Input(format!("there is no monitor named {unknown:?}, only {names:?}")));
        }
        let mut asked = self.settings.clone();
        asked.mode = viewer.mode.unwrap_or(asked.mode);
        asked.vsync = viewer.vsync.unwrap_or(asked.vsync);
        asked.monitor = viewer.monitor.clone().unwrap_or(asked.monitor);
        asked.pixel_scale = viewer.pixel_scale.unwrap_or(asked.pixel_scale);
        self.change_settings(asked.checked()?);
        for (view, size) in std::mem::take(&mut self.starting) {
            self.open(events, view, size)?;
        }
        let ViewerWindow { window, ui, .. } = &mut self.screens[0];
        let state = egui_winit::State::new(
            super::panel::context(),
            egui::ViewportId::ROOT,
            window,
            Some(window.scale_factor() as f32),
            None,
            None,
        );
        *ui = Some((state, Painter::default()));
        self.place(events, 0);
        Ok(())
    }

    fn open(&mut self, events: &ActiveEventLoop, view: Arc<str>, size: Size) -> Result<(), Error> {
        if let Some(screen) = self.screens.iter().find(|screen| screen.view == view) {
            screen.window.focus_window();
            return Ok(());
        }
        let size = PhysicalSize::new(size.width().max(1), size.height().max(1));
        let attributes = Window::default_attributes()
            .with_title(format!("Viewproof: {}", view.escape_debug()))
            .with_inner_size(size);
        let window = events
            .create_window(attributes)
            .map_err(|cause| Error::Machine(format!("a window could not be opened: {cause}")))?;
        self.screens.push(ViewerWindow {
            presenter: Presenter::default(),
            window: window.into(),
            view,
            ui: None,
        });
        Ok(())
    }

    /// Puts a window on the chosen monitor, in the chosen mode. A monitor that is unplugged gives way to the primary.
    fn place(&self, events: &ActiveEventLoop, screen: usize) {
        let window = &self.screens[screen].window;
        let Settings { mode, monitor, .. } = &self.settings;
        let chosen =
            monitors(events).into_iter().min_by_key(|(name, _)| name != monitor).map(|(_, handle)| handle);
        if *mode == VideoMode::Windowed {
            window.set_fullscreen(None);
            if let Some(chosen) = &chosen
                && monitor != PRIMARY
            {
                window.set_outer_position(chosen.position());
            }
            return;
        }
        let nearest = mode.nearest(chosen.iter().flat_map(MonitorHandle::video_modes), numbers_of);
        // Wayland ignores an exclusive mode, so the monitor is filled first.
        window.set_fullscreen(Some(Fullscreen::Borderless(chosen)));
        if let Some(nearest) = nearest {
            window.set_fullscreen(Some(Fullscreen::Exclusive(nearest)));
        }
    }

    fn change_settings(&mut self, settings: Settings) {
        if settings != self.settings {
            self.panel.error = settings.save().err().map(|error| error.to_string());
            if let Some(error) = &self.panel.error {
                eprintln!("warning: {error}");
            }
            self.settings = settings;
        }
    }

    fn redraw(&mut self, events: &ActiveEventLoop, index: usize) -> Result<(), Error> {
        let ViewerWindow { presenter, window, view, ui } = &mut self.screens[index];
        let [width, height] = <[u32; 2]>::from(window.inner_size()).map(|side| side.min(Size::MAX_SIDE));
        let size = Size::new(width, height)?;
        if size.area() == 0 {
            return Ok(());
        }
        let mut frame =
            PanelFrame::showing(self.sighting.views.get(view).and_then(|row| row.picture.as_deref()), size);
        // Only the main window waits for the monitor, or each window would slow the others.
        let Some((state, painter)) = ui else { return presenter.present(window, &frame, false) };

        let context = state.egui_ctx().clone();
        let rebuilds = self.wishes.rebuilds;
        let mut settings = self.settings.clone();
        let output = context.run_ui(state.take_egui_input(window), |ui| {
            self.controls.steer(ui, &self.sighting, &mut self.wishes);
            self.panel.show(ui.ctx(), &self.sighting, &mut self.wishes, &mut settings);
        });
        state.handle_platform_output(window, output.platform_output);
        let primitives = context.tessellate(output.shapes, output.pixels_per_point);
        painter.paint(&mut frame, output.textures_delta, &primitives, output.pixels_per_point);
        self.wishes.size = size;
        self.wishes.pixel_scale = settings.pixel_scale;
        self.shared.wish(self.wishes);
        presenter.present(window, &frame, settings.vsync)?;
        if context.has_requested_repaint() {
            window.request_redraw();
        }

        if self.wishes.rebuilds != rebuilds {
            for screen in &mut self.screens {
                screen.presenter = Presenter::default();
            }
        }
        let has_moved = (settings.mode, &settings.monitor) != (self.settings.mode, &self.settings.monitor);
        self.change_settings(settings);
        if has_moved {
            self.place(events, index);
        }
        for view in std::mem::take(&mut self.panel.to_open) {
            let own_size = self.sighting.views.get(&view).and_then(|row| Some(row.picture.as_ref()?.size()));
            self.open(events, view, own_size.unwrap_or(size))?;
        }
        Ok(())
    }

    fn end_on(&mut self, result: Result<(), Error>, events: &ActiveEventLoop) {
        if result.is_err() || self.screens.is_empty() {
            self.outcome = self.outcome.clone().and(result);
            events.exit();
        }
    }
}

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        if self.screens.is_empty() {
            let started = self.start(events);
            self.end_on(started, events);
        }
    }

    fn user_event(&mut self, _: &ActiveEventLoop, (): ()) {
        if let Some(sighting) = self.shared.take_sighting() {
            self.sighting = sighting;
        }
        for ViewerWindow { window, view, ui, .. } in &mut self.screens {
            // A scene that was opened again may have another main view.
            if ui.is_some() && !self.sighting.main.is_empty() {
                *view = self.sighting.main.clone();
            }
            window.request_redraw();
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, id: WindowId, event: WindowEvent) {
        let Some(index) = self.screens.iter().position(|screen| screen.window.id() == id) else { return };
        let ViewerWindow { window, ui, .. } = &mut self.screens[index];
        let mut result = Ok(());
        match event {
            WindowEvent::RedrawRequested => result = self.redraw(events, index),
            WindowEvent::CloseRequested
            | WindowEvent::Destroyed
            | WindowEvent::KeyboardInput {
                event:
                    KeyEvent { logical_key: Key::Named(NamedKey::Escape), state: ElementState::Released, .. },
                is_synthetic: false,
                ..
            } => drop(self.screens.remove(index)),
            _ if ui.as_mut().is_none_or(|(state, _)| state.on_window_event(window, &event).repaint) => {
                window.request_redraw()
            }
            _ => {}
        }
        self.end_on(result, events);
    }

    /// Surfaces must go before the display does.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.screens.clear();
    }
}
