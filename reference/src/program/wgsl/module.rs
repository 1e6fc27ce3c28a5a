//! A shader module, and the compilation of its entry points.

use std::error::Error;
use std::sync::Arc;

use naga::back::pipeline_constants::process_overrides;
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, ResourceBinding, ShaderStage, Span, StorageAccess};

use super::{IMMEDIATES_GROUP, Shader, lower};
use crate::obstacle::{Obstacle, ObstacleKind};

/// A shader module that wgpu has accepted.
#[derive(Debug)]
pub struct Module {
    ir: naga::Module,
    info: ModuleInfo,
    text: Arc<str>,
}

/// Which entry point a pipeline wants, and the values of its overrides.
#[derive(Clone, Copy, Debug)]
pub struct Stage<'a> {
    /// Vertex, fragment or compute.
    pub stage: ShaderStage,
    /// With none, the module has just one for this stage.
    pub entry_point: Option<&'a str>,
    /// By name or number.
    pub constants: &'a [(&'a str, f64)],
}

impl Module {
    /// Reads WGSL.
    pub fn from_wgsl(text: &str) -> Result<Self, Obstacle> {
        Self::from_ir(parse(text)?, text)
    }

    /// Reads and validates WGSL that wgpu has not seen, as a device with no optional feature would.
    pub(crate) fn checked(text: &str) -> Result<Self, Obstacle> {
        let ir = parse(text)?;
        let info = Validator::new(ValidationFlags::all(), Capabilities::default()).validate(&ir).map_err(
            |error| {
                // The spans go from the function inwards.
                refusal(&error).at(error.spans().last().and_then(|(span, _)| line_of(*span, text)))
            },
        )?;
        Ok(Self { ir, info, text: text.into() })
    }

    /// `text` is what its spans point into, or empty.
    pub fn from_ir(mut ir: naga::Module, text: &str) -> Result<Self, Obstacle> {
        // wgpu 30 lets immediates hold arrays, which this naga allows only in a buffer.
        let globals =
            ir.global_variables.iter_mut().filter(|(_, global)| global.space == AddressSpace::Immediate);
        for (binding, (_, global)) in (0..).zip(globals) {
            global.space = AddressSpace::Storage { access: StorageAccess::LOAD };
            global.binding = Some(ResourceBinding { group: IMMEDIATES_GROUP, binding });
        }
        // Only the types are wanted. wgpu has done the checks, with the device's own features.
        let info = Validator::new(ValidationFlags::empty(), Capabilities::all()).validate(&ir);
        Ok(Self { info: info.map_err(|error| refusal(&error))?, ir, text: text.into() })
    }

    /// Compiles one entry point.
    pub fn compile(&self, wanted: Stage<'_>) -> Result<Shader, Obstacle> {
        let place_in = |ir: &naga::Module| {
            let is_wanted = |entry: &naga::EntryPoint| {
                entry.stage == wanted.stage && wanted.entry_point.is_none_or(|name| name == entry.name)
            };
            let place = ir.entry_points.iter().position(is_wanted);
            place.ok_or_else(|| Obstacle::unsupported("the module has no such entry point"))
        };
        let name = &self.ir.entry_points[place_in(&self.ir)?].name;
        let constants = wanted.constants.iter().map(|&(name, value)| (name.to_owned(), value)).collect();
        let (ir, info) = process_overrides(&self.ir, &self.info, Some((wanted.stage, name)), &constants)
            .map_err(|error| Obstacle { kind: ObstacleKind::InvalidOverrides, ..refusal(&error) })?;
        let lowered = lower::entry_point(&ir, &info, place_in(&ir)?);
        let lowered = lowered.map_err(|(obstacle, span)| obstacle.at(line_of(span, &self.text)))?;
        Ok(Shader::new(lowered, self.text.clone()))
    }
}

fn parse(text: &str) -> Result<naga::Module, Obstacle> {
    naga::front::wgsl::parse_str(text).map_err(|error| {
        Obstacle::unsupported(error.message()).at(error.location(text).map(|place| place.line_number))
    })
}

fn refusal(error: &(dyn Error + 'static)) -> Obstacle {
    let causes = std::iter::successors(Some(error), |&error| error.source()).map(ToString::to_string);
    Obstacle::unsupported(Vec::from_iter(causes).join(": "))
}

/// From 1.
pub(super) fn line_of(span: Span, text: &str) -> Option<u32> {
    let before = text.get(..span.to_range()?.start).filter(|_| !text.is_empty())?;
    Some(before.matches('\n').count() as u32 + 1)
}
