//! The texture builtins. Their operands are put in the fixed order that [`Access`] gives.

use naga::{
    DerivativeControl, Expression, ImageClass, ImageDimension, ImageQuery, SampleLevel, ScalarKind, Statement,
};
use naga::{StorageAccess, StorageFormat, TypeInner};

use super::places::update_of;
use super::{Expr, Lowerer, Outcome, Scalars, Value, unsupported};
use crate::webgpu::shader::code::{Access, Collective, Kind, Register, Sampling, Slot};
use crate::webgpu::shader::ops::Op;

struct Image {
    slot: Slot,
    element: Register,
    dimension: ImageDimension,
    class: ImageClass,
}

impl Image {
    fn channels(&self) -> usize {
        if matches!(self.class, ImageClass::Depth { .. }) { 1 } else { 4 }
    }
}

impl Lowerer<'_> {
    fn handle(&mut self, expression: Expr) -> Outcome<(Slot, Register)> {
        match self.value(expression)? {
            Value::Handle(slot, element) => Ok((slot, element)),
            _ => unsupported("a texture or sampler of this kind"),
        }
    }

    fn image(&mut self, expression: Expr) -> Outcome<Image> {
        match (self.handle(expression)?, self.type_of(expression)) {
            ((slot, element), &TypeInner::Image { dim, class, .. }) if class != ImageClass::External => {
                Ok(Image { slot, element, dimension: dim, class })
            }
            _ => unsupported("an external texture"),
        }
    }

    /// Zeros fill what the expression lacks.
    fn padded<const N: usize>(&mut self, expression: Option<Expr>) -> Outcome<[Register; N]> {
        let scalars = expression.map_or(Ok(Vec::new()), |one| self.data(one))?;
        let zero = self.code.word(0);
        Ok(std::array::from_fn(|index| scalars.get(index).copied().unwrap_or(zero)))
    }

    /// The binding's element, x, y, and z or the layer.
    fn texel(&mut self, image: &Image, coordinates: Expr, layer: Option<Expr>) -> Outcome<Scalars> {
        let [x, y, z] = self.padded(Some(coordinates))?;
        Ok(vec![image.element, x, y, layer.map_or(Ok(z), |layer| self.scalar(layer))?])
    }

    fn counts(&mut self, image: &Image, level: Option<Expr>) -> Outcome<Scalars> {
        let [level] = self.padded(level)?;
        Ok(self.code.pure(Kind::Access(Access::TextureSize(image.slot)), &[image.element, level], 5).to_vec())
    }

    pub(super) fn read_image(&mut self, expression: &Expression) -> Outcome<Scalars> {
        match *expression {
            Expression::ImageLoad { image, coordinate, array_index, sample, level } => {
                let image = self.image(image)?;
                let mut operands = self.texel(&image, coordinate, array_index)?;
                operands.extend([self.padded::<1>(level)?, self.padded(sample)?].concat());
                self.note_texels(Access::LoadTexel(image.slot), &operands);
                let kind = Kind::Access(Access::LoadTexel(image.slot));
                let channels = match image.class {
                    ImageClass::Storage { access, .. } if access != StorageAccess::LOAD => {
                        self.code.emit(kind, &operands, 4)
                    }
                    _ => self.code.pure(kind, &operands, 4),
                };
                if let ImageClass::Storage { format: StorageFormat::R64Uint, .. } = image.class {
                    let [zero, one] = [0, 1].map(|word| self.code.word(word));
                    return Ok(vec![channels[0], channels[1], zero, zero, zero, zero, one, zero]);
                }
                let sources = [0, 1, 2, 3].map(|channel| channels[channel]);
                Ok((0..image.channels()).map(|channel| self.swizzled(&image, channel, sources)).collect())
            }
            Expression::ImageQuery { image, query } => {
                let image = self.image(image)?;
                let (level, wanted) = match (query, image.dimension) {
                    (ImageQuery::Size { level }, ImageDimension::D1) => (level, 0..1),
                    (ImageQuery::Size { level }, ImageDimension::D3) => (level, 0..3),
                    (ImageQuery::Size { level }, _) => (level, 0..2),
                    (ImageQuery::NumLayers, _) => (None, 2..3),
                    (ImageQuery::NumLevels, _) => (None, 3..4),
                    (ImageQuery::NumSamples, _) => (None, 4..5),
                };
                Ok(self.counts(&image, level)?[wanted].to_vec())
            }
            _ => self.sample(expression),
        }
    }

    fn sample(&mut self, expression: &Expression) -> Outcome<Scalars> {
        let &Expression::ImageSample {
            image,
            sampler,
            gather,
            coordinate,
            array_index,
            offset,
            level,
            depth_ref,
            clamp_to_edge,
        } = expression
        else {
            return unsupported("this texture builtin");
        };
        let image = self.image(image)?;
        let (sampler, sampler_element) = self.handle(sampler)?;
        let mut coordinates = self.padded::<3>(Some(coordinate))?;
        let zero = self.code.word(0);
        if clamp_to_edge {
            self.keep_within_edge_texels(&image, &mut coordinates[..2])?;
        }
        let mut derivatives = [[zero; 3]; 2];
        let axes = self.data(coordinate)?.len();
        let level_or_bias = match level {
            SampleLevel::Exact(level) if self.scalar_of(level)?.kind != ScalarKind::Float => {
                let whole = self.as_signed(level)?;
                self.code.op(Op::FromSigned, &[whole])
            }
            SampleLevel::Exact(level) => self.scalar(level)?,
            SampleLevel::Bias(bias) => {
                let operands = [self.scalar(bias)?, self.code.float(-16.0), self.code.float(15.99)];
                self.code.op(Op::Clamp, &operands)
            }
            SampleLevel::Gradient { x, y } => {
                derivatives = [self.padded(Some(x))?, self.padded(Some(y))?];
                zero
            }
            SampleLevel::Auto | SampleLevel::Zero => zero,
        };
        if matches!(level, SampleLevel::Auto | SampleLevel::Bias(_)) {
            // Cards take one level for a whole quad.
            for (derivatives, is_vertical) in derivatives.iter_mut().zip([false, true]) {
                let slope = Collective::Derivative {
                    is_vertical,
                    control: DerivativeControl::Coarse,
                    is_probed: axes < 3,
                };
                for index in 0..axes {
                    derivatives[index] = self.code.collective(slope, &[coordinates[index]]);
                }
            }
        }
        let layer = array_index.map_or(Ok(zero), |index| self.as_signed(index))?;
        let [reference] = self.padded(depth_ref)?;
        let operands = [
            &[image.element, sampler_element][..],
            &coordinates,
            &[layer, reference, level_or_bias],
            &self.padded::<3>(offset)?,
            derivatives.as_flattened(),
        ];
        let sampling = Sampling {
            texture: image.slot,
            sampler,
            rounding: Default::default(),
            is_implicit: matches!(level, SampleLevel::Auto | SampleLevel::Bias(_)),
            has_derivatives: !matches!(level, SampleLevel::Exact(_) | SampleLevel::Zero),
            compares: depth_ref.is_some(),
            gather: gather.map(|channel| channel as u8),
        };
        let operands = operands.concat();
        self.note_texels(Access::Sample(sampling), &operands);
        let mut look_up = |gather| {
            let results =
                self.code.pure(Kind::Access(Access::Sample(Sampling { gather, ..sampling })), &operands, 4);
            [0, 1, 2, 3].map(|index| results[index])
        };
        let count = if gather.is_some() { 4 } else { image.channels() };
        if !self.swizzles {
            return Ok(look_up(sampling.gather)[..count].to_vec());
        }
        if sampling.compares {
            // As in Vulkan, the swizzle applies to the comparison's result, which is the red of (result, 0, 0, 1).
            let results = look_up(sampling.gather);
            let zero = self.code.word(0);
            let one = self.code.float(1.0);
            let swizzled = |&result: &Register| self.swizzled(&image, 0, [result, zero, zero, one]);
            return Ok(results[..count].iter().map(swizzled).collect());
        }
        let Some(channel) = gather else {
            let sources = look_up(None);
            return Ok((0..count).map(|channel| self.swizzled(&image, channel, sources)).collect());
        };
        let by_source = [0, 1, 2, 3].map(|source| look_up(Some(source)));
        Ok((0..count)
            .map(|texel| self.swizzled(&image, channel as usize, by_source.map(|texels| texels[texel])))
            .collect())
    }

    /// Returns what a view's swizzle puts in one channel, given the texture's own four.
    fn swizzled(&mut self, image: &Image, channel: usize, own: [Register; 4]) -> Register {
        let one = match image.class {
            _ if !self.swizzles => return own[channel],
            ImageClass::Storage { .. } => return own[channel],
            ImageClass::Sampled { kind: ScalarKind::Sint | ScalarKind::Uint, .. } => self.code.word(1),
            _ => self.code.float(1.0),
        };
        let zero = self.code.word(0);
        let source = self.code.pure(Kind::Access(Access::Swizzle(image.slot)), &[image.element], 4)[channel];
        self.code.pure(Kind::Pick, &[&[source][..], &own, &[zero, one]].concat(), 1)[0]
    }

    /// A layer or a level that is to be clamped, so a huge unsigned one must not turn negative.
    fn as_signed(&mut self, index: Expr) -> Outcome<Register> {
        let word = self.scalar(index)?;
        let is_unsigned = self.scalar_of(index)?.kind == ScalarKind::Uint;
        Ok(if is_unsigned { self.code.op_with(Op::MinUnsigned, word, i32::MAX as u32) } else { word })
    }

    /// For `textureSampleBaseClampToEdge`.
    fn keep_within_edge_texels(&mut self, image: &Image, coordinates: &mut [Register]) -> Outcome<()> {
        let [half, one] = [0.5, 1.0].map(|value| self.code.float(value));
        for (coordinate, texels) in coordinates.iter_mut().zip(self.counts(image, None)?) {
            let texels = self.code.op(Op::FromUnsigned, &[texels]);
            let first = self.code.op(Op::Divide, &[half, texels]);
            let last = self.code.op(Op::Subtract, &[one, first]);
            *coordinate = self.code.op(Op::Clamp, &[*coordinate, first, last]);
        }
        Ok(())
    }

    pub(super) fn write_image(&mut self, statement: &Statement) -> Outcome<()> {
        let (&Statement::ImageStore { image, coordinate, array_index, value }
        | &Statement::ImageAtomic { image, coordinate, array_index, value, .. }) = statement
        else {
            return unsupported("this texture builtin");
        };
        let image = self.image(image)?;
        let access = match *statement {
            Statement::ImageAtomic { fun, .. } => {
                Access::AtomicTexel(image.slot, update_of(fun, self.scalar_of(value)?.kind))
            }
            _ => Access::StoreTexel(image.slot),
        };
        let operands =
            [self.texel(&image, coordinate, array_index)?, self.padded::<4>(Some(value))?.into()].concat();
        self.code.access(access, &operands, 0);
        self.note_texels(access, &operands);
        self.watch_texel(image.slot, &operands);
        Ok(())
    }
}
