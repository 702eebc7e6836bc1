//! How GPU operations are declared.
//!
//! In the device pass an operation is an extern whose link name tells the compiler how to lower it
//! (`src/frontend/Intrinsics.cpp`). In the host pass it panics.

/// Declares operations, one row each:
///
/// ```ignore
/// pub fn lane_id() -> u32 = llvm "llvm.nvvm.read.ptx.sreg.laneid";
/// pub fn pack(lo: f32, hi: f32) -> u32 = pure "cvt.rn.f16x2.f32 $0, $2, $1;", "sm_80" "7.0";
/// ```
///
/// `llvm` names an LLVM intrinsic; `pure` and `asm` give PTX, without and with side effects. The
/// last two strings are the lowest architecture and PTX version, where not every target will do.
macro_rules! intrinsics {
    ($($(#[$attribute:meta])* $visibility:vis fn $name:ident($($parameter:ident: $type:ty),*)
        $(-> $result:ty)? = $kind:ident $text:expr $(, $arch:literal $ptx:literal)?;)*) => {$(
        $(#[$attribute])*
        #[inline(always)]
        $visibility fn $name($($parameter: $type),*) $(-> $result)? {
            // SAFETY: a row without `unsafe` is an operation that any operands suit.
            unsafe {
                lower!($name($($parameter: $type),*) $(-> $result)? = $kind $text $(, $arch $ptx)?)
            }
        }
    )*};
}

/// Like `intrinsics!`, for operations whose module says what their caller must ensure.
macro_rules! unsafe_intrinsics {
    ($($(#[$attribute:meta])* $visibility:vis fn $name:ident($($parameter:ident: $type:ty),*)
        $(-> $result:ty)? = $kind:ident $text:expr $(, $arch:literal $ptx:literal)?;)*) => {$(
        $(#[$attribute])*
        ///
        /// # Safety
        ///
        /// See the [module's rules](self#safety).
        #[inline(always)]
        $visibility unsafe fn $name($($parameter: $type),*) $(-> $result)? {
            // SAFETY: the caller keeps the module's rules.
            unsafe {
                lower!($name($($parameter: $type),*) $(-> $result)? = $kind $text $(, $arch $ptx)?)
            }
        }
    )*};
}

/// Declares a wait for all but the latest `n` groups. PTX wants a constant there.
macro_rules! group_wait {
    ($(#[$attribute:meta])* $name:ident = $text:literal, $arch:literal $ptx:literal) => {
        group_wait!($(#[$attribute])* $name = $text, $arch $ptx, 0 1 2 3 4 5 6);
    };
    ($(#[$attribute:meta])* $name:ident = $text:literal, $arch:literal $ptx:literal, $($n:literal)*) => {
        $(#[$attribute])*
        /// An `n` above 7 counts as 7, which waits for more.
        #[inline(always)]
        pub fn $name(n: u32) {
            // SAFETY: waiting is always sound.
            unsafe {
                match n {
                    $($n => lower!($name() = asm concat!($text, " ", $n, ";"), $arch $ptx),)*
                    _ => lower!($name() = asm concat!($text, " 7;"), $arch $ptx),
                }
            }
        }
    };
}

/// One use of an operation, as an unsafe expression.
macro_rules! lower {
    ($name:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)? = $kind:ident $text:expr) => {
        lower!($name($($parameter: $type),*) $(-> $result)? = $kind $text, "sm_70" "7.0")
    };
    ($name:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)? = $kind:ident $text:expr,
        $arch:literal $ptx:literal) => {
        call_compiler!(
            concat!("rutile|", stringify!($name), "|", $arch, "|", $ptx, "|", stringify!($kind), "|", $text),
            $name($($parameter: $type),*) $(-> $result)?
        )
    };
}

/// Calls a function that the compiler provides, as an unsafe expression.
macro_rules! call_compiler {
    ($symbol:expr, $name:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)?) => {{
        #[cfg(rutile_device)]
        unsafe extern "C" {
            #[link_name = $symbol]
            fn operation($($parameter: $type),*) $(-> $result)?;
        }
        #[cfg(not(rutile_device))]
        unsafe fn operation($(_: $type),*) $(-> $result)? {
            $crate::intrinsic::called_on_host(stringify!($name))
        }
        operation($($parameter),*)
    }};
}

#[cfg(not(rutile_device))]
#[cold]
pub(crate) fn called_on_host(name: &str) -> ! {
    panic!("`{name}` was called on the host; only a kernel that has been launched can use it")
}
