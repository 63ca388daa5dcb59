//! The kinds of warning, and what `-W` options and `#pragma GCC diagnostic` make of each.

use bitflags::bitflags;
use weir_graph::is_listed;

bitflags! {
    /// One kind of warning, or several.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Warning: u32 {
        const IMPLICIT_FUNCTION = 1;
        const IMPLICIT_INT = 1 << 1;
        const INCOMPATIBLE_POINTERS = 1 << 2;
        const INT_CONVERSION = 1 << 3;
        const DISCARDED_QUALIFIERS = 1 << 4;
        const ATTRIBUTES = 1 << 5;
        const DIRECTIVE = 1 << 6;
        const PRAGMAS = 1 << 7;
        /// A `return` that has a value and should not, or the reverse.
        const WRONG_RETURN = 1 << 8;
        const MISSING_RETURN = 1 << 9;
        const UNUSED_VARIABLE = 1 << 10;
        const UNUSED_CONSTANT = 1 << 11;
        const UNUSED_FUNCTION = 1 << 12;
        const UNUSED_LABEL = 1 << 13;
        const UNUSED_PARAMETER = 1 << 14;
        const FORMAT = 1 << 15;
        const FORMAT_EXTRA = 1 << 16;
        const FORMAT_SECURITY = 1 << 17;
        /// `#pragma GCC warning`, which no option names.
        const OTHER = 1 << 18;
        /// A breach of a constraint of C that gcc forgives, and that no option names.
        const FORGIVEN = 1 << 19;
        const DEPRECATED = 1 << 20;

        const RETURN_TYPE = Self::WRONG_RETURN.bits() | Self::MISSING_RETURN.bits();
        const UNUSED = Self::UNUSED_VARIABLE.bits() | Self::UNUSED_CONSTANT.bits() | Self::UNUSED_FUNCTION.bits()
            | Self::UNUSED_LABEL.bits();
        const FORMATS = Self::FORMAT.bits() | Self::FORMAT_EXTRA.bits();
    }
}

const OFF_BY_DEFAULT: Warning = Warning::MISSING_RETURN
    .union(Warning::UNUSED)
    .union(Warning::UNUSED_PARAMETER)
    .union(Warning::FORMATS)
    .union(Warning::FORMAT_SECURITY);

/// The kinds that `-pedantic-errors` makes errors.
const BREACHES: Warning = Warning::IMPLICIT_FUNCTION
    .union(Warning::IMPLICIT_INT)
    .union(Warning::INCOMPATIBLE_POINTERS)
    .union(Warning::INT_CONVERSION)
    .union(Warning::DISCARDED_QUALIFIERS)
    .union(Warning::WRONG_RETURN)
    .union(Warning::FORGIVEN);

/// Each name after `-W`, with the kinds that it names and those that it brings unless their own names say otherwise.
const NAMES: &[(&str, Warning, Warning)] = {
    const NONE: Warning = Warning::empty();
    &[
        ("implicit-function-declaration", Warning::IMPLICIT_FUNCTION, NONE),
        ("implicit-int", Warning::IMPLICIT_INT, NONE),
        ("incompatible-pointer-types", Warning::INCOMPATIBLE_POINTERS, NONE),
        ("int-conversion", Warning::INT_CONVERSION, NONE),
        ("discarded-qualifiers", Warning::DISCARDED_QUALIFIERS, NONE),
        ("attributes", Warning::ATTRIBUTES, NONE),
        ("deprecated-declarations", Warning::DEPRECATED, NONE),
        ("cpp", Warning::DIRECTIVE, NONE),
        ("pragmas", Warning::PRAGMAS, NONE),
        ("return-type", Warning::RETURN_TYPE, NONE),
        ("unused-variable", Warning::UNUSED_VARIABLE, Warning::UNUSED_CONSTANT),
        ("unused-const-variable", Warning::UNUSED_CONSTANT, NONE),
        ("unused-function", Warning::UNUSED_FUNCTION, NONE),
        ("unused-label", Warning::UNUSED_LABEL, NONE),
        ("unused-parameter", Warning::UNUSED_PARAMETER, NONE),
        ("format", Warning::FORMAT, Warning::FORMAT_EXTRA),
        ("format-extra-args", Warning::FORMAT_EXTRA, NONE),
        ("format-security", Warning::FORMAT_SECURITY, NONE),
        ("implicit", NONE, Warning::IMPLICIT_FUNCTION.union(Warning::IMPLICIT_INT)),
        ("unused", NONE, Warning::UNUSED),
        ("all", NONE, Warning::RETURN_TYPE.union(Warning::UNUSED).union(Warning::FORMATS)),
    ]
};

/// The names that gcc 12 takes for C. Those that are not in [`NAMES`] ask for checks that weir does not make.
const KNOWN: &str = "NSObject-attribute abi absolute-value address address-of-packed-member aggregate-return \
    aggressive-loop-optimizations all alloc-size-larger-than alloc-zero alloca alloca-larger-than arith-conversion \
    array-bounds array-compare array-parameter attribute-alias attribute-warning attributes bad-function-cast \
    bidi-chars bool-compare bool-operation builtin-declaration-mismatch builtin-macro-redefined c++-compat \
    c11-c2x-compat c90-c99-compat c99-c11-compat cannot-profile cast-align cast-function-type cast-qual \
    char-subscripts chkp clobbered comment comments conversion coverage-invalid-line-number coverage-mismatch cpp \
    dangling-else dangling-pointer date-time declaration-after-statement deprecated deprecated-declarations \
    designated-init disabled-optimization discarded-array-qualifiers discarded-qualifiers div-by-zero \
    double-promotion duplicate-decl-specifier duplicated-branches duplicated-cond empty-body endif-labels \
    enum-compare enum-conversion error-implicit-function-declaration expansion-to-defined extra float-conversion \
    float-equal format format-contains-nul format-diag format-extra-args format-nonliteral format-overflow \
    format-security format-signedness format-truncation format-y2k format-zero-length frame-address \
    frame-larger-than free-nonheap-object hsa if-not-aligned ignored-attributes ignored-qualifiers implicit \
    implicit-fallthrough implicit-function-declaration implicit-int incompatible-pointer-types infinite-recursion \
    init-self inline int-conversion int-in-bool-context int-to-pointer-cast invalid-memory-model invalid-pch \
    jump-misses-init larger-than logical-not-parentheses logical-op long-long lto-type-mismatch main \
    maybe-uninitialized memset-elt-size memset-transposed-args misleading-indentation mismatched-dealloc \
    missing-attributes missing-braces missing-declarations missing-field-initializers missing-format-attribute \
    missing-include-dirs missing-noreturn missing-parameter-type missing-profile missing-prototypes multichar \
    multistatement-macros narrowing nested-externs nonnull nonnull-compare normalized null-dereference odr \
    old-style-declaration old-style-definition openacc-parallelism openmp-simd overflow overlength-strings \
    override-init override-init-side-effects packed packed-bitfield-compat packed-not-aligned padded parentheses \
    pedantic pointer-arith pointer-compare pointer-sign pointer-to-int-cast pragmas prio-ctor-dtor psabi \
    redundant-decls restrict return-local-addr return-type scalar-storage-order sequence-point shadow \
    shadow-compatible-local shadow-local shift-count-negative shift-count-overflow shift-negative-value \
    shift-overflow sign-compare sign-conversion sizeof-array-argument sizeof-array-div sizeof-pointer-div \
    sizeof-pointer-memaccess stack-protector stack-usage strict-aliasing strict-overflow strict-prototypes \
    string-compare stringop-overflow stringop-overread stringop-truncation suggest-attribute suggest-final-methods \
    suggest-final-types switch switch-bool switch-default switch-enum switch-outside-range switch-unreachable \
    sync-nand system-headers tautological-compare traditional traditional-conversion trampolines trigraphs \
    trivial-auto-var-init tsan type-limits undef uninitialized unknown-pragmas unreachable-code \
    unsafe-loop-optimizations unsuffixed-float-constants unused unused-but-set-parameter unused-but-set-variable \
    unused-const-variable unused-function unused-label unused-local-typedefs unused-macros unused-result \
    unused-value unused-variable use-after-free varargs variadic-macros vector-operation-performance vla \
    vla-larger-than vla-parameter volatile-register-var write-strings zero-length-bounds analyzer-* fatal-errors \
    unused-parameter";

/// The names for C++ and Objective-C, which builds of mixed languages give after `-Wno-error=`.
const FOREIGN: &str = "abi-tag aligned-new assign-intercept c++0x-compat c++11-compat c++11-extensions c++14-compat \
    c++14-extensions c++17-compat c++17-extensions c++1z-compat c++20-compat c++20-extensions c++23-extensions \
    c++2a-compat catch-value class-conversion class-memaccess comma-subscript conditionally-supported conversion-null \
    ctad-maybe-unsupported ctor-dtor-privacy delete-incomplete delete-non-virtual-dtor deprecated-copy \
    deprecated-copy-dtor deprecated-enum-enum-conversion deprecated-enum-float-conversion effc++ exceptions extra-semi \
    import inaccessible-base inherited-variadic-ctor init-list-lifetime interference-size invalid-imported-macros \
    invalid-offsetof literal-suffix mismatched-new-delete mismatched-tags missing-requires missing-template-keyword \
    mudflap multiple-inheritance namespaces noexcept noexcept-type non-template-friend non-virtual-dtor \
    objc-root-class old-style-cast overloaded-virtual pessimizing-move placement-new pmf-conversions \
    property-assign-default protocol range-loop-construct redundant-move redundant-tags register reorder selector \
    shadow-ivar sign-promo sized-deallocation strict-null-sentinel strict-selector-match subobject-linkage \
    suggest-override synth templates terminate undeclared-selector useless-cast vexing-parse virtual-inheritance \
    virtual-move-assign volatile zero-as-null-pointer-constant";

/// The names that may have a value.
const VALUED: &str = "abi alloc-size-larger-than alloca-larger-than array-bounds array-parameter attribute-alias \
    attributes bidi-chars cast-align dangling-pointer format format-overflow format-truncation frame-larger-than \
    implicit-fallthrough larger-than normalized shadow shift-overflow stack-usage strict-aliasing strict-overflow \
    stringop-overflow suggest-attribute unused-const-variable use-after-free vla-larger-than";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Severity {
    Off,
    Warning,
    Error,
}

/// A choice for each kind: by its own name, or else by a group's, or else none.
#[derive(Clone, Copy, Debug, Default)]
struct Choices {
    on: Warning,
    off: Warning,
    named: Warning,
}

impl Choices {
    fn choose(&mut self, named: Warning, brought: Warning, on: bool) {
        let kinds = named | (brought - self.named);
        self.on.set(kinds, on);
        self.off.set(kinds, !on);
        self.named |= named;
    }

    fn get(&self, kind: Warning) -> Option<bool> {
        (self.on | self.off).contains(kind).then(|| self.on.contains(kind))
    }
}

/// Which warnings are given, and which of them are errors.
#[derive(Clone, Copy, Debug, Default)]
pub struct Warnings {
    shown: Choices,
    errors: Choices,
    /// `-Wextra`
    extra: bool,
    /// `-w`
    pub are_silenced: bool,
    /// `-Werror`
    pub are_errors: bool,
    /// `-pedantic-errors`
    pub breaches_are_errors: bool,
}

impl Warnings {
    /// Takes what follows `-W`. As in gcc, an unknown name is wrong unless it is to be turned off.
    pub fn accept(&mut self, word: &str) -> Result<(), String> {
        let (on, word) = word.strip_prefix("no-").map_or((true, word), |rest| (false, rest));
        let (is_error, word) =
            word.strip_prefix("error=").or(word.strip_prefix("error-")).map_or((false, word), |it| (true, it));
        let (name, level) = word.split_once('=').unwrap_or((word, "1"));
        let (_, named, mut brought) = NAMES.iter().find(|it| it.0 == name).copied().unwrap_or_default();
        brought.set(Warning::FORMAT_SECURITY, (name, level) == ("format", "2"));
        let is_known = is_listed(KNOWN, name) || (!on && is_listed(FOREIGN, name));
        match name {
            _ if on && name != word && is_known && !is_listed(VALUED, name) => {
                return Err("this warning takes no value".to_owned());
            }
            "error" => self.are_errors = on,
            "" | "extra" if on || !is_error => self.extra = on,
            _ if (on || is_error) && !is_known => return Err("no warning has this name".to_owned()),
            _ if is_error && !on => self.errors.choose(named, brought, false),
            _ if is_error => {
                [&mut self.errors, &mut self.shown].into_iter().for_each(|it| it.choose(named, brought, true))
            }
            _ => self.shown.choose(named, brought, on && level != "0"),
        }
        Ok(())
    }

    /// Carries out `#pragma GCC diagnostic HOW "-WNAME"`, which overrides the command line.
    pub(crate) fn obey_pragma(&mut self, how: &[u8], option: &str) {
        let name = option.trim_matches('"').trim_start_matches("-W").trim_end_matches('=');
        let (_, named, brought) = NAMES.iter().find(|it| it.0 == name).copied().unwrap_or_default();
        self.shown.choose(named | brought, Warning::empty(), how != b"ignored");
        self.errors.choose(named | brought, Warning::empty(), how == b"error");
    }

    pub(crate) fn severity(&self, kind: Warning) -> Severity {
        let by_default = match kind {
            Warning::UNUSED_PARAMETER => self.extra && self.shown.on.intersects(Warning::UNUSED),
            _ => !OFF_BY_DEFAULT.contains(kind),
        };
        let is_error = self.are_errors || (self.breaches_are_errors && BREACHES.contains(kind));
        match self.errors.get(kind).unwrap_or(is_error) {
            _ if self.are_silenced || !self.shown.get(kind).unwrap_or(by_default) => Severity::Off,
            true => Severity::Error,
            false => Severity::Warning,
        }
    }
}

impl Warning {
    /// What follows `-W` for it.
    pub(crate) fn name(self) -> Option<&'static str> {
        NAMES.iter().find(|it| it.1.contains(self)).map(|it| it.0)
    }
}
