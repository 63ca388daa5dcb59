//! The algebraic rules, one named line each. [`pattern`](super::pattern) explains the notation, and its test checks
//! every line exhaustively on narrow integers.
//!
//! A commutative operation has its constant on the right before rules are tried. No rule turns arithmetic into a choice.

use super::pattern::RuleText;

macro_rules! rules {
    ($($name:ident: $from:tt => $to:tt $(if $guard:tt)?;)*) => {
        &[$(RuleText { name: stringify!($name), text: stringify!($from $to $($guard)?) }),*]
    };
}

pub(super) const TOPICS: [&[RuleText]; 9] =
    [SUMS, PRODUCTS, BITS, SHIFTS, WIDTHS, ADDRESSES, COMPARISONS, OVERFLOW, TRUTH];

const SUMS: &[RuleText] = rules! {
    add_zero:             (add x 0)                     => x;
    add_constants_nsw:    (add.nsw (add.nsw x A) B)     => (add.nsw x (add A B)) if (eq (slt (add A B) A) (slt B 0));
    add_constants:        (add (add x A) B)             => (add x (add A B));
    add_to_difference:    (add (sub A x) B)             => (sub (add A B) x);
    add_negated:          (add x (neg y))               => (sub x y);
    add_undoes_sub:       (add (sub x y) y)             => x;
    add_one_to_not:       (add (not x) 1)               => (neg x);
    add_self:             (add x x)                     => (shl x 1);
    sub_self:             (sub x x)                     => 0;
    sub_constant_nsw:     (sub.nsw x A)                 => (add.nsw x (neg A)) if (ne A (neg A));
    sub_constant:         (sub x A)                     => (add x (neg A));
    sub_from_zero:        (sub 0 x)                     => (neg x);
    sub_from_ones:        (sub -1 x)                    => (not x);
    sub_negated:          (sub x (neg y))               => (add x y);
    sub_undoes_add:       (sub (add x y) y)             => x;
    sub_own_sum:          (sub x (add x y))             => (neg y);
    sub_own_difference:   (sub x (sub x y))             => y;
    sub_shared_term:      (sub (add x y) (add x z))     => (sub y z);
    sub_sum_from_constant: (sub A (add x B))            => (sub (sub A B) x);
    sub_constants:        (sub A (sub B x))             => (add x (sub A B));
    sub_from_negated:     (sub (neg x) y)               => (neg (add x y));
    neg_neg:              (neg (neg x))                 => x;
    neg_product:          (neg (mul (neg x) y))         => (mul x y);
    neg_difference:       (neg (sub x y))               => (sub y x);
};

const PRODUCTS: &[RuleText] = rules! {
    mul_zero:             (mul x 0)                     => 0;
    mul_one:              (mul x 1)                     => x;
    mul_minus_one:        (mul x -1)                    => (neg x);
    exact_div_undone:     (mul (sdiv.exact x n) n)      => x;
    exact_udiv_undone:    (mul (udiv.exact x n) n)      => x;
    quotient_rescaled:    (mul (udiv x A) A)            => (sub x (urem x A));
    signed_quotient_rescaled: (mul (sdiv x A) A)        => (sub x (srem x A));
    mul_negations:        (mul (neg x) (neg y))         => (mul x y);
    mul_constants:        (mul (mul x A) B)             => (mul x (mul A B));
    mul_shifted:          (mul (shl x A) B)             => (mul x (shl B A));
    mul_power_of_two:     (mul x A)                     => (shl x (ctz A)) if (eq (popcount A) 1);
    sdiv_one:             (sdiv x 1)                    => x;
    sdiv_minus_one:       (sdiv x -1)                   => (neg x);
    sdiv_exact_power:     (sdiv.exact x A)              => (ashr.exact x (ctz A)) if (and (eq (popcount A) 1) (slt 0 A));
    udiv_exact_power:     (udiv.exact x A)              => (lshr.exact x (ctz A)) if (eq (popcount A) 1);
    udiv_power_of_two:    (udiv x A)                    => (lshr x (ctz A)) if (eq (popcount A) 1);
    udiv_shifted_one:     (udiv x (shl 1 n))            => (lshr x n);
    urem_power_of_two:    (urem x A)                    => (and x (sub A 1)) if (eq (popcount A) 1);
    urem_shifted_one:     (urem x (shl 1 n))            => (and x (sub (shl 1 n) 1));
    srem_one:             (srem x 1)                    => 0;
    srem_minus_one:       (srem x -1)                   => 0;
};

const BITS: &[RuleText] = rules! {
    and_zero:             (and x 0)                     => 0;
    and_ones:             (and x -1)                    => x;
    and_self:             (and x x)                     => x;
    and_opposite:         (and x (not x))               => 0;
    and_constants:        (and (and x A) B)             => (and x (and A B));
    low_bit_of_negated:   (and (neg x) 1)               => (and x 1);
    and_drops_or:         (and (or x A) B)              => (and x B) if (eq (and A B) 0);
    and_absorbs:          (and x (or x y))              => x;
    or_zero:              (or x 0)                      => x;
    or_ones:              (or x ones)                   => ones;
    or_self:              (or x x)                      => x;
    or_constants:         (or (or x A) B)               => (or x (or A B));
    or_masks:             (or (and x A) (and x B))      => (and x (or A B));
    or_absorbs:           (or x (and x y))              => x;
    or_blend:             (or (and x z) (and y (not z))) => (xor (and (xor x y) z) y);
    xor_zero:             (xor x 0)                     => x;
    xor_ones:             (xor x -1)                    => (not x);
    xor_self:             (xor x x)                     => 0;
    xor_constants:        (xor (xor x A) B)             => (xor x (xor A B));
    xor_twice:            (xor (xor x y) y)             => x;
    not_not:              (not (not x))                 => x;
    swap_twice:           (bswap (bswap x))             => x;
    top_bit_index:        (sub A (clz x))               => (xor (clz x) A) if (eq A (sub width 1));
};

const SHIFTS: &[RuleText] = rules! {
    shl_zero:             (shl x 0)                     => x;
    lshr_zero:            (lshr x 0)                    => x;
    ashr_zero:            (ashr x 0)                    => x;
    shl_of_zero:          (shl 0 x)                     => 0;
    lshr_of_zero:         (lshr 0 x)                    => 0;
    ashr_of_ones:         (ashr ones x)                 => ones;
    ashr_of_zero:         (ashr 0 x)                    => 0;
    shl_twice:            (shl (shl x A) B)             => (shl x (add A B)) if (ult (add A B) width);
    lshr_twice:           (lshr (lshr x A) B)           => (lshr x (add A B)) if (ult (add A B) width);
    ashr_twice:           (ashr (ashr x A) B)           => (ashr x (add A B)) if (ult (add A B) width);
    shl_product:          (shl (mul x A) B)             => (mul x (shl A B));
    exact_shift_undone:   (shl (ashr.exact x n) n)      => x;
    exact_lshr_undone:    (shl (lshr.exact x n) n)      => x;
    shl_clears_low:       (shl (lshr x A) A)            => (and x (shl -1 A));
    lshr_clears_high:     (lshr (shl x A) A)            => (and x (lshr -1 A));
    lshr_takes_high_part: (lshr (or x (shl y A)) A)     => (or (lshr x A) (and y (lshr -1 A)));
    rotate_or:            (or (shl x A) (lshr x B))     => (rotl x A) if (eq (add A B) width);
    rotate_xor:           (xor (shl x A) (lshr x B))    => (rotl x A) if (eq (add A B) width);
    rotate_add:           (add (shl x A) (lshr x B))    => (rotl x A) if (eq (add A B) width);
    rotate_left:          (or (shl x n) (lshr x (sub A n))) => (rotl x n) if (eq A width);
    rotate_right:         (or (lshr x n) (shl x (sub A n))) => (rotl x (neg n)) if (eq A width);
    rotate_left_masked:   (or (shl x n) (lshr x (and (neg n) A))) => (rotl x n) if (eq A (sub width 1));
    rotate_right_masked:  (or (lshr x n) (shl x (and (neg n) A))) => (rotl x (neg n)) if (eq A (sub width 1));
    rotate_zero:          (rotl x 0)                    => x;
};

const WIDTHS: &[RuleText] = rules! {
    zext_twice:           (zext (zext x))               => (zext x);
    sext_twice:           (sext (sext x))               => (sext x);
    sext_of_zext:         (sext (zext x))               => (zext x);
    trunc_twice:          (trunc (trunc x))             => (trunc x);
    trunc_of_zext:        (trunc (zext x))              => (zext x);
    trunc_of_sext:        (trunc (sext x))              => (sext x);
    trunc_drops_mask:     (trunc (and x A))             => (trunc x) if (eq (trunc.it A) -1);
    trunc_drops_high:     (trunc (or x (shl y A)))      => (trunc x) if (eq (trunc.it (shl -1 A)) 0);
    trunc_of_sum:         (trunc (add (zext x) A))      => (add x (trunc A));
    trunc_of_and:         (trunc (and (zext x) A))      => (and x (trunc A));
    trunc_of_or:          (trunc (or (zext x) A))       => (or x (trunc A));
    trunc_of_xor:         (trunc (xor (zext x) A))      => (xor x (trunc A));
    trunc_of_signed_sum:  (trunc (add (sext x) A))      => (add x (trunc A));
    trunc_of_sums:        (trunc (add (zext x) (zext y))) => (add x y);
    trunc_of_signed_sums: (trunc (add (sext x) (sext y))) => (add x y);
    trunc_of_difference:  (trunc (sub (zext x) (zext y))) => (sub x y);
    trunc_of_signed_difference: (trunc (sub (sext x) (sext y))) => (sub x y);
    trunc_of_product:     (trunc (mul (zext x) (zext y))) => (mul x y);
    trunc_of_signed_product: (trunc (mul (sext x) (sext y))) => (mul x y);
    bitcast_twice:        (bitcast (bitcast x))         => (bitcast x);
};

const ADDRESSES: &[RuleText] = rules! {
    offset_zero:          (ptradd p 0)                  => p;
    offset_constants:     (ptradd (ptradd p A) B)       => (ptradd p (add A B));
    offset_outside:       (ptradd (ptradd p A) x)       => (ptradd (ptradd p x) A);
    offset_of_sum:        (ptradd p (add x A))          => (ptradd (ptradd p x) A);
    offset_of_shifted:    (ptradd p (shl (add x A) B))  => (ptradd (ptradd p (shl x B)) (shl A B));
    offset_of_product:    (ptradd p (mul (add x A) B))  => (ptradd (ptradd p (mul x B)) (mul A B));
    index_of_sum:         (sext (add.nsw x A))          => (add.nsw (sext x) (sext A));
    offset_of_shifted_sum: (ptradd p (add (shl (add x A) B) y)) => (ptradd (ptradd p (add (shl x B) y)) (shl A B));
    offset_of_scaled_sum: (ptradd p (add (mul (add x A) B) y)) => (ptradd (ptradd p (add (mul x B) y)) (mul A B));
    offset_of_inner_sum:  (ptradd p (add (add x A) y))  => (ptradd (ptradd p (add x y)) A);
    distance_to_offset:   (sub (bitcast (ptradd p x)) (bitcast p)) => x;
    distance_of_offsets:  (sub (bitcast (ptradd p x)) (bitcast (ptradd p y))) => (sub x y);
    same_offsets:         (eq (ptradd p x) (ptradd p y)) => (eq x y);
};

const COMPARISONS: &[RuleText] = rules! {
    eq_difference:        (eq (sub x y) 0)              => (eq x y);
    ne_difference:        (ne (sub x y) 0)              => (ne x y);
    eq_xor:               (eq (xor x y) 0)              => (eq x y);
    ne_xor:               (ne (xor x y) 0)              => (ne x y);
    eq_zext:              (eq (zext x) A)               => (eq x (trunc.x A)) if (eq (zext (trunc.x A)) A);
    ne_zext:              (ne (zext x) A)               => (ne x (trunc.x A)) if (eq (zext (trunc.x A)) A);
    eq_sext:              (eq (sext x) A)               => (eq x (trunc.x A)) if (eq (sext (trunc.x A)) A);
    ne_sext:              (ne (sext x) A)               => (ne x (trunc.x A)) if (eq (sext (trunc.x A)) A);
    eq_promoted_sum:      (eq (add (zext x) A) B)       => (eq (zext x) (sub B A));
    ne_promoted_sum:      (ne (add (zext x) A) B)       => (ne (zext x) (sub B A));
    eq_zexts:             (eq (zext x) (zext y))        => (eq x y);
    ne_zexts:             (ne (zext x) (zext y))        => (ne x y);
    eq_sexts:             (eq (sext x) (sext y))        => (eq x y);
    ne_sexts:             (ne (sext x) (sext y))        => (ne x y);
    slt_zexts:            (slt (zext m) (zext n))       => (ult m n);
    sle_zexts:            (sle (zext m) (zext n))       => (ule m n);
    ult_zexts:            (ult (zext m) (zext n))       => (ult m n);
    ule_zexts:            (ule (zext m) (zext n))       => (ule m n);
    slt_sexts:            (slt (sext m) (sext n))       => (slt m n);
    sle_sexts:            (sle (sext m) (sext n))       => (sle m n);
    eq_bitcasts:          (eq (bitcast (ptradd p x)) (bitcast p)) => (eq x 0);
    eq_shifted_mask:      (eq (and (lshr x A) B) 0)     => (eq (and x (shl B A)) 0) if (ult (shl B A) 127);
    ne_shifted_mask:      (ne (and (lshr x A) B) 0)     => (ne (and x (shl B A)) 0) if (ult (shl B A) 127);
    eq_single_bit:        (eq (and x A) A)              => (ne (and x A) 0) if (eq (popcount A) 1);
    ne_single_bit:        (ne (and x A) A)              => (eq (and x A) 0) if (eq (popcount A) 1);
    ult_one:              (ult x 1)                     => (eq x 0);
    ule_zero:             (ule x 0)                     => (eq x 0);
    zero_ult:             (ult 0 x)                     => (ne x 0);
    one_ule:              (ule 1 x)                     => (ne x 0);
    slt_own_sum:          (slt x (add.nsw x A))         => (slt 0 A);
    sle_own_sum:          (sle (add.nsw x A) x)         => (sle A 0);
};

/// These bring each spelling of an overflow check to the form that [`Function::overflow_check`](crate::Function) knows.
const OVERFLOW: &[RuleText] = rules! {
    carry_by_room:        (ult (not x) y)               => (ult (add x y) x);
    no_carry_by_room:     (ule y (not x))               => (ule x (add x y));
    carry_above_most:     (ult A (add (zext m) (zext n))) => (ult (add m n) m) if (eq A (sub (shl 1 width.m) 1));
    carry_above_most_int: (slt A (add (zext m) (zext n))) => (ult (add m n) m) if (eq A (sub (shl 1 width.m) 1));
    carry_shifted_down:   (lshr (add (zext m) (zext n)) A) => (zext (ult (add m n) m)) if (eq A width.m);
    carried_sum_shifted_down: (lshr (add (add (zext m) (zext n)) (zext t)) A)
        => (zext (or (ult (add m n) m) (ult (add (add m n) (zext t)) (add m n)))) if (eq A width.m);
    carried_sum_cut:      (trunc (add (add (zext m) (zext n)) (zext t))) => (add (add m n) (zext t));
    borrow_shifted_down:  (and (lshr (sub (zext m) (zext n)) A) 1) => (zext (ult m n)) if (eq A width.m);
    borrowed_difference_shifted_down: (and (lshr (sub (sub (zext m) (zext n)) (zext t)) A) 1)
        => (zext (or (ult m n) (ult (sub m n) (zext t)))) if (eq A width.m);
    borrowed_difference_cut: (trunc (sub (sub (zext m) (zext n)) (zext t))) => (sub (sub m n) (zext t));
    carry_lost_in_cut:    (ne (zext (add m n)) (add (zext m) (zext n))) => (ult (add m n) m);
    no_carry_lost_in_cut: (eq (zext (add m n)) (add (zext m) (zext n))) => (ule m (add m n));
    borrow_by_result:     (ult x (sub x y))             => (ult x y);
    no_borrow_by_result:  (ule (sub x y) x)             => (ule y x);
    borrow_by_sign:       (slt (sub (zext m) (zext n)) 0) => (ult m n);
    borrow_lost_in_cut:   (ne (zext (sub m n)) (sub (zext m) (zext n))) => (ult m n);
    sum_lost_in_cut:      (ne (sext (add m n)) (add (sext m) (sext n))) => (slt (and (xor m (add m n)) (xor n (add m n))) 0);
    no_sum_lost_in_cut:   (eq (sext (add m n)) (add (sext m) (sext n))) => (sle 0 (and (xor m (add m n)) (xor n (add m n))));
    difference_lost_in_cut: (ne (sext (sub m n)) (sub (sext m) (sext n))) => (slt (and (xor m n) (xor m (sub m n))) 0);
    no_difference_lost_in_cut: (eq (sext (sub m n)) (sub (sext m) (sext n))) => (sle 0 (and (xor m n) (xor m (sub m n))));
    sum_of_like_signs:    (slt (and (xor x (add x y)) (not (xor x y))) 0) => (slt (and (xor x (add x y)) (xor y (add x y))) 0);
    sum_on_wrong_side:    (xor (slt (add x y) x) (slt y 0)) => (slt (and (xor x (add x y)) (xor y (add x y))) 0);
    step_up_wraps:        (slt (and (xor x (add x A)) (xor (add x A) A)) 0) => (slt (add x A) x) if (slt 0 A);
    step_down_wraps:      (slt (and (xor x (add x A)) (xor (add x A) A)) 0) => (slt x (add x A)) if (slt A 0);
    decrement_wraps:      (slt (and (xor x (add x -1)) (not (add x -1))) 0) => (slt x (add x -1));
    subtracted_step_wraps: (slt (and (xor x B) (xor x (add x A))) 0) => (slt x (add x A)) if (and (slt 0 B) (eq A (neg B)));
    product_by_division:  (ne (udiv (mul x y) x) y)     => (ne (umulhigh x y) 0);
    no_product_by_division: (eq (udiv (mul x y) x) y)   => (eq (umulhigh x y) 0);
    product_by_room:      (ult (udiv ones x) y)         => (ne (umulhigh x y) 0);
};

const TRUTH: &[RuleText] = rules! {
    not_eq:               (not (eq x y))                => (ne x y);
    not_ne:               (not (ne x y))                => (eq x y);
    not_slt:              (not (slt x y))               => (sle y x);
    not_sle:              (not (sle x y))               => (slt y x);
    not_ult:              (not (ult x y))               => (ule y x);
    not_ule:              (not (ule x y))               => (ult y x);
    eq_false:             (eq u 0)                     => (not u);
    eq_true:              (eq u 1)                     => u;
    ne_false:             (ne u 0)                     => u;
    ne_true:              (ne u 1)                     => (not u);
    eq_truths:            (eq t u)                    => (not (xor t u));
    ne_truths:            (ne t u)                    => (xor t u);
    signs_differ:         (xor (slt x 0) (slt y 0))   => (slt (xor x y) 0);
    and_truths:           (and (zext t) (zext u))     => (zext (and t u));
    or_truths:            (or (zext t) (zext u))      => (zext (or t u));
    flip_truth:           (xor (zext u) 1)             => (zext (not u));
};
