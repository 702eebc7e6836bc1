; RUN: rutile-opt %s --step 'function(rutile-align-barriers)' --ptx | FileCheck %s

declare void @__rutile_panic(i32, ptr, i64, i64, i64, ...) noreturn

; A guard that ends before the barrier, in a loop that all threads run alike, and a check.
; CHECK-LABEL: .entry uniform(
; CHECK: bar.sync 0
define ptx_kernel void @uniform(ptr %p, i32 %n) {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %meet ]
  %ok = icmp ult i32 %thread, 999
  br i1 %ok, label %guard, label %panic
guard:
  %mine = icmp ult i32 %thread, %i
  br i1 %mine, label %write, label %meet
write:
  store volatile i32 1, ptr %p
  br label %meet
meet:
  call void @llvm.nvvm.barrier.cta.sync.all(i32 0)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
panic:
  call void (i32, ptr, i64, i64, i64, ...) @__rutile_panic(i32 0, ptr null, i64 0, i64 0, i64 0)
  unreachable
done:
  ret void
}

; What rustc's jump threading leaves of one barrier.
; CHECK-LABEL: .entry copied(
; CHECK-NOT: bar.sync
; CHECK: barrier.sync 0
; CHECK-NOT: bar.sync
define ptx_kernel void @copied(ptr %p) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %first = icmp eq i32 %thread, 0
  br i1 %first, label %one, label %other
one:
  call void @llvm.nvvm.barrier.cta.sync.all(i32 0)
  store i32 1, ptr %p
  ret void
other:
  call void @llvm.nvvm.barrier.cta.sync.all(i32 0)
  ret void
}

; The branch is on a value that the threads have only through a divergent choice.
; CHECK-LABEL: .entry through_phi(
; CHECK-NOT: bar.sync
; CHECK: barrier.sync 0
define ptx_kernel void @through_phi(ptr %p) {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %first = icmp eq i32 %thread, 0
  br i1 %first, label %one, label %meet
one:
  store i32 1, ptr %p
  br label %meet
meet:
  %wait = phi i1 [ true, %one ], [ false, %entry ]
  br i1 %wait, label %barrier, label %done
barrier:
  call void @llvm.nvvm.barrier.cta.sync.all(i32 0)
  br label %done
done:
  ret void
}

; CHECK-LABEL: .entry ragged_loop(
; CHECK-NOT: bar.sync
; CHECK: barrier.sync 0
define ptx_kernel void @ragged_loop() {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @llvm.nvvm.barrier.cta.sync.all(i32 0)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %thread
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: .func called(
; CHECK-NOT: bar.sync
; CHECK: barrier.sync 0
define void @called() {
  call void @llvm.nvvm.barrier.cta.sync.all(i32 0)
  ret void
}
