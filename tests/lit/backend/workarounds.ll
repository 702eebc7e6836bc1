; RUN: rutile-opt --ptx %s | FileCheck %s

; CHECK-LABEL: .entry packed
; CHECK: add.rn.f64 [[SUM:%rd[0-9]+]]
; CHECK: cvt.u32.u64 %cut0, [[SUM]]; st.global.b32 [%rd{{[0-9]+}}], %cut0;
define ptx_kernel void @packed(ptr %p, double %x) {
  %sum = fadd double %x, 1.0
  store double %sum, ptr %p, align 4
  ret void
}

; CHECK-LABEL: .entry negate
; CHECK-NOT: neg.s16
; CHECK: neg.s32 %wide0, %wide1; cvt.u16.u32
define ptx_kernel void @negate(ptr %p, i16 %x) {
  %negated = sub i16 0, %x
  store i16 %negated, ptr %p
  ret void
}

; LLVM 22 would multiply by the least 32-bit integer, which gives -1 the wrong sign.
; CHECK-LABEL: .entry top_bit
; CHECK-NOT: mul.wide
; CHECK: ret
define ptx_kernel void @top_bit(ptr %p, i32 %x) {
  %shifted = shl nsw i32 %x, 31
  %wide = sext i32 %shifted to i64
  store i64 %wide, ptr %p
  ret void
}

; CHECK-LABEL: .entry resize
; CHECK: cvt.rn.f32.s16 [[SINGLE:%r[0-9]+]]
; CHECK-DAG: mov.b32 %rest0, 0; mov.b64 %rd{{[0-9]+}}, {[[SINGLE]], %rest0};
; CHECK-DAG: mov.b64 {%cut0, %rest1}, %rd{{[0-9]+}}; } st.global.b32
define ptx_kernel void @resize(ptr %p, ptr %q, i16 %x) {
  %single = sitofp i16 %x to float
  %bits = bitcast float %single to i32
  %wide = zext i32 %bits to i64
  %sum = add i64 %wide, 5
  store i64 %sum, ptr %p
  %double = sitofp i16 %x to double
  store double %double, ptr %q, align 4
  ret void
}

; CHECK-LABEL: .entry least
; CHECK-DAG: cvt.s32.s16 %wide2, -5; min.s32 %wide0, %wide1, %wide2;
; CHECK-DAG: cvt.u32.u16 %wide2, -5; max.u32 %wide0, %wide1, %wide2;
define ptx_kernel void @least(ptr %p, ptr %q, i16 %x) {
  %least = call i16 @llvm.smin(i16 %x, i16 -5)
  store i16 %least, ptr %p
  %greatest = call i16 @llvm.umax(i16 %x, i16 -5)
  store i16 %greatest, ptr %q
  ret void
}

; CHECK-LABEL: .entry unused_field
; CHECK: mov.b32 [[FIELD:%r[0-9]+]], 0;
; CHECK: bra
; CHECK: ld.volatile.global.b32 [[FIELD]],
define ptx_kernel void @unused_field(ptr %p, i1 %used) {
entry:
  br i1 %used, label %fill, label %pack
fill:
  %value = load volatile i32, ptr %p
  br label %pack
pack:
  %field = phi i32 [ undef, %entry ], [ %value, %fill ]
  %byte = and i32 %field, 255
  store i32 %byte, ptr %p
  ret void
}
