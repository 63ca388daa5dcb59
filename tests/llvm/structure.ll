; Jumps, aggregates, memory and static data. It has no data layout, so it runs on every target.

%pair = type { i8, i32 }
%tight = type <{ i8, i32, i16 }>

@text = private constant [6 x i8] c"a\5C\22z\0A\00"
@pairs = global [3 x %pair] [%pair { i8 1, i32 10 }, %pair zeroinitializer, %pair { i8 -3, i32 -30 }]
@last = global ptr getelementptr inbounds ([3 x %pair], ptr @pairs, i32 0, i32 2, i32 1)
@tight = internal global %tight <{ i8 1, i32 305419896, i16 -2 }>
@half = constant float -5.000000e-01
@steps = private constant [2 x ptr] [ptr blockaddress(@threaded, %double), ptr blockaddress(@threaded, %stop)]
@"same pairs" = alias [3 x %pair], ptr @pairs

declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
declare void @llvm.lifetime.start.p0(i64, ptr)
declare void @llvm.lifetime.end.p0(i64, ptr)

; Each phi is the other's operand, and both are read after the loop.
define i16 @swapped(i16 %times) noinline {
entry:
  br label %loop
loop:
  %a = phi i16 [ 1, %entry ], [ %b, %loop ]
  %b = phi i16 [ 2, %entry ], [ %a, %loop ]
  %n = phi i16 [ %times, %entry ], [ %left, %loop ]
  %left = sub nsw i16 %n, 1
  %more = icmp sgt i16 %left, 0
  br i1 %more, label %loop, label %done
done:
  %tens = mul i16 %a, 10
  %both = add i16 %tens, %b
  ret i16 %both
}

; A loop with two entries, written after its exit.
define i16 @irreducible(i1 %odd, i16 %limit) noinline {
  br i1 %odd, label %add, label %twice
done:
  ret i16 %sum
add:
  %x = phi i16 [ 1, %0 ], [ %doubled, %twice ]
  %sum = add i16 %x, 3
  %full = icmp uge i16 %sum, %limit
  br i1 %full, label %done, label %twice
twice:
  %y = phi i16 [ 1, %0 ], [ %sum, %add ]
  %doubled = shl i16 %y, 1
  br label %add
}

define i8 @classify(i24 %x) noinline {
entry:
  switch i24 %x, label %other [
    i24 -1, label %end
    i24 5, label %end
    i24 6, label %six
  ]
six:
  br label %end
other:
  br label %end
end:
  %class = phi i8 [ 1, %entry ], [ 1, %entry ], [ 2, %six ], [ 3, %other ]
  ret i8 %class
}

define i16 @threaded() {
entry:
  br label %next
next:
  %value = phi i16 [ 3, %entry ], [ %more, %double ]
  %is_large = icmp ugt i16 %value, 40
  %index = zext i1 %is_large to i16
  %entry.address = getelementptr ptr, ptr @steps, i16 %index
  %target = load ptr, ptr %entry.address
  indirectbr ptr %target, [label %double, label %stop]
double:
  %more = add i16 %value, %value
  br label %next
stop:
  ret i16 %value
}

define { i1, { i32, i8 } } @regroup([2 x i16] %halves, %pair %pair, ptr byval(%pair) %copy) noinline {
  %high = extractvalue [2 x i16] %halves, 1
  %is_negative = icmp slt i16 %high, 0
  %number = extractvalue %pair %pair, 1
  %tag = load i8, ptr %copy
  store i8 99, ptr %copy
  %1 = insertvalue { i1, { i32, i8 } } poison, i1 %is_negative, 0
  %2 = insertvalue { i1, { i32, i8 } } %1, i32 %number, 1, 0
  %3 = insertvalue { i1, { i32, i8 } } %2, i8 %tag, 1, 1
  ret { i1, { i32, i8 } } %3
}

define void @make(ptr sret(%pair) %out, i8 signext %tag) noinline {
  %wide = sext i8 %tag to i32
  %1 = insertvalue %pair { i8 7, i32 undef }, i32 %wide, 1
  store %pair %1, ptr %out
  ret void
}

@failed = internal global i8 0
@count = internal global i8 0

; Notes the number of the last check that fails.
define internal void @expect(i32 %found, i32 %wanted) noinline {
  %before = load i8, ptr @count
  %number = add i8 %before, 1
  store i8 %number, ptr @count
  %is_right = icmp eq i32 %found, %wanted
  br i1 %is_right, label %2, label %1, !prof !0
1:
  store i8 %number, ptr @failed
  br label %2
2:
  ret void
}

define internal void @expect16(i16 %found, i32 %wanted) {
  %wide = sext i16 %found to i32
  call void @expect(i32 %wide, i32 %wanted)
  ret void
}

define internal void @expect8(i8 %found, i32 %wanted) {
  %wide = sext i8 %found to i32
  call void @expect(i32 %wide, i32 %wanted)
  ret void
}

define i8 @run() {
  %buffer = alloca [8 x i8], align 4
  %made = alloca %pair
  %swapped = call i16 @swapped(i16 4)
  call void @expect16(i16 %swapped, i32 21)
  %one_way = call i16 @irreducible(i1 true, i16 20)
  call void @expect16(i16 %one_way, i32 25)
  %other_way = call i16 @irreducible(i1 false, i16 20)
  call void @expect16(i16 %other_way, i32 29)
  %lowest = call i8 @classify(i24 16777215)
  call void @expect8(i8 %lowest, i32 1)
  %unlisted = call i8 @classify(i24 65541)
  call void @expect8(i8 %unlisted, i32 3)
  %threaded = call i16 @threaded()
  call void @expect16(i16 %threaded, i32 48)

  %last = load ptr, ptr @last
  %field = load i32, ptr %last
  call void @expect(i32 %field, i32 -30)
  %tight = load %tight, ptr @tight
  %middle = extractvalue %tight %tight, 1
  call void @expect(i32 %middle, i32 305419896)
  %half = load float, ptr @half
  %half.bits = bitcast float %half to i32
  call void @expect(i32 %half.bits, i32 u0xBF000000)

  call void @llvm.lifetime.start.p0(i64 8, ptr %buffer)
  call void @llvm.memset.p0.i32(ptr align 4 %buffer, i8 -1, i32 8, i1 false)
  %odd = load i24, ptr getelementptr (i8, ptr @text, i8 1), align 1
  store i24 %odd, ptr %buffer, align 4
  %word = load i32, ptr %buffer, align 4
  call void @expect(i32 %word, i32 u0xFF7A225C)
  %inside = getelementptr i8, ptr %buffer, i32 1
  call void @llvm.memcpy.p0.p0.i32(ptr %inside, ptr @text, i32 6, i1 false)
  %six = load i48, ptr %inside, align 1
  %shifted = lshr i48 %six, 16
  %top = trunc i48 %shifted to i32
  call void @expect(i32 %top, i32 u0x000A7A22)
  call void @llvm.lifetime.end.p0(i64 8, ptr %buffer)

  call void @make(ptr sret(%pair) %made, i8 signext -5)
  %pair = load %pair, ptr %made
  %result = call { i1, { i32, i8 } } @regroup([2 x i16] [i16 1, i16 -1], %pair %pair, ptr byval(%pair) @"same pairs")
  %flag = extractvalue { i1, { i32, i8 } } %result, 0
  %number = extractvalue { i1, { i32, i8 } } %result, 1, 0
  %chosen = select i1 %flag, i32 %number, i32 0
  call void @expect(i32 %chosen, i32 -5)
  %tag = extractvalue { i1, { i32, i8 } } %result, 1, 1
  call void @expect8(i8 %tag, i32 1)
  %kept = load atomic i8, ptr @pairs monotonic, align 1
  call void @expect8(i8 %kept, i32 1)

  %any = freeze i32 poison
  call void @expect(i32 %any, i32 %any)
  %lanes = bitcast i32 %middle to <4 x i8>
  %turned = shufflevector <4 x i8> %lanes, <4 x i8> splat (i8 1), <4 x i32> <i32 3, i32 4, i32 1, i32 0>
  %raised = add <4 x i8> %turned, <i8 1, i8 2, i8 3, i8 4>
  %joined = bitcast <4 x i8> %raised to i32
  call void @expect(i32 %joined, i32 u0x7C590313)
  %failed = load i8, ptr @failed
  ret i8 %failed
}

!0 = !{!"branch_weights", i32 2000, i32 1}
