; A sum that wraps although it is marked nsw does no harm until a branch tests it.
@most = global i32 2147483647
@below = global i32 -5
@zero = global i32 0
@out = global [2 x i32] zeroinitializer

; Any frozen value gives 0 or -1.
define internal i32 @sign(i32 %x) {
  %frozen = freeze i32 %x
  %wide = sext i32 %frozen to i64
  %high = ashr i64 %wide, 31
  %sign = trunc i64 %high to i32
  ret i32 %sign
}

define i32 @main() {
start:
  %most = load volatile i32, ptr @most
  %x = and i32 %most, 2147483647
  %y = load volatile i32, ptr @below
  %sum = add nsw i32 %x, 1
  %less = icmp slt i32 %sum, %y
  br label %loop
loop:
  %i = phi i32 [ %y, %start ], [ %next, %step ]
  %zero = load volatile i32, ptr @zero
  %skips = icmp eq i32 %zero, 0
  br i1 %skips, label %step, label %guarded, !prof !0
guarded:
  store i32 2, ptr @out
  br i1 %less, label %rare, label %step
rare:
  store i32 1, ptr getelementptr (i32, ptr @out, i32 1)
  br label %step
step:
  %bit = and i32 %zero, 1
  %negative = icmp slt i32 %y, %bit
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, 0
  br i1 %more, label %loop, label %done
done:
  %sign = call i32 @sign(i32 %sum)
  %wrong = icmp sgt i32 %sign, 0
  %fails = select i1 %negative, i1 %wrong, i1 true
  %status = zext i1 %fails to i32
  ret i32 %status
}

!0 = !{!"branch_weights", i32 1, i32 2000}
