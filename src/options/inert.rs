//! gcc's options that set nothing: those that weir accepts since they need no effect, and those that it will not obey.

use weir_graph::is_listed;

/// They ask for diagnostics or a form of debugging data, tune the compiler, or ask for what weir does anyway.
const ACCEPTED: &str = "-gdwarf32 -gdwarf64 -gstabs -gstabs+ -gz -gz=* -gstrict-dwarf -gno-strict-dwarf \
    -grecord-gcc-switches -gno-record-gcc-switches -gno-split-dwarf -gcolumn-info -gno-column-info -pipe -pedantic \
    --pedantic --param=* -fmessage-length=* -fmax-errors=* -ftrack-macro-expansion -ftrack-macro-expansion=* \
    -frandom-seed -frandom-seed=* -fcf-protection=none -fstack-check=no -finput-charset=UTF-8 -finput-charset=utf-8 \
    -fexec-charset=UTF-8 -fexec-charset=utf-8 -no-canonical-prefixes";

/// What may follow both `-f` and `-fno-`, since a correct program means the same either way.
const EITHER_WAY: &str = "aggressive-loop-optimizations align-functions align-functions=* align-jumps \
    align-jumps=* align-labels align-labels=* align-loops align-loops=* allocation-dce allow-store-data-races \
    argument-alias argument-noalias argument-noalias-anything argument-noalias-global auto-inc-dec bit-tests \
    branch-count-reg branch-target-load-optimize branch-target-load-optimize2 btr-bb-exclusive caller-saves \
    canonical-system-headers code-hoisting combine-stack-adjustments compare-elim conserve-stack cprop-registers \
    crossjumping cse-follow-jumps cse-skip-blocks cx-fortran-rules cx-limited-range dce debug-types-section defer-pop \
    delayed-branch delete-dead-exceptions delete-null-pointer-checks devirtualize devirtualize-at-ltrans \
    devirtualize-speculatively diagnostics-color diagnostics-color=always diagnostics-color=auto \
    diagnostics-color=never diagnostics-column-origin=* diagnostics-column-unit=byte diagnostics-column-unit=display \
    diagnostics-escape-format=bytes diagnostics-escape-format=unicode diagnostics-format=json diagnostics-format=text \
    diagnostics-generate-patch diagnostics-minimum-margin-width=* diagnostics-parseable-fixits \
    diagnostics-path-format=inline-events diagnostics-path-format=none diagnostics-path-format=separate-events \
    diagnostics-plain-output diagnostics-show-caret diagnostics-show-cwe diagnostics-show-labels \
    diagnostics-show-line-numbers diagnostics-show-location=every-line diagnostics-show-location=once \
    diagnostics-show-option diagnostics-show-path-depths diagnostics-urls=always diagnostics-urls=auto \
    diagnostics-urls=never dse dwarf2-cfi-asm early-inlining eliminate-unused-debug-symbols \
    eliminate-unused-debug-types excess-precision=16 excess-precision=fast excess-precision=standard \
    expensive-optimizations fat-lto-objects finite-loops force-addr forward-propagate fp-contract=fast fp-contract=off \
    fp-contract=on function-cse gcse gcse-after-reload gcse-las gcse-lm gcse-sm gnu-unique graphite graphite-identity \
    guess-branch-probability hoist-adjacent-loads ident if-conversion if-conversion2 indirect-inlining inline-atomics \
    inline-functions inline-functions-called-once inline-limit-* inline-limit=* inline-small-functions ipa-bit-cp \
    ipa-cp ipa-cp-alignment ipa-cp-clone ipa-icf ipa-icf-functions ipa-icf-variables ipa-matrix-reorg ipa-modref \
    ipa-profile ipa-pta ipa-pure-const ipa-ra ipa-reference ipa-reference-addressable ipa-sra ipa-stack-alignment \
    ipa-strict-aliasing ipa-struct-reorg ipa-vrp ira-algorithm=CB ira-algorithm=priority ira-hoist-pressure \
    ira-loop-pressure ira-region=all ira-region=mixed ira-region=one ira-share-save-slots ira-share-spill-slots \
    ira-verbose=* isolate-erroneous-paths-attribute isolate-erroneous-paths-dereference ivopts large-source-files \
    lifetime-dse lifetime-dse=* limit-function-alignment live-range-shrinkage loop-block loop-flatten loop-interchange \
    loop-nest-optimize loop-optimize loop-parallelize-all loop-strip-mine loop-unroll-and-jam lra-remat \
    lto-compression-level=* lto-odr-type-merging lto-partition=1to1 lto-partition=balanced lto-partition=max \
    lto-partition=none lto-partition=one lto-report lto-report-wpa merge-all-constants merge-constants \
    merge-debug-strings modulo-sched modulo-sched-allow-regmoves move-loop-invariants move-loop-stores \
    optimize-register-move optimize-strlen partial-inlining pch-deps pch-preprocess peel-loops peephole peephole2 plt \
    predictive-commoning prefetch-loop-arrays printf-return-value profile-correction profile-partial-training \
    profile-reorder-functions profile-values reciprocal-math ree regmove rename-registers reorder-blocks \
    reorder-blocks-algorithm=simple reorder-blocks-algorithm=stc reorder-blocks-and-partition reorder-functions \
    rerun-cse-after-loop rerun-loop-opt reschedule-modulo-scheduled-loops sched-critical-path-heuristic \
    sched-dep-count-heuristic sched-group-heuristic sched-interblock sched-last-insn-heuristic sched-pressure \
    sched-rank-heuristic sched-spec sched-spec-insn-heuristic sched-spec-load sched-spec-load-dangerous \
    sched-stalled-insns sched-stalled-insns-dep sched-stalled-insns-dep=* sched-stalled-insns=* sched-verbose=* \
    sched2-use-superblocks sched2-use-traces schedule-fusion schedule-insns schedule-insns2 section-anchors see \
    sel-sched-pipelining sel-sched-pipelining-outer-loops sel-sched-reschedule-pipelined selective-scheduling \
    selective-scheduling2 semantic-interposition show-column shrink-wrap shrink-wrap-separate signed-zeros \
    simd-cost-model=cheap simd-cost-model=dynamic simd-cost-model=unlimited simd-cost-model=very-cheap slp-vectorize \
    split-ivs-in-unroller split-loops split-paths split-wide-types split-wide-types-early ssa-backprop ssa-phiopt \
    stdarg-opt store-merging strength-reduce strict-enums tabstop=* thread-jumps threadsafe-statics tracer \
    tree-bit-ccp tree-builtin-call-dce tree-ccp tree-ch tree-coalesce-inlined-vars tree-coalesce-vars \
    tree-copy-prop tree-copyrename tree-cselim tree-dce tree-dominator-opts tree-dse tree-forwprop tree-fre \
    tree-loop-distribute-patterns tree-loop-distribution tree-loop-if-convert tree-loop-if-convert-stores tree-loop-im \
    tree-loop-ivcanon tree-loop-linear tree-loop-optimize tree-loop-vectorize tree-lrs tree-parallelize-loops=* \
    tree-partial-pre tree-phiprop tree-pre tree-pta tree-reassoc tree-salias tree-scev-cprop tree-sink \
    tree-slp-vectorize tree-slsr tree-sra tree-store-ccp tree-store-copy-prop tree-switch-conversion tree-tail-merge \
    tree-ter tree-vect-loop-version tree-vectorizer-verbose=* tree-vrp unit-at-a-time unroll-all-loops \
    unroll-completely-grow-size unroll-loops unsafe-loop-optimizations unswitch-loops use-linker-plugin var-tracking \
    var-tracking-assignments var-tracking-assignments-toggle var-tracking-uninit variable-expansion-in-unroller \
    vect-cost-model vect-cost-model=cheap vect-cost-model=dynamic vect-cost-model=unlimited vect-cost-model=very-cheap \
    verbose-asm version-loops-for-strides visibility-inlines-hidden vpt web zee";

/// What may follow only `-f`.
const ALWAYS_ON: &str = "dollars-in-identifiers extended-identifiers zero-initialized-in-bss toplevel-reorder";

/// What may follow only `-fno-`.
const ALWAYS_OFF: &str = "analyzer auto-profile branch-probabilities callgraph-info cond-mismatch directives-only \
    float-store gimple gnu-tm harden-compares harden-conditional-branches instrument-functions keep-inline-functions \
    keep-static-consts keep-static-functions lax-vector-conversions leading-underscore ms-extensions \
    non-call-exceptions openacc openmp openmp-simd pcc-struct-return plan9-extensions profile profile-arcs \
    record-gcc-switches rounding-math sanitize=* sanitize-recover sanitize-recover=* sanitize-address-use-after-scope \
    sanitize-undefined-trap-on-error short-wchar signaling-nans single-precision-constant split-stack stack-check \
    stack-clash-protection test-coverage trapv whole-program working-directory wrapv-pointer";

/// The rest of what gcc takes for C after `-f` or `-fno-`.
const UNSUPPORTED_FEATURES: &str = "allow-parameterless-variadic-functions analyzer-* asan-shadow-offset=* asm \
    auto-profile=* call-saved-* call-used-* callgraph-info=* cf-protection cf-protection=* checking checking=* \
    compare-debug* compare-debug-second dbg-cnt-list dbg-cnt=* debug-cpp disable-* dump-* emit-* enable-* \
    exec-charset=* fixed-* fp-int-builtin-inexact inhibit-size-directive input-charset=* instrument-functions-* \
    keep-gc-roots-live live-patching live-patching=* max-include-depth=* mem-report mem-report-wpa offload-abi=* \
    offload-options=* openacc-dim=* opt-info* patchable-function-entry=* permitted-flt-eval-methods=* plugin* \
    post-ipa-mem-report pre-ipa-mem-report profile-* reg-struct-return report-bug sanitize-coverage=* \
    sanitize-sections=* save-optimization-record sso-struct=* stack-check=* stack-limit stack-limit-register=* \
    stack-limit-symbol=* stack-protector-explicit stack-reuse=* strict-volatile-bitfields sync-libcalls \
    time-report-details trampolines trivial-auto-var-init=* unconstrained-commons vtable-verify=* wide-exec-charset=* \
    zero-call-used-regs=*";

const UNSUPPORTED: &str = "-p -pg --coverage -save-temps -save-temps=* -specs=* -traditional -traditional-cpp -C \
    -CC -H -dN -dI -dU -A* -iprefix -iwithprefix -iwithprefixbefore -imultilib -gsplit-dwarf -gbtf -gctf* -gtoggle \
    -aux-info -dumpspecs -wrapper -time -### -symbolic";

pub(super) fn is_without_effect(word: &str) -> bool {
    is_listed(ACCEPTED, word)
        || match (word.strip_prefix("-fno-"), word.strip_prefix("-f")) {
            (Some(name), _) => is_listed(EITHER_WAY, name) || is_listed(ALWAYS_OFF, name),
            (None, Some(name)) => is_listed(EITHER_WAY, name) || is_listed(ALWAYS_ON, name),
            (None, None) => false,
        }
}

/// The message for an option that nothing has taken.
pub(crate) fn refusal(word: &str) -> String {
    let feature = word.strip_prefix("-fno-").or(word.strip_prefix("-f"));
    let is_real = |name| [ALWAYS_ON, ALWAYS_OFF, UNSUPPORTED_FEATURES].iter().any(|list| is_listed(list, name));
    match is_listed(UNSUPPORTED, word) || feature.is_some_and(is_real) {
        true => format!("the option '{word}' is not supported"),
        false => format!("unknown option '{word}'"),
    }
}
