//! Planning a frame of moving instances for 16 views, on a backend that draws nothing.

use std::cell::LazyCell;

use viewproof::backend::{Backend, BackendError, Event, ImageData, Wait};
use viewproof::camera::Camera;
use viewproof::engine::{Engine, Mount, ViewSettings};
use viewproof::model::{Material, Mesh, Model};
use viewproof::plan::{FramePlan, ImageId, Submission};
use viewproof::viewports::UpdateMode;
use viewproof::{Error, Pose, Size};

use crate::ratios::{Ratios, timed};

const VIEWS: u32 = 16;

struct Idle(Option<Submission>);

impl Backend for Idle {
    fn submit(&mut self, plan: &FramePlan) -> Result<(), BackendError> {
        self.0 = Some(plan.submission);
        Ok(())
    }

    fn poll(&mut self, _: Wait, on_event: &mut dyn FnMut(Event<'_>)) -> Result<(), BackendError> {
        self.0.take().into_iter().map(Event::Completed).for_each(on_event);
        Ok(())
    }

    fn read_image(&mut self, image: ImageId) -> Result<ImageData, BackendError> {
        Err(BackendError::StaleHandle(image.into()))
    }
}

/// The views look outwards from the middle of a field, so each sees a quarter of it.
fn field(instances: usize) -> Result<Engine, Error> {
    let (mut engine, mut dice) = (Engine::new(), fastrand::Rng::with_seed(1));
    let mesh = Mesh::builder([[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]).build()?;
    let model = Model::from_mesh(mesh, Material::default())?;
    for index in 0..instances {
        let [x, z] = [(); 2].map(|()| 400.0 * dice.f64() - 200.0);
        engine.mount(&index.to_string(), Mount::new(model.clone()).at(Pose::at([x, 0.0, z])))?;
    }
    for index in 0..VIEWS {
        let mut settings = ViewSettings::new(Size::new(320, 180)?);
        settings.update = UpdateMode::Always;
        let (x, z) = f64::from(index * 360 / VIEWS).to_radians().sin_cos();
        engine.add_view(
            &index.to_string(),
            settings,
            Camera::free(Pose::default().looking_at([x, 0.0, z]))?,
        )?;
    }
    Ok(engine)
}

pub fn run(ratios: &mut Ratios) {
    for instances in [1_000, 10_000] {
        let (mut engine, mut backend) =
            (LazyCell::new(|| field(instances).expect("it is valid")), Idle(None));
        let names: Vec<String> = (0..instances).map(|index| index.to_string()).collect();
        let mut step = 0.01;
        ratios.measure("planning", &format!("{instances} instances"), || {
            step = -step;
            for name in &names {
                let mut appearance = engine.appearance(name).expect("it is mounted");
                appearance.transform.pose.position.y += step;
                engine.set_appearance(name, appearance).expect("it is valid");
            }
            timed(|| drop(engine.frame(&mut backend, &mut (), 0.0).expect("planning works")))
        });
    }
}
