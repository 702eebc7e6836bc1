; RUN: rutile-opt %s --step rutile-expand-copies | FileCheck %s

; Pieces of 16 bytes, and then the elements of 8 that are left.
; CHECK-LABEL: define void @elements(
; CHECK: load <4 x i32>, {{.*}} align 8
; CHECK: load <2 x i32>, {{.*}} align 8
; CHECK-NOT: call
; CHECK: ret void
define void @elements(ptr %to, ptr %from, i64 %count) {
  %bytes = shl i64 %count, 3
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %to, ptr align 8 %from, i64 %bytes, i1 false)
  ret void
}

; CHECK-LABEL: define void @overlapping(
; CHECK: icmp ult ptr %from, %to
; CHECK: load <1 x i32>
define void @overlapping(ptr %to, ptr %from, i64 %count) {
  %bytes = shl i64 %count, 2
  call void @llvm.memmove.p0.p0.i64(ptr align 4 %to, ptr align 4 %from, i64 %bytes, i1 false)
  ret void
}

; CHECK-LABEL: define void @zeros(
; CHECK: store <16 x i32> zeroinitializer, {{.*}} align 4
define void @zeros(ptr %to) {
  call void @llvm.memset.p0.i64(ptr align 4 %to, i8 0, i64 1024, i1 false)
  ret void
}
