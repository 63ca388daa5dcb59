//! The table of macros, and `#define`, which turns a line into a body that is quick to substitute into.

use std::ops::Range;
use std::rc::Rc;

use super::Preprocessor;
use crate::c::diagnostic::{Result, fail};
use crate::c::names::Name;
use crate::c::source::Place;
use crate::c::token::{Kind, Token};
use crate::c::warning::Warning;

/// Macros whose value the preprocessor computes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Computed {
    File,
    FileName,
    BaseFile,
    Line,
    Counter,
    IncludeLevel,
    Pragma,
    HasInclude,
    HasIncludeNext,
    HasAttribute,
    HasBuiltin,
    HasStandardAttribute,
    HasEmbed,
}

impl Computed {
    pub(super) const ALL: [(&str, Computed); 13] = [
        ("__FILE__", Computed::File),
        ("__FILE_NAME__", Computed::FileName),
        ("__BASE_FILE__", Computed::BaseFile),
        ("__LINE__", Computed::Line),
        ("__COUNTER__", Computed::Counter),
        ("__INCLUDE_LEVEL__", Computed::IncludeLevel),
        ("_Pragma", Computed::Pragma),
        ("__has_include", Computed::HasInclude),
        ("__has_include_next", Computed::HasIncludeNext),
        ("__has_attribute", Computed::HasAttribute),
        ("__has_builtin", Computed::HasBuiltin),
        ("__has_c_attribute", Computed::HasStandardAttribute),
        ("__has_embed", Computed::HasEmbed),
    ];
}

#[derive(Clone, PartialEq)]
pub(super) enum Form {
    Object,
    Function { parameters: Rc<[Name]>, variadic: bool },
    Computed(Computed),
}

#[derive(Clone)]
pub(super) struct Macro {
    pub(super) form: Form,
    /// A range of `Macros::bodies`.
    pub(super) body: Range<usize>,
    pub(super) place: Place,
}

#[derive(Default)]
pub(super) struct Macros {
    /// For each name: 0, or one more than the index of its definition.
    current: Vec<u32>,
    /// For each name: whether its expansion is being read.
    expanding: Vec<bool>,
    definitions: Vec<Macro>,
    pub(super) bodies: Vec<Token>,
}

impl Macros {
    #[inline]
    pub(super) fn get(&self, name: Name) -> Option<&Macro> {
        let index = self.current.get(name.index())?.checked_sub(1)?;
        Some(&self.definitions[index as usize])
    }

    pub(super) fn set(&mut self, name: Name, definition: Option<Macro>) {
        if self.current.len() <= name.index() {
            self.current.resize(name.index() + 1024, 0);
            self.expanding.resize(name.index() + 1024, false);
        }
        self.current[name.index()] = definition.map_or(0, |definition| {
            self.definitions.push(definition);
            self.definitions.len() as u32
        });
    }

    #[inline]
    pub(super) fn is_expanding(&self, name: Name) -> bool {
        self.expanding.get(name.index()) == Some(&true)
    }

    pub(super) fn set_expanding(&mut self, name: Name, expanding: bool) {
        self.expanding[name.index()] = expanding;
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Name, &Macro)> {
        (0..self.current.len() as u32).filter_map(|index| Some((Name(index), self.get(Name(index))?)))
    }

    fn same(&self, old: &Macro, new: &Macro) -> bool {
        let shape = |token: &Token| (token.kind, token.name, token.flags);
        let body = |definition: &Macro| self.bodies[definition.body.clone()].iter().map(shape);
        old.form == new.form && body(old).eq(body(new))
    }
}

impl Preprocessor<'_> {
    /// Reads the name that `#define`, `#undef` and `#ifdef` begin with.
    pub(super) fn macro_name(&mut self) -> Result<Token> {
        let token = self.directive_token()?;
        if token.kind != Kind::Identifier {
            fail!(token.place, "expected the name of a macro");
        }
        Ok(token)
    }

    pub(super) fn define(&mut self) -> Result<()> {
        let name = self.macro_name()?;
        if name.name == Name::DEFINED {
            fail!(name.place, "'defined' cannot be the name of a macro");
        }
        let mut token = self.directive_token()?;
        let mut form = Form::Object;
        if token.kind == Kind::LeftParen && !token.has(Token::SPACE) {
            form = self.parameters()?;
            token = self.directive_token()?;
        }
        token.flags &= !Token::SPACE;
        let start = self.macros.bodies.len();
        self.body(token, &form, false)?;
        let definition = Macro { form, body: start..self.macros.bodies.len(), place: name.place };
        if let Some(old) = self.macros.get(name.name).filter(|old| !self.macros.same(old, &definition)) {
            let (earlier, message) = (old.place, format!("macro '{}' is redefined", self.names.text(name.name)));
            if let Some(warning) = self.warn(Warning::FORGIVEN, name.place, message) {
                warning.note = Some((earlier, "the earlier definition is here"));
            }
        }
        self.macros.set(name.name, Some(definition));
        Ok(())
    }

    fn parameters(&mut self) -> Result<Form> {
        const MAX_PARAMETERS: usize = 4096;
        let mut parameters = Vec::new();
        loop {
            let mut token = self.directive_token()?;
            match token.kind {
                _ if parameters.len() == MAX_PARAMETERS => {
                    fail!(token.place, "a macro may have at most {MAX_PARAMETERS} parameters")
                }
                Kind::RightParen if parameters.is_empty() => {}
                Kind::Ellipsis => parameters.push(Name::VA_ARGS),
                Kind::Identifier if parameters.contains(&token.name) => {
                    fail!(token.place, "duplicate macro parameter '{}'", self.names.text(token.name))
                }
                Kind::Identifier => {
                    parameters.push(token.name);
                    token = self.directive_token()?;
                }
                _ => fail!(token.place, "expected the name of a macro parameter"),
            }
            let variadic = token.kind == Kind::Ellipsis;
            if variadic {
                token = self.directive_token()?;
            }
            match token.kind {
                Kind::RightParen => return Ok(Form::Function { parameters: parameters.into(), variadic }),
                Kind::Comma if !variadic => {}
                _ => fail!(token.place, "expected ')' after the macro's parameters"),
            }
        }
    }

    /// Stores a body from `token` on, with `#` and `##` as flags of their operands. Inside `__VA_OPT__` it
    /// stops at the closing parenthesis.
    fn body(&mut self, mut token: Token, form: &Form, optional: bool) -> Result<()> {
        let (parameters, variadic) = match form {
            Form::Function { parameters, variadic } => (Some(&parameters[..]), *variadic),
            _ => (None, false),
        };
        let mut previous: Option<usize> = None;
        let mut depth = 0;
        loop {
            if token.kind == Kind::Hash && parameters.is_some() {
                token = Token { flags: token.flags & Token::SPACE | Token::STRINGIZE, ..self.directive_token()? };
            }
            if token.kind == Kind::Identifier {
                if let Some(index) = parameters.unwrap_or(&[]).iter().position(|&name| name == token.name) {
                    (token.kind, token.name) = (Kind::Parameter, Name(index as u32));
                } else if token.name == Name::VA_OPT && variadic {
                    token.kind = Kind::Optional;
                }
            }
            match token.kind {
                Kind::Parameter | Kind::Optional => {}
                _ if token.has(Token::STRINGIZE) => fail!(token.place, "'#' is not followed by a macro parameter"),
                Kind::End if optional => fail!(token.place, "'__VA_OPT__' is never closed"),
                Kind::End => break,
                Kind::RightParen if optional && depth == 0 => break,
                Kind::LeftParen => depth += 1,
                Kind::RightParen => depth -= 1,
                Kind::HashHash => {
                    let Some(previous) = previous else { fail!(token.place, "'##' cannot begin a macro's body") };
                    self.macros.bodies[previous].flags |= Token::PASTE;
                    token = self.directive_token()?;
                    continue;
                }
                _ => {}
            }
            let index = self.macros.bodies.len();
            previous = Some(index);
            self.macros.bodies.push(token);
            if token.kind == Kind::Optional {
                if optional || self.directive_token()?.kind != Kind::LeftParen {
                    fail!(token.place, "'__VA_OPT__' needs a '(' after it, and cannot be nested");
                }
                let first = self.directive_token()?;
                self.body(first, form, true)?;
                self.macros.bodies[index].name = Name((self.macros.bodies.len() - index - 1) as u32);
            }
            token = self.directive_token()?;
        }
        if previous.is_some_and(|last| self.macros.bodies[last].has(Token::PASTE)) {
            fail!(token.place, "'##' cannot end a macro's body");
        }
        Ok(())
    }
}
