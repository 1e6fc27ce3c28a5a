//! Writes naga's IR as WGSL that lays its buffers out as the IR does. naga's own writer leaves out offsets and strides.

use std::collections::HashMap;

use viewproof_reference::private::shader::Module;

/// For a module of either version of naga. An error says what WGSL cannot hold.
macro_rules! wgsl_of {
    ($naga:ident, $ir:expr) => {
        (|ir: &$naga::Module| -> Result<String, String> {
            use $naga::valid::{Capabilities, ValidationFlags, Validator};
            use $naga::{Expression as E, TypeInner};
            let is_plain = |one: &E| {
                matches!(
                    one,
                    E::Literal(_)
                        | E::Constant(_)
                        | E::Override(_)
                        | E::ZeroValue(_)
                        | E::Compose { .. }
                        | E::Splat { .. }
                )
            };
            if !ir.global_expressions.iter().all(|(_, expression)| is_plain(expression)) {
                return Err("an override or a variable is computed from an override".into());
            }
            if ir.entry_points.iter().any(|entry| entry.workgroup_size_overrides.is_some()) {
                return Err("a workgroup's size is an override".into());
            }
            let info = Validator::new(ValidationFlags::all(), Capabilities::all())
                .validate(ir)
                .map_err(|error| error.to_string())?;
            let mut layouts = $naga::proc::Layouter::default();
            let mut structs = Vec::new();
            layouts.update(ir.to_ctx()).map_err(|error| error.to_string())?;
            for (handle, ty) in ir.types.iter() {
                match ty.inner {
                    TypeInner::Array { base, stride, .. } if stride != layouts[base].to_stride() => {
                        return Err(format!(
                            "an array has a stride of {stride}, which is not its elements' size"
                        ));
                    }
                    TypeInner::Struct { ref members, .. }
                        if members.first().is_some_and(|first| first.offset > 0) =>
                    {
                        return Err("a struct's first member does not start at 0".into());
                    }
                    TypeInner::Struct { ref members, span }
                        if !ir.special_types.predeclared_types.values().any(|one| *one == handle) =>
                    {
                        let ends = members.iter().skip(1).map(|next| next.offset).chain([span]);
                        let sizes = members.iter().zip(ends).map(|(member, end)| {
                            let is_sized = !ir.types[member.ty].inner.is_dynamically_sized(&ir.types);
                            end.checked_sub(member.offset).filter(|&size| {
                                is_sized && member.binding.is_none() && size > layouts[member.ty].size
                            })
                        });
                        structs.push(Vec::from_iter(sizes));
                    }
                    _ => {}
                }
            }
            let text = $naga::back::wgsl::write_string(ir, &info, $naga::back::wgsl::WriterFlags::empty());
            Ok($crate::wgsl_text::with_sizes(&text.map_err(|error| error.to_string())?, structs))
        })($ir)
    };
}
#[cfg(feature = "wgpu30")]
pub(crate) use wgsl_of;

/// Gives `@size` to each member that has padding after it. naga writes structs in order, with a line for each member.
pub(crate) fn with_sizes(text: &str, structs: Vec<Vec<Option<u32>>>) -> String {
    let mut structs = structs.into_iter();
    let mut members = Vec::new().into_iter();
    let sized = |line: &str| {
        if line.starts_with("struct ") {
            members = structs.next().unwrap_or_default().into_iter();
        } else if let Some(size) = members.next().flatten() {
            return format!("    @size({size}) {}\n", line.trim_start());
        }
        format!("{line}\n")
    };
    text.lines().map(sized).collect()
}

/// A module as WGSL.
#[derive(Default)]
pub(crate) struct Translation {
    pub wgsl: String,
    /// naga changes a name that ends in a digit or is taken, and pipelines ask for entry points and overrides by name.
    pub renamed: HashMap<String, String>,
}

impl Translation {
    /// An error says what WGSL cannot hold.
    pub fn of(module: &Module) -> Result<Self, String> {
        if module.original.is_none() {
            return Ok(Self { wgsl: module.text.clone(), renamed: HashMap::new() });
        }
        let names = |ir: &naga::Module| {
            let overrides =
                ir.overrides.iter().map(|(_, constant)| constant.name.clone().unwrap_or_default());
            Vec::from_iter(ir.entry_points.iter().map(|entry| entry.name.clone()).chain(overrides))
        };
        let old = module.to_ir();
        let wgsl = wgsl_of!(naga, &old)?;
        let new = naga::front::wgsl::parse_str(&wgsl).map_err(|cause| cause.to_string())?;
        Ok(Self { renamed: names(&old).into_iter().zip(names(&new)).collect(), wgsl })
    }
}
