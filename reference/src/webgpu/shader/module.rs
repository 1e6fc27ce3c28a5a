//! A shader module, and the compilation of its entry points.

use std::any::Any;
use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use naga::back::pipeline_constants::process_overrides;
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, ImageClass, ResourceBinding, ShaderStage, Span, StorageAccess, TypeInner};

use super::lower::{self, Lowered, Options, Variant};
use super::{IMMEDIATES_GROUP, Shader};
use crate::precision::freedoms::Freedoms;
use crate::webgpu::error::{ExecutionError, ExecutionErrorKind};
use crate::webgpu::finding::{Excerpt, Finding};
use crate::webgpu::uniformity;

/// A shader module that wgpu has accepted.
#[derive(Debug)]
pub struct Module {
    pub(super) ir: naga::Module,
    pub(super) info: ModuleInfo,
    /// What its spans point into, or nothing.
    pub text: String,
    /// The program's name for it.
    pub label: String,
    /// If it was not WGSL, what a driver must be given in place of the text.
    pub original: Option<Box<dyn Any + Send + Sync>>,
    /// The program's `ShaderRuntimeChecks`, which a driver must be given too. The reference always checks.
    pub runtime_checks: Option<Box<dyn Any + Send + Sync>>,
    line_starts: Vec<usize>,
    /// Plain frames never ask for these, so they are made when they are first wanted.
    uniformity_findings: OnceLock<Vec<Finding>>,
    is_checked_in_a_pass: AtomicBool,
}

/// What a [`Shader`] was compiled from.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "as in wgpu's descriptor")]
pub struct EntryPoint {
    pub module: Arc<Module>,
    pub stage: ShaderStage,
    pub name: String,
    pub constants: Vec<(String, f64)>,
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
    fn new(ir: naga::Module, info: ModuleInfo, text: &str) -> Self {
        let line_starts =
            [0].into_iter().chain(text.match_indices('\n').map(|(place, _)| place + 1)).collect();
        Self {
            ir,
            info,
            text: text.into(),
            label: String::new(),
            original: None,
            runtime_checks: None,
            line_starts,
            uniformity_findings: OnceLock::new(),
            is_checked_in_a_pass: AtomicBool::new(false),
        }
    }

    /// Reads WGSL.
    pub fn from_wgsl(text: &str) -> Result<Self, ExecutionError> {
        Self::from_ir(parse(text)?, text)
    }

    /// Reads and validates WGSL that wgpu has not seen.
    pub fn checked(text: &str, capabilities: Capabilities) -> Result<Self, ExecutionError> {
        let ir = parse(text)?;
        Validator::new(ValidationFlags::all(), capabilities).validate(&ir).map_err(|error| {
            // The spans go from the function inwards.
            refusal(&error).at(error.spans().last().map(|(span, _)| span.location(text).line_number))
        })?;
        Self::from_ir(ir, text)
    }

    /// `text` is what its spans point into, or empty.
    pub fn from_ir(mut ir: naga::Module, text: &str) -> Result<Self, ExecutionError> {
        // wgpu 30 lets immediates hold arrays, which this naga allows only in a buffer.
        let globals =
            ir.global_variables.iter_mut().filter(|(_, global)| global.space == AddressSpace::Immediate);
        for (binding, (_, global)) in (0..).zip(globals) {
            global.space = AddressSpace::Storage { access: StorageAccess::LOAD };
            global.binding = Some(ResourceBinding { group: IMMEDIATES_GROUP, binding });
        }
        // Only the types are wanted. wgpu has done the checks, with the device's own features.
        let info = Validator::new(ValidationFlags::empty(), Capabilities::all()).validate(&ir);
        Ok(Self::new(ir, info.map_err(|error| refusal(&error))?, text))
    }

    /// As it was given.
    pub fn to_ir(&self) -> naga::Module {
        let mut ir = self.ir.clone();
        for (_, global) in ir.global_variables.iter_mut() {
            if global.binding.take_if(|place| place.group == IMMEDIATES_GROUP).is_some() {
                global.space = AddressSpace::Immediate;
            }
        }
        ir
    }

    /// The variable that this entry point has at a place. Other entry points may have others there.
    pub(super) fn global_at(
        &self,
        entry: &EntryPoint,
        place: &ResourceBinding,
    ) -> Option<&naga::GlobalVariable> {
        let uses = self.info.get_entry_point(place_in(&self.ir, entry.stage, Some(&entry.name)).ok()?);
        let mut globals = self.ir.global_variables.iter();
        Some(
            globals
                .find(|(handle, global)| global.binding.as_ref() == Some(place) && !uses[*handle].is_empty())?
                .1,
        )
    }

    fn globals_at(&self, place: &ResourceBinding) -> impl Iterator<Item = &naga::GlobalVariable> {
        self.ir
            .global_variables
            .iter()
            .map(|(_, global)| global)
            .filter(move |global| global.binding.as_ref() == Some(place))
    }

    /// Returns the access that a storage buffer or a storage texture is declared with.
    fn storage_access(&self, global: &naga::GlobalVariable) -> StorageAccess {
        let ty = match self.ir.types[global.ty].inner {
            TypeInner::BindingArray { base, .. } => base,
            _ => global.ty,
        };
        match (global.space, &self.ir.types[ty].inner) {
            (AddressSpace::Storage { access }, _)
            | (_, &TypeInner::Image { class: ImageClass::Storage { access, .. }, .. }) => access,
            _ => StorageAccess::empty(),
        }
    }

    pub(super) fn is_writable(&self, place: &ResourceBinding) -> bool {
        self.globals_at(place).any(|global| {
            self.storage_access(global).intersects(StorageAccess::STORE | StorageAccess::ATOMIC)
        })
    }

    fn is_read_write_texture(&self, global: &naga::GlobalVariable) -> bool {
        global.space == AddressSpace::Handle
            && self.storage_access(global) == StorageAccess::LOAD | StorageAccess::STORE
    }

    /// Says whether it declares any storage texture as `read_write`.
    pub fn has_read_write_textures(&self) -> bool {
        self.ir.global_variables.iter().any(|(_, global)| self.is_read_write_texture(global))
    }

    /// Returns the place of each such texture that an entry point uses.
    pub fn read_write_textures(
        &self,
        stage: ShaderStage,
        entry_point: Option<&str>,
    ) -> impl Iterator<Item = ResourceBinding> {
        let uses = place_in(&self.ir, stage, entry_point).ok().map(|place| self.info.get_entry_point(place));
        self.ir.global_variables.iter().filter_map(move |(handle, global)| {
            global.binding.filter(|_| {
                self.is_read_write_texture(global) && uses.is_some_and(|uses| !uses[handle].is_empty())
            })
        })
    }

    pub(super) fn size_at(&self, place: &ResourceBinding) -> usize {
        self.globals_at(place)
            .map(|global| self.ir.types[global.ty].inner.size(self.ir.to_ctx()) as usize)
            .sum()
    }

    /// Compiles one entry point.
    pub fn compile(self: &Arc<Self>, wanted: Stage<'_>) -> Result<Shader, ExecutionError> {
        let name = self.ir.entry_points[place_in(&self.ir, wanted.stage, wanted.entry_point)?].name.clone();
        let constants = wanted.constants.iter().map(|&(name, value)| (name.to_owned(), value)).collect();
        EntryPoint { module: self.clone(), stage: wanted.stage, name, constants }
            .compile(Freedoms::default(), Variant::AsWritten)
    }

    /// Returns each call for which WGSL's uniformity rules forbid the module.
    pub fn uniformity_findings(&self) -> &[Finding] {
        self.uniformity_findings.get_or_init(|| uniformity::findings(self, &self.ir))
    }

    /// Returns the same, and notes that a pass reports them.
    pub(crate) fn take_up_uniformity_findings(&self) -> &[Finding] {
        self.is_checked_in_a_pass.store(true, Relaxed);
        self.uniformity_findings()
    }

    /// Says whether a pass has reported its `uniformity` findings.
    pub fn is_checked_in_a_pass(&self) -> bool {
        self.is_checked_in_a_pass.load(Relaxed)
    }

    /// From 1.
    pub(crate) fn line_of(&self, span: Span) -> Option<u32> {
        let start = span.to_range().filter(|range| range.start < self.text.len())?.start;
        Some(self.line_starts.partition_point(|&line_start| line_start <= start) as u32)
    }

    pub(crate) fn excerpt(&self, span: Span) -> Option<Excerpt> {
        let line_start = self.line_starts[self.line_of(span)? as usize - 1];
        let range = span.to_range()?;
        let line = self.text[line_start..].lines().next()?;
        let marked = range.start - line_start..line.len().min(range.end - line_start);
        line.get(marked.clone())?;
        Some(Excerpt { file: self.label.clone(), line: line.into(), marked })
    }
}

impl EntryPoint {
    pub(super) fn compile(self, freedoms: Freedoms, variant: Variant) -> Result<Shader, ExecutionError> {
        self.compile_with(freedoms, variant.into())
    }

    pub(super) fn compile_with(
        self,
        freedoms: Freedoms,
        options: Options<'_>,
    ) -> Result<Shader, ExecutionError> {
        Ok(Shader::new(self.lower(freedoms, options)?, self, freedoms, options.variant))
    }

    pub(super) fn lower(&self, freedoms: Freedoms, options: Options<'_>) -> Result<Lowered, ExecutionError> {
        let module = &*self.module;
        let constants = self.constants.iter().cloned().collect();
        let (ir, info) =
            process_overrides(&module.ir, &module.info, Some((self.stage, &self.name)), &constants).map_err(
                |error| ExecutionError { kind: ExecutionErrorKind::InvalidOverrides, ..refusal(&error) },
            )?;
        let place = place_in(&ir, self.stage, Some(&self.name))?;
        lower::entry_point(&ir, &info, place, freedoms.arithmetic, options)
            .map_err(|(error, span)| error.at(module.line_of(span)))
    }
}

fn place_in(ir: &naga::Module, stage: ShaderStage, name: Option<&str>) -> Result<usize, ExecutionError> {
    let is_wanted =
        |entry: &naga::EntryPoint| entry.stage == stage && name.is_none_or(|name| name == entry.name);
    let place = ir.entry_points.iter().position(is_wanted);
    place.ok_or_else(|| ExecutionError::unsupported("the module has no such entry point"))
}

fn parse(text: &str) -> Result<naga::Module, ExecutionError> {
    naga::front::wgsl::parse_str(text).map_err(|error| {
        ExecutionError::unsupported(error.message()).at(error.location(text).map(|place| place.line_number))
    })
}

fn refusal(error: &(dyn Error + 'static)) -> ExecutionError {
    let causes = std::iter::successors(Some(error), |&error| error.source()).map(ToString::to_string);
    ExecutionError::unsupported(Vec::from_iter(causes).join(": "))
}
