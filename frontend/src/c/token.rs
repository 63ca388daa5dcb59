//! Tokens: sixteen bytes, copied freely, shared by the preprocessor and the parser.

use super::names::{Name, Names};
use super::source::Place;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub(crate) kind: Kind,
    pub(crate) flags: u8,
    /// The spelling of anything but a punctuator.
    pub(crate) name: Name,
    pub(crate) place: Place,
}

impl Token {
    /// White space precedes the token.
    pub(crate) const SPACE: u8 = 1;
    /// The token is the first of its line.
    pub(crate) const LINE_START: u8 = 2;
    /// The name was met inside its own expansion, and never expands again.
    pub(crate) const NO_EXPAND: u8 = 4;
    pub(crate) const DIGRAPH: u8 = 8;
    /// In a macro's body: `##` follows.
    pub(crate) const PASTE: u8 = 16;
    /// In a macro's body: `#` precedes.
    pub(crate) const STRINGIZE: u8 = 32;
    pub(crate) const SPACING: u8 = Token::SPACE | Token::LINE_START;

    pub(crate) fn new(kind: Kind, name: Name, place: Place) -> Token {
        Token { kind, flags: 0, name, place }
    }

    pub(crate) fn has(self, flags: u8) -> bool {
        self.flags & flags != 0
    }

    pub(crate) fn spelling(self, names: &Names) -> &[u8] {
        let text = match (self.kind, self.has(Token::DIGRAPH)) {
            (Kind::LeftBracket, true) => "<:",
            (Kind::RightBracket, true) => ":>",
            (Kind::LeftBrace, true) => "<%",
            (Kind::RightBrace, true) => "%>",
            (Kind::Hash, true) => "%:",
            (Kind::HashHash, true) => "%:%:",
            (kind, _) => match kind.punctuator() {
                Some(text) => text,
                None => return names.bytes(self.name),
            },
        };
        text.as_bytes()
    }
}

macro_rules! kinds {
    ($($punctuator:ident $text:literal)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub(crate) enum Kind {
            Identifier,
            /// Only after preprocessing.
            Keyword(Keyword),
            Number,
            Character,
            String,
            /// A byte that begins no token, or a quote that is never closed.
            Stray,
            /// A whole `#pragma`; its name is the text after that word.
            Pragma,
            /// The end of the input, of a directive's line, or of a macro argument.
            End,
            /// In a macro's body; its name is the parameter's position.
            Parameter,
            /// In a macro's body: `__VA_OPT__`; its name counts the tokens that it encloses.
            Optional,
            /// What an empty argument leaves for `##` to work on.
            Placemarker,
            /// On the stack of pending tokens: the named macro may expand again from here.
            MacroEnd,
            $($punctuator,)*
        }

        impl Kind {
            pub(crate) fn punctuator(self) -> Option<&'static str> {
                match self {
                    $(Kind::$punctuator => Some($text),)*
                    _ => None,
                }
            }
        }
    };
}

kinds! {
    LeftParen "(" RightParen ")" LeftBracket "[" RightBracket "]" LeftBrace "{" RightBrace "}"
    Dot "." Arrow "->" Ellipsis "..." Comma "," Semicolon ";" Colon ":" Question "?" Hash "#" HashHash "##"
    Plus "+" Minus "-" Star "*" Slash "/" Percent "%" Ampersand "&" Bar "|" Caret "^" Tilde "~" Bang "!"
    PlusPlus "++" MinusMinus "--" ShiftLeft "<<" ShiftRight ">>" AndAnd "&&" OrOr "||"
    Less "<" Greater ">" LessEqual "<=" GreaterEqual ">=" EqualEqual "==" NotEqual "!="
    Assign "=" PlusAssign "+=" MinusAssign "-=" StarAssign "*=" SlashAssign "/=" PercentAssign "%="
    AmpersandAssign "&=" BarAssign "|=" CaretAssign "^=" ShiftLeftAssign "<<=" ShiftRightAssign ">>="
}

impl Kind {
    /// How tightly a binary operator binds, from 1 for `||` to 10 for `*`.
    pub(crate) fn precedence(self) -> Option<u8> {
        Some(match self {
            Kind::OrOr => 1,
            Kind::AndAnd => 2,
            Kind::Bar => 3,
            Kind::Caret => 4,
            Kind::Ampersand => 5,
            Kind::EqualEqual | Kind::NotEqual => 6,
            Kind::Less | Kind::Greater | Kind::LessEqual | Kind::GreaterEqual => 7,
            Kind::ShiftLeft | Kind::ShiftRight => 8,
            Kind::Plus | Kind::Minus => 9,
            Kind::Star | Kind::Slash | Kind::Percent => 10,
            _ => return None,
        })
    }
}

macro_rules! keywords {
    ($($keyword:ident $($text:literal)+)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub(crate) enum Keyword {
            $($keyword,)*
            /// One of the target's words that weir refuses.
            Refused,
        }

        impl Keyword {
            pub(crate) const SPELLINGS: &[(&str, Keyword)] = &[$($(($text, Keyword::$keyword),)+)*];
        }
    };
}

keywords! {
    Auto "auto" Extern "extern" Register "register" Static "static" Typedef "typedef"
    ThreadLocal "_Thread_local" "thread_local" "__thread" Inline "inline" "__inline" "__inline__" Noreturn "_Noreturn"
    Const "const" "__const" "__const__" Volatile "volatile" "__volatile" "__volatile__"
    Restrict "restrict" "__restrict" "__restrict__" Flash "__flash" Atomic "_Atomic" Alignas "_Alignas" "alignas"
    Void "void" Bool "_Bool" "bool" Char "char" Short "short" Int "int" Long "long" Int128 "__int128"
    Signed "signed" "__signed" "__signed__" Unsigned "unsigned" Float "float" Double "double"
    Complex "_Complex" "__complex" "__complex__" Float32 "_Float32" Float64 "_Float64" Float32x "_Float32x"
    Float64x "_Float64x" OtherFloat "_Float16" "_Float128" "__float128" "_Decimal32" "_Decimal64" "_Decimal128"
    Struct "struct" Union "union" Enum "enum" Typeof "typeof" "__typeof" "__typeof__" AutoType "__auto_type"
    Attribute "__attribute" "__attribute__" Extension "__extension__" Asm "asm" "__asm" "__asm__" Label "__label__"
    Break "break" Case "case" Continue "continue" Default "default" Do "do" Else "else" For "for" Goto "goto"
    If "if" Return "return" Switch "switch" While "while" StaticAssert "_Static_assert" "static_assert"
    Sizeof "sizeof" Alignof "_Alignof" "alignof" "__alignof" "__alignof__" Generic "_Generic"
    RealPart "__real__" "__real" ImaginaryPart "__imag__" "__imag" ConvertVector "__builtin_convertvector"
    Constexpr "constexpr" True "true" False "false" Nullptr "nullptr"
    TypeofUnqual "typeof_unqual" "__typeof_unqual" "__typeof_unqual__"
    FunctionName "__func__" "__FUNCTION__" "__PRETTY_FUNCTION__"
    VaArg "__builtin_va_arg" Offsetof "__builtin_offsetof" ChooseExpr "__builtin_choose_expr"
    TypesCompatible "__builtin_types_compatible_p"
}
