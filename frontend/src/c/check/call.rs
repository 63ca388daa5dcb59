//! Function calls, and the declarations that a call of an unknown name implies.

use weir_graph::{Signature, SignatureId};

use super::{Checker, Entity};
use crate::c::diagnostic::{Result, fail, refuse};
use crate::c::source::Place;
use crate::c::token::Token;
use crate::c::tree::{Call, Definition, ExpressionId, Form, Marks, SymbolScope};
use crate::c::types::{Arity, Kind, Prototype, Type, Types};
use crate::c::warning::Warning;

impl Types {
    /// The type that a parameter travels as: that of its first member for a transparent union.
    pub(crate) fn passed_type(&self, ty: Type) -> Type {
        match self.kind(ty) {
            Kind::Record(tag) if self.tags[tag].transparent => {
                self.tags[tag].members.first().map_or(ty, |first| first.ty)
            }
            _ => ty,
        }
    }

    pub(crate) fn signature(&mut self, result: Type, parameters: &[Type], arity: Arity) -> SignatureId {
        let variadic = match arity {
            Arity::Fixed => None,
            Arity::Ellipsis(named) => Some(named as u32),
            Arity::Unknown => Some(parameters.len() as u32),
        };
        let parameters = parameters.iter().map(|&ty| self.plain_term(ty)).collect();
        let signature =
            Signature { parameters, result: self.plain_term(result), variadic, unprototyped: arity == Arity::Unknown };
        self.graph.signature(signature)
    }
}

impl Checker<'_> {
    /// A call whose callee is an identifier, which may name a builtin or nothing at all.
    pub(crate) fn call_by_name(&mut self, name: Token, arguments: Vec<ExpressionId>) -> Result<ExpressionId> {
        let declared = self.scopes.find(name.name, false).is_some();
        if let Some(result) = self.builtin(name, &arguments)? {
            return Ok(result);
        }
        let callee = match declared {
            true => self.identifier(name)?,
            false => self.library_builtin(name).map_or_else(|| self.declare_implicitly(name), Ok)?,
        };
        self.call(callee, arguments, name.place)
    }

    fn declare_implicitly(&mut self, name: Token) -> Result<ExpressionId> {
        let text = self.names.text(name.name).into_owned();
        if ["__builtin_", "__atomic_", "__sync_"].iter().any(|prefix| text.starts_with(prefix)) {
            refuse!(name.place, "the builtin '{text}'");
        }
        if self.options.standard.year >= 1999 {
            self.warn(Warning::IMPLICIT_FUNCTION, name.place, format!("implicit declaration of function '{text}'"));
        }
        let symbol =
            self.library_function(&text, name.place).or(self.linked.get(&name.name).copied()).unwrap_or_else(|| {
                let unknown = Prototype {
                    result: self.types.int,
                    parameters: Vec::new(),
                    variadic: false,
                    declares_parameters: false,
                };
                let ty = self.types.function(unknown);
                self.add_linked_symbol(name.name, ty, name.place, SymbolScope::External)
            });
        self.scopes.bind(name.name, Entity::Symbol(symbol));
        Ok(self.symbol(symbol, name.place))
    }

    pub(crate) fn call(
        &mut self,
        callee: ExpressionId,
        mut arguments: Vec<ExpressionId>,
        place: Place,
    ) -> Result<ExpressionId> {
        let callee = self.value(callee)?;
        let Some(Kind::Function(id)) = self.types.pointee(self.type_of(callee)).map(|target| self.types.kind(target))
        else {
            fail!(place, "cannot call '{}', which is not a function", self.describe(self.type_of(callee)))
        };
        let Prototype { result, variadic, declares_parameters, ref parameters } = self.types.prototypes[id];
        let (wanted, given) = (parameters.len(), arguments.len());
        if given < wanted || (given > wanted && declares_parameters && !variadic) {
            let (quantity, bound) =
                (if given < wanted { "few" } else { "many" }, if variadic { "at least " } else { "" });
            fail!(place, "too {quantity} arguments: the function takes {bound}{wanted}, but is given {given}");
        }
        match self.types.kind(result) {
            Kind::Unsupported(feature) => refuse!(place, "{feature}"),
            Kind::Void => {}
            _ if self.types.is_complete(result) => {}
            _ => fail!(place, "the function returns the incomplete type '{}'", self.describe(result)),
        }
        let is_private = self.program.named_function(callee).is_some_and(|it| it.scope == SymbolScope::File);
        self.check_passing_to(result, is_private, place)?;
        for (index, argument) in arguments.iter_mut().enumerate() {
            *argument = self.argument(*argument, self.types.prototypes[id].parameters.get(index).copied())?;
            self.check_passing_to(self.type_of(*argument), is_private, self.place_of(*argument))?;
        }
        if variadic {
            self.check_format(callee, &arguments);
        }
        if let Some(inline) = self.inline_library_call(callee, &arguments, result, place)? {
            return Ok(inline);
        }
        self.body.returns_twice |= self.callee_marks(callee).contains(Marks::RETURNS_TWICE);
        // Without a prototype or a body in sight, the callee may turn out to be variadic.
        let unseen = || self.program.named_function(callee).is_none_or(|it| matches!(it.definition, Definition::None));
        let arity = match declares_parameters {
            true if variadic => Arity::Ellipsis(wanted),
            false if given > 0 && unseen() => Arity::Unknown,
            _ => Arity::Fixed,
        };
        Ok(self.call_node(callee, arguments, result, arity, place))
    }

    /// Makes the call that a `return` with the attribute `musttail` gives a tail call.
    pub(crate) fn require_tail_call(&mut self, value: Option<ExpressionId>, place: Place) -> Result<()> {
        let Some(call) = value.filter(|&it| matches!(self.form(it), Form::Call(_))) else {
            fail!(place, "'musttail' needs a 'return' of a call of a function")
        };
        let (given, own) = (self.type_of(call), self.body.result.expect("statements stand in functions"));
        if !self.compatible(given.unqualified(), own.unqualified()) {
            fail!(
                place,
                "this 'musttail' call gives '{}', but the function returns '{}'",
                self.describe(given),
                self.describe(own)
            );
        }
        match () {
            _ if self.options.extensions.lacks_tail_calls => refuse!(place, "'musttail' on this target"),
            _ if self.types.is_aggregate(own) => refuse!(place, "'musttail' for a call that returns a record"),
            _ if self.body.due.is_some() => {
                fail!(place, "a 'musttail' call cannot leave the scope of a cleanup or of a variable-length array")
            }
            _ => {}
        }
        if let Form::Call(call) = &mut self.program.expressions[call].form {
            call.must_tail = true;
        }
        Ok(())
    }

    pub(super) fn call_node(
        &mut self,
        callee: ExpressionId,
        arguments: Vec<ExpressionId>,
        result: Type,
        arity: Arity,
        place: Place,
    ) -> ExpressionId {
        let types: smallvec::SmallVec<[Type; 8]> = arguments.iter().map(|&argument| self.type_of(argument)).collect();
        let signature = self.types.signature(result, &types, arity);
        self.node(Form::Call(Box::new(Call { callee, arguments, signature, must_tail: false })), result, place)
    }

    fn argument(&mut self, argument: ExpressionId, parameter: Option<Type>) -> Result<ExpressionId> {
        let mut value = self.value(argument)?;
        let ty = self.type_of(value);
        let Some(parameter) = parameter else {
            if self.types.is_void(ty) {
                fail!(self.place_of(value), "an argument cannot have the type 'void'");
            }
            let promoted = self.promote(value);
            let ty = self.argument_type(self.type_of(promoted));
            return Ok(self.convert(promoted, ty));
        };
        let passed = self.types.passed_type(parameter);
        if passed != parameter {
            if let Kind::Record(tag) = self.types.kind(ty)
                && self.compatible(ty, parameter)
            {
                value = self.node(Form::Member(value, tag, 0), passed, self.place_of(value));
            } else if self.types.pointee(ty).is_some() && self.types.pointee(passed).is_some() {
                return Ok(self.convert(value, passed));
            }
        }
        self.assignable(value, passed, "an argument")
    }
}
