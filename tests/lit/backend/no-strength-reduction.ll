; LLVM's `slsr` would work out the later products by adding. It miscompiles, and must not run.
; RUN: rutile-opt %s --ptx | FileCheck %s
; RUN: llc %s -mtriple nvptx64 -o - | FileCheck %s --check-prefix LLVM

; CHECK-COUNT-2: {{mul|mad}}.lo.s32
; LLVM: mul.lo.s32
; LLVM-NOT: mul.lo.s32
define void @products(ptr %p, i32 %base, i32 %step) {
  %first = mul i32 %base, %step
  store volatile i32 %first, ptr %p
  %next = add i32 %base, 1
  %second = mul i32 %next, %step
  store volatile i32 %second, ptr %p
  %last = add i32 %base, 2
  %third = mul i32 %last, %step
  store volatile i32 %third, ptr %p
  ret void
}
