; RUN: rutile-opt --ptx %s | FileCheck %s
; RUN: sed 's/^;DEBUG //' %s | rutile-opt --ptx | FileCheck %s

; The sizes and alignments stay what CUDA C++ would be given.
; CHECK: .extern .func foreign{{$}}
; CHECK-NEXT: (
; CHECK-NEXT: .param .align 32 .b8 foreign_param_0[64]
; CHECK: .visible .func {{.*}}exported(
; CHECK-NEXT: .param .align 8 .b8 exported_param_0[19],
; CHECK-NEXT: .param .b64 exported_param_1
; CHECK: .param .align 32 .b8 param0[64];
declare void @foreign(ptr byval([64 x i8]) align 32)

define i8 @exported(ptr byval([19 x i8]) align 8 %small, ptr %large) {
  call void @foreign(ptr byval([64 x i8]) align 32 %large)
  %index = load i64, ptr %large
  %at = getelementptr i8, ptr %small, i64 %index
  %byte = load i8, ptr %at
  ret i8 %byte
}

;DEBUG !llvm.module.flags = !{!0}
;DEBUG !0 = !{i32 4, !"rutile.debug", i32 1}
