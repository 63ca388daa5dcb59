//! Writes signatures, calls, parameters and returns as the target's [`Passing`]s say.
//!
//! The graph has a record's address. Its parts are loaded from there, and stored to room in the frame when they arrive.

use weir_graph::{NodeId, Op, Signature, Ty, TypeId};

use super::body::Body;
use super::spelling::type_name;
use super::{LlvmWriter, Passing};
use crate::pieces::Part;

/// A signature in LLVM's terms.
pub(super) struct Head {
    /// With its attribute.
    pub result: String,
    /// Each type, and what follows it: attributes, and in a definition the name.
    parameters: Vec<(String, String)>,
    is_variadic: bool,
}

impl Head {
    pub fn list(&self) -> String {
        let parameters = self.parameters.iter().map(|(ty, rest)| format!("{ty}{rest}"));
        parameters.chain(self.is_variadic.then(|| "...".into())).collect::<Vec<_>>().join(", ")
    }
}

fn extension(extension: Option<bool>) -> &'static str {
    extension.map_or("", |is_signed| if is_signed { " signext" } else { " zeroext" })
}

/// The type of the one value that a result is, or an array of parts.
fn whole_type(passing: &Passing) -> String {
    match passing {
        Passing::Scalar(ty, _) => type_name(*ty),
        Passing::Array(parts, _) => format!("[{} x {}]", parts.len(), type_name(parts[0].ty)),
        Passing::Parts(parts) if parts.len() == 1 => type_name(parts[0].ty),
        Passing::Parts(parts) if parts.len() > 1 => {
            format!("{{ {} }}", parts.iter().map(|part| type_name(part.ty)).collect::<Vec<_>>().join(", "))
        }
        Passing::Parts(_) | Passing::Memory(_) | Passing::Reference => "void".into(),
    }
}

/// The parts that make up the value of [`whole_type`], and whether that is an aggregate.
fn parts_of(passing: &Passing) -> (&[Part], bool) {
    match passing {
        Passing::Parts(parts) => (parts, parts.len() > 1),
        Passing::Array(parts, _) => (parts, true),
        Passing::Scalar(..) | Passing::Memory(_) | Passing::Reference => (&[], false),
    }
}

impl LlvmWriter<'_> {
    /// The parameters that one argument becomes.
    fn parameters(&self, passing: &Passing, ty: TypeId) -> Vec<(String, String)> {
        vec![match passing {
            Passing::Parts(parts) => return parts.iter().map(|part| (type_name(part.ty), String::new())).collect(),
            Passing::Scalar(ty, by_sign) => (type_name(*ty), extension(*by_sign).into()),
            Passing::Array(_, align) => {
                (whole_type(passing), align.map_or(String::new(), |it| format!(" alignstack({it})")))
            }
            Passing::Memory(align) => {
                ("ptr".into(), format!(" byval([{} x i8]) align {align}", self.backend.layout.size(ty)))
            }
            Passing::Reference => ("ptr".into(), String::new()),
        }]
    }

    /// It has the named parameters only.
    pub(super) fn head(&self, signature: &Signature) -> Head {
        let (calling, mut parameters) = (self.calling(signature), Vec::new());
        if let Passing::Memory(align) = calling.result {
            let size = self.backend.layout.size(signature.result);
            parameters.push(("ptr".into(), format!(" sret([{size} x i8]) align {align}")));
        }
        let named = signature.variadic.map_or(usize::MAX, |count| count as usize);
        for (passing, &ty) in calling.arguments.iter().zip(&signature.parameters).take(named) {
            parameters.extend(self.parameters(passing, ty));
        }
        let attribute = if let Passing::Scalar(_, by_sign) = calling.result { extension(by_sign) } else { "" };
        let result = format!("{attribute} {}", whole_type(&calling.result)).trim_start().to_owned();
        let is_variadic = signature.has_ellipsis() || signature.unprototyped && self.dialect.is_unprototyped_variadic;
        Head { result, parameters, is_variadic }
    }
}

impl<'a> Body<'a> {
    fn signature(&self) -> &'a Signature {
        let backend = &self.writer.backend;
        &backend.types[backend.globals[self.function.global].callable().expect("a function is callable").signature]
    }

    /// A part's address, the type of just its bytes, and their alignment.
    fn part_place(&mut self, record: &str, align: u64, part: &Part) -> (String, String, u64) {
        let address = match part.offset {
            0 => record.to_owned(),
            offset => self.temporary(format_args!("getelementptr i8, ptr {record}, i32 {offset}")),
        };
        let ty = if let Ty::Int(_) = part.ty { format!("i{}", 8 * part.bytes) } else { type_name(part.ty) };
        (address, ty, 1 << (align | part.offset).trailing_zeros())
    }

    /// A record that the graph is given may be a member of a packed one, so no alignment is taken for granted.
    fn load_part(&mut self, record: &str, part: &Part) -> String {
        let ((address, ty, align), wanted) = (self.part_place(record, 1, part), type_name(part.ty));
        let loaded = self.temporary(format_args!("load {ty}, ptr {address}, align {align}"));
        if ty == wanted { loaded } else { self.temporary(format_args!("zext {ty} {loaded} to {wanted}")) }
    }

    fn store_part(&mut self, record: &str, align: u64, part: &Part, value: &str) {
        let ((address, ty, align), given) = (self.part_place(record, align, part), type_name(part.ty));
        let value =
            if ty == given { value.into() } else { self.temporary(format_args!("trunc {given} {value} to {ty}")) };
        self.line(format_args!("store {ty} {value}, ptr {address}, align {align}"));
    }

    fn load_whole(&mut self, record: &str, passing: &Passing) -> String {
        let ((parts, is_aggregate), ty, mut whole) = (parts_of(passing), whole_type(passing), "undef".to_owned());
        for (index, part) in parts.iter().enumerate() {
            let value = self.load_part(record, part);
            let inserted = format!("insertvalue {ty} {whole}, {} {value}, {index}", type_name(part.ty));
            whole = if is_aggregate { self.temporary(inserted) } else { value };
        }
        whole
    }

    fn store_whole(&mut self, record: &str, align: u64, passing: &Passing, whole: &str) {
        let ((parts, is_aggregate), ty) = (parts_of(passing), whole_type(passing));
        for (index, part) in parts.iter().enumerate() {
            let value = is_aggregate.then(|| self.temporary(format_args!("extractvalue {ty} {whole}, {index}")));
            self.store_part(record, align, part, value.as_deref().unwrap_or(whole));
        }
    }

    /// Names the parameters, and brings them into the form that the graph has.
    pub(super) fn enter(&mut self) -> Head {
        let (signature, backend) = (self.signature(), self.writer.backend);
        let (calling, mut head, mut names) = (self.writer.calling(signature), self.writer.head(signature), Vec::new());
        let result = backend.types.is_aggregate(signature.result).then_some((&calling.result, &signature.result));
        let passings = result.into_iter().chain(calling.arguments.iter().zip(&signature.parameters));
        for (index, (&parameter, (passing, &ty))) in self.function.parameters.iter().zip(passings).enumerate() {
            let (name, is_record) = (self.value(parameter), backend.types.is_aggregate(ty));
            let (size, align) = (backend.layout.size(ty), backend.layout.align(ty));
            self.may_tail_call &= !is_record;
            if let Passing::Parts(_) | Passing::Array(..) = passing {
                self.reserve(&name, size, align);
            }
            match passing {
                Passing::Parts(_) | Passing::Array(..) if index == 0 && result.is_some() => {}
                Passing::Parts(parts) => {
                    for part in parts {
                        names.push(self.fresh_name());
                        self.store_part(&name, align, part, &names[names.len() - 1]);
                    }
                }
                Passing::Array(..) => {
                    names.push(self.fresh_name());
                    self.store_whole(&name, align, passing, &names[names.len() - 1]);
                }
                Passing::Memory(align) if !is_record => {
                    let (address, ty) = (self.fresh_name(), type_name(self.function[parameter].ty));
                    self.define(parameter, format_args!("load {ty}, ptr {address}, align {align}"));
                    names.push(address);
                }
                Passing::Scalar(..) | Passing::Memory(_) | Passing::Reference => names.push(name),
            }
        }
        head.parameters.iter_mut().zip(names).for_each(|((_, rest), name)| *rest += &format!(" {name}"));
        head
    }

    pub(super) fn leave(&mut self, value: Option<NodeId>) {
        let result = self.writer.calling(self.signature()).result;
        let value = match (&result, whole_type(&result)) {
            (_, ty) if ty == "void" => ty,
            (Passing::Scalar(..), ty) => value.map_or(format!("{ty} undef"), |value| self.typed(value)),
            (_, ty) => {
                let record = self.value(self.function.parameters[0]);
                format!("{ty} {}", self.load_whole(&record, &result))
            }
        };
        self.line(format_args!("ret {value}"));
    }

    /// The values that one argument becomes.
    fn arguments(&mut self, value: NodeId, passing: &Passing, ty: TypeId) -> Vec<String> {
        let (given, backend) = (self.value(value), self.writer.backend);
        let (size, own_align) = (backend.layout.size(ty), backend.layout.align(ty));
        let align = match *passing {
            Passing::Scalar(..) => return vec![given],
            Passing::Parts(ref parts) => return parts.iter().map(|part| self.load_part(&given, part)).collect(),
            Passing::Array(..) => return vec![self.load_whole(&given, passing)],
            Passing::Memory(align) if align <= own_align && backend.types.is_aggregate(ty) => return vec![given],
            Passing::Memory(align) => align.max(own_align),
            Passing::Reference => own_align,
        };
        let copy = self.fresh_name();
        self.reserve(&copy, size, align);
        if backend.types.is_aggregate(ty) {
            let size = format!("{} {size}", type_name(backend.layout.offset()));
            let arguments = [format!("ptr align {align} {copy}"), format!("ptr {given}"), size, "i1 false".into()];
            self.bulk_intrinsic("memcpy.p0.p0", &arguments);
        } else {
            let value = self.typed(value);
            self.line(format_args!("store {value}, ptr {copy}, align {align}"));
        }
        vec![copy]
    }

    pub(super) fn call(&mut self, call: NodeId, signature: &Signature, result: Option<NodeId>) {
        let (writer, operands) = (self.writer, &self.function[call].operands);
        let (calling, head, mut list) = (writer.calling(signature), writer.head(signature), Vec::new());
        let mut given = operands[1..].iter().copied();
        let destination = writer.backend.types.is_aggregate(signature.result).then(|| given.next()).flatten();
        let destination = destination.map(|address| self.value(address));
        if let (Passing::Memory(_), Some(address)) = (&calling.result, &destination) {
            list.push(format!("ptr{} {address}", head.parameters[0].1));
        }
        for ((value, passing), &ty) in given.zip(&calling.arguments).zip(&signature.parameters) {
            let values = self.arguments(value, passing, ty);
            let parameters = writer.parameters(passing, ty).into_iter().zip(values);
            list.extend(parameters.map(|((ty, attributes), value)| format!("{ty}{attributes} {value}")));
        }
        let (callee, space) = (self.value(operands[0]), writer.program_space());
        let callee = match self.function[operands[0]].op {
            Op::Global(global) if writer.space_of(global) == space => writer.symbol(global),
            _ if space.is_empty() => callee,
            _ => self.temporary(format_args!("addrspacecast ptr {callee} to ptr{space}")),
        };
        let types = head.parameters.iter().map(|(ty, _)| format!("{ty}, ")).collect::<String>();
        let ty = if head.is_variadic { format!(" ({types}...)") } else { String::new() };
        let has_copies = calling.arguments.iter().any(|it| matches!(it, Passing::Memory(_) | Passing::Reference));
        let tail = if self.may_tail_call && !has_copies { "tail " } else { "" };
        let twice = if self.function.returns_twice { " returns_twice" } else { "" };
        let text = format!("{tail}call{space} {}{ty} {callee}({}){twice}", head.result, list.join(", "));
        match (result, destination) {
            _ if head.result == "void" => self.line(text),
            (Some(result), _) => self.define(result, text),
            (None, destination) => {
                let whole = self.temporary(text);
                destination.inspect(|record| self.store_whole(record, 1, &calling.result, &whole));
            }
        }
    }
}
