//! Cameras: what aims them, and their life from ready to closed.
//!
//! ```
//! use viewproof_core::Pose;
//! use viewproof_core::camera::{Camera, Follow, Sight};
//!
//! let mut chase = Camera::fixed(Follow::new("fox").offset([0.0, 2.0, 4.0]))?;
//! let fox = Pose::at([10.0, 0.0, 0.0]);
//! assert_eq!(chase.step(0.0, |_| Some(fox)), Sight::Pose(Pose::at([10.0, 2.0, 4.0])));
//! assert_eq!(chase.step(0.1, |_| None), Sight::TargetAbsent);
//! # Ok::<(), viewproof_core::Invalid>(())
//! ```

use std::sync::Arc;

use glam::DVec3;

use crate::fault::{Fault, Invalid, require};
use crate::{Pose, Projection};

/// Poses over time, joined by straight lines in position and in each angle. It holds its last pose.
#[derive(Clone, Debug, PartialEq)]
pub struct Path(Arc<[(f64, Pose)]>);

impl Path {
    /// Each key is a time in seconds from the path's start, with a pose. Times must rise.
    pub fn new(keys: Vec<(f64, Pose)>) -> Result<Self, Invalid> {
        require!(!keys.is_empty(), "a path needs at least one key");
        let rising = keys.is_sorted_by(|a, b| a.0 < b.0) && keys.iter().all(|key| key.0.is_finite());
        require!(rising, "a path's times must be finite, and each later than the last");
        for key in &keys {
            key.1.validate()?;
        }
        Ok(Self(keys.into()))
    }

    fn at(&self, seconds: f64) -> Pose {
        let reached = self.0.partition_point(|key| key.0 <= seconds);
        let (start, from) = self.0[reached.saturating_sub(1)];
        let Some(&(end, to)) = self.0.get(reached).filter(|_| reached > 0) else { return from };
        let t = (seconds - start) / (end - start);
        Pose { position: from.position.lerp(to.position, t), angles: from.angles.lerp(to.angles, t) }
    }
}

/// Binds a camera to a target that the host names.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Follow {
    target: Arc<str>,
    /// Its position is along world axes.
    relative: Pose,
    absolute_angles: bool,
}

impl Follow {
    /// At the target, facing as it does.
    pub fn new(target: impl Into<Arc<str>>) -> Self {
        Self { target: target.into(), relative: Pose::default(), absolute_angles: false }
    }

    /// Moves the camera from the target, along world axes.
    pub fn offset(self, offset: impl Into<DVec3>) -> Self {
        Self { relative: Pose { position: offset.into(), ..self.relative }, ..self }
    }

    /// Adds yaw, pitch and roll to the target's.
    pub fn added_angles(self, angles: impl Into<DVec3>) -> Self {
        Self { relative: Pose { angles: angles.into(), ..self.relative }, absolute_angles: false, ..self }
    }

    /// Faces this way, whichever way the target faces.
    pub fn absolute_angles(self, angles: impl Into<DVec3>) -> Self {
        Self { absolute_angles: true, ..self.added_angles(angles) }
    }

    fn pose(&self, target: Pose) -> Pose {
        let base = if self.absolute_angles { DVec3::ZERO } else { target.angles };
        Pose { position: target.position + self.relative.position, angles: base + self.relative.angles }
    }
}

/// Where a camera's pose comes from.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Aim {
    /// It stands still.
    Pose(Pose),
    /// It moves by its own clock.
    Path(Path),
    /// It follows a target.
    Follow(Follow),
    /// It takes the pose and projection of the scene's unpaused camera at this place in their order, from 0.
    Rank(usize),
}

/// Which controls a camera takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// The main view's. The host steers it, and pausing it stops only its subscribers.
    Player,
    /// Posed directly, or animated.
    Free,
    /// Bound to a target, or to one of the scene's cameras.
    Fixed,
}

/// Where a camera is in its life.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// It films.
    Ready,
    /// It gives no frames, and its clock stands still.
    Paused,
    /// It has stopped for good, for this first cause.
    Failed(Fault),
    /// It has stopped for good.
    Closed,
}

/// What a camera sees from in one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Sight {
    /// This pose.
    Pose(Pose),
    /// The scene's camera at this rank.
    Rank(usize),
    /// Nothing, until its target returns.
    TargetAbsent,
    /// Nothing, because it is paused, failed or closed.
    Stopped,
}

/// Why a control was refused. The camera is unchanged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CameraError {
    /// The control is for another kind of camera.
    #[error("that control does not fit a {0:?} camera")]
    WrongKind(Kind),
    /// The camera has failed.
    #[error("the camera has failed: {0}")]
    Failed(Fault),
    /// The camera is closed.
    #[error("the camera is closed")]
    Closed,
    /// An argument is wrong.
    #[error(transparent)]
    Invalid(#[from] Invalid),
}

/// A pose source, a projection and a lifecycle.
#[derive(Clone, Debug, PartialEq)]
pub struct Camera {
    kind: Kind,
    aim: Aim,
    /// Seconds along the path, from the first step after the aim was set.
    clock: Option<f64>,
    projection: Projection,
    state: State,
}

impl Camera {
    fn new(kind: Kind, aim: Aim) -> Result<Self, Invalid> {
        validate(&aim)?;
        Ok(Self { kind, aim, clock: None, projection: Projection::default(), state: State::Ready })
    }

    /// The main view's camera.
    pub fn player(aim: Aim) -> Result<Self, Invalid> {
        Self::new(Kind::Player, aim)
    }

    /// A camera that is posed directly, or animated.
    pub fn free(pose: Pose) -> Result<Self, Invalid> {
        Self::new(Kind::Free, Aim::Pose(pose))
    }

    /// A camera that follows a target.
    pub fn fixed(follow: Follow) -> Result<Self, Invalid> {
        Self::new(Kind::Fixed, Aim::Follow(follow))
    }

    /// A free camera for a pose or a path, and a fixed one otherwise.
    pub fn aimed(aim: Aim) -> Result<Self, Invalid> {
        Self::new(if matches!(aim, Aim::Pose(_) | Aim::Path(_)) { Kind::Free } else { Kind::Fixed }, aim)
    }

    /// Replaces the default projection.
    #[must_use]
    pub fn with_projection(self, projection: Projection) -> Self {
        Self { projection, ..self }
    }

    /// Which controls it takes.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Where it is in its life.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// Whether it has neither failed nor closed.
    pub fn is_alive(&self) -> bool {
        matches!(self.state, State::Ready | State::Paused)
    }

    /// Its projection.
    pub fn projection(&self) -> Projection {
        self.projection
    }

    /// Aims a player's camera.
    pub fn steer(&mut self, aim: Aim) -> Result<(), CameraError> {
        self.set_aim(Kind::Player, aim)
    }

    /// Poses a free camera, which stops its animation.
    pub fn set_pose(&mut self, pose: Pose) -> Result<(), CameraError> {
        self.set_aim(Kind::Free, Aim::Pose(pose))
    }

    /// Starts a free camera along a path.
    pub fn animate(&mut self, path: Path) -> Result<(), CameraError> {
        self.set_aim(Kind::Free, Aim::Path(path))
    }

    /// Binds a fixed camera anew, and keeps its projection.
    pub fn follow(&mut self, follow: Follow) -> Result<(), CameraError> {
        self.set_aim(Kind::Fixed, Aim::Follow(follow))
    }

    /// Takes another camera's kind and aim, and keeps its own projection and state.
    pub fn take_aim_of(&mut self, other: Self) -> Result<(), CameraError> {
        self.check_alive()?;
        self.kind = other.kind;
        self.aim = other.aim;
        self.clock = None;
        Ok(())
    }

    /// Changes the projection, and keeps the aim.
    pub fn set_projection(&mut self, projection: Projection) -> Result<(), CameraError> {
        self.check_alive()?;
        self.projection = projection;
        Ok(())
    }

    /// Magnifies by `factor`, and keeps the aim.
    pub fn zoom(&mut self, factor: f64) -> Result<(), CameraError> {
        self.check_alive()?;
        self.set_projection(self.projection.zoomed(factor)?)
    }

    /// Stops its clock, and its frames unless it is the player's.
    pub fn pause(&mut self) -> Result<(), CameraError> {
        self.check_alive().map(|()| self.state = State::Paused)
    }

    /// Starts its frames and its clock again.
    pub fn resume(&mut self) -> Result<(), CameraError> {
        self.check_alive().map(|()| self.state = State::Ready)
    }

    /// Stops it for good, unless it has already failed or closed.
    pub fn fail(&mut self, cause: Fault) {
        if self.is_alive() {
            self.state = State::Failed(cause);
        }
    }

    /// Stops it for good. A failed camera keeps its cause.
    pub fn close(&mut self) {
        if self.is_alive() {
            self.state = State::Closed;
        }
    }

    /// Moves its clock on, and says what it sees from. `target` looks a name up in the host's world.
    pub fn step(&mut self, elapsed_seconds: f64, target: impl FnOnce(&str) -> Option<Pose>) -> Sight {
        match self.state {
            State::Ready => self.clock = Some(self.clock.map_or(0.0, |clock| clock + elapsed_seconds)),
            // The player still looks at the screen.
            State::Paused if self.kind == Kind::Player => {}
            _ => return Sight::Stopped,
        }
        match &self.aim {
            Aim::Pose(pose) => Sight::Pose(*pose),
            Aim::Path(path) => Sight::Pose(path.at(self.clock.unwrap_or(0.0))),
            Aim::Follow(follow) => {
                target(&follow.target).map_or(Sight::TargetAbsent, |at| Sight::Pose(follow.pose(at)))
            }
            Aim::Rank(rank) => Sight::Rank(*rank),
        }
    }

    fn set_aim(&mut self, kind: Kind, aim: Aim) -> Result<(), CameraError> {
        self.check_alive()?;
        if kind != self.kind {
            return Err(CameraError::WrongKind(self.kind));
        }
        validate(&aim)?;
        self.aim = aim;
        self.clock = None;
        Ok(())
    }

    pub(crate) fn check_alive(&self) -> Result<(), CameraError> {
        match &self.state {
            State::Ready | State::Paused => Ok(()),
            State::Failed(cause) => Err(CameraError::Failed(cause.clone())),
            State::Closed => Err(CameraError::Closed),
        }
    }
}

fn validate(aim: &Aim) -> Result<(), Invalid> {
    match aim {
        Aim::Pose(pose) | Aim::Follow(Follow { relative: pose, .. }) => pose.validate(),
        Aim::Path(_) | Aim::Rank(_) => Ok(()),
    }
}
