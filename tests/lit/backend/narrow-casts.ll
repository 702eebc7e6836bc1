; RUN: rutile-opt %s --step rutile-narrow-casts | FileCheck %s

declare void @fail(i64) noreturn memory(inaccessiblemem: readwrite)

; CHECK-LABEL: define {{.*}} @checked(
; CHECK-NEXT: call i32 @llvm.fptoui.sat.i32.f32
; CHECK: panic:
; CHECK-NEXT: call i64 @llvm.fptoui.sat.i64.f32
define i64 @checked(float %x) {
  %i = call i64 @llvm.fptoui.sat.i64.f32(float %x)
  %ok = icmp ult i64 %i, 1024
  br i1 %ok, label %work, label %panic
work:
  ret i64 %i
panic:
  call void @fail(i64 %i)
  unreachable
}

; The limit may be above 2^32.
; CHECK-LABEL: define {{.*}} @any_limit(
; CHECK-NEXT: call i64 @llvm.fptoui.sat.i64.f32
define i1 @any_limit(float %x, i64 %limit) {
  %i = call i64 @llvm.fptoui.sat.i64.f32(float %x)
  %ok = icmp ult i64 %i, %limit
  ret i1 %ok
}
