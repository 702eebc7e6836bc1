; Loops still count after LLVM has folded their test into their step or their bound, and one
; that runs once is no loop at all.
; RUN: cat %S/Inputs/abi.txt %s | rutile-jit --symbols=11,64 | FileCheck %s

; CHECK-NOT: scf.while
; CHECK: %[[END:.*]] = arith.select %{{.*}}, %arg2, %c0
; CHECK: scf.for unsigned %{{.*}} to %[[END]]
; CHECK: tile.store
; CHECK-NEXT: }
; CHECK-NOT: scf.
; CHECK: tile.store
; CHECK-NOT: scf.

define void @entry() {
start:
  call void @begin()
  %n = call i32 @int(i32 2)
  %m = call i32 @int(i32 3)
  %any = icmp sgt i32 %m, 5
  br label %head
head:
  %i = phi i32 [ 0, %start ], [ %next, %body ]
  %below = icmp ult i32 %i, %n
  %more = select i1 %any, i1 %below, i1 false
  %step = zext i1 %more to i32
  %next = add i32 %i, %step
  br i1 %more, label %body, label %once
body:
  %x = call i64 @load(i32 %i)
  call void @store(i64 %x)
  br label %head
once:
  %j = phi i32 [ 0, %head ], [ %j.next, %only ]
  %first = icmp slt i32 %j, 1
  br i1 %first, label %only, label %done
only:
  %y = call i64 @load(i32 %j)
  call void @store(i64 %y)
  %j.next = add nsw i32 %j, 1
  br label %once
done:
  ret void
}
