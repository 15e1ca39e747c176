//! Loads and stores on the GPU.
//!
//! Rust pointers have no address space, so plain accesses become slow generic ones. These name
//! the space, and move a value in pieces as wide as its alignment allows.

use core::arch::asm;
use core::mem::MaybeUninit;

/// `$registers` is the operand list of one piece, and `$part` names its registers.
macro_rules! piece {
    ($module:ident, $type:ty, $class:ident, $suffix:literal, $registers:literal, $($part:ident),+) => {
        mod $module {
            use super::asm;

            #[inline(always)]
            pub unsafe fn load(from: u64, shared: bool, to: *mut u8) {
                $(let $part: $type;)+
                // SAFETY: the caller promises a readable piece at `from` and room at `to`.
                unsafe {
                    if shared {
                        asm!(
                            concat!("ld.shared.", $suffix, " ", $registers, ", [{at}];"),
                            $(out($class) $part,)+
                            at = in(reg32) from as u32,
                            options(nostack, readonly),
                        );
                    } else {
                        asm!(
                            concat!("ld.global.", $suffix, " ", $registers, ", [{at}];"),
                            $(out($class) $part,)+
                            at = in(reg64) from,
                            options(nostack, readonly),
                        );
                    }
                    core::ptr::write(to.cast(), [$($part),+]);
                }
            }

            #[inline(always)]
            pub unsafe fn store(to: u64, shared: bool, from: *const u8) {
                // SAFETY: the caller promises a piece at `from` and a writable one at `to`.
                unsafe {
                    let [$($part),+]: [$type; _] = from.cast::<[$type; _]>().read();
                    if shared {
                        asm!(
                            concat!("st.shared.", $suffix, " [{at}], ", $registers, ";"),
                            $(in($class) $part,)+
                            at = in(reg32) to as u32,
                            options(nostack),
                        );
                    } else {
                        asm!(
                            concat!("st.global.", $suffix, " [{at}], ", $registers, ";"),
                            $(in($class) $part,)+
                            at = in(reg64) to,
                            options(nostack),
                        );
                    }
                }
            }
        }
    };
}

piece!(one, u8, reg16, "u8", "{}", a);
piece!(two, u16, reg16, "b16", "{}", a);
piece!(four, u32, reg32, "b32", "{}", a);
piece!(eight, u64, reg64, "b64", "{}", a);
piece!(
    sixteen,
    u32,
    reg32,
    "v4.b32",
    "{{{}, {}, {}, {}}}",
    a,
    b,
    c,
    d
);

/// Calls `$function` of the right width on each piece of a `T`.
macro_rules! each_piece {
    ($function:ident::<$t:ty>($address:expr, $shared:expr, $local:expr)) => {{
        let width = align_of::<$t>().min(16);
        for piece in 0..size_of::<$t>() / width {
            let (address, local) = ($address + (piece * width) as u64, $local.add(piece * width));
            match width {
                1 => one::$function(address, $shared, local),
                2 => two::$function(address, $shared, local),
                4 => four::$function(address, $shared, local),
                8 => eight::$function(address, $shared, local),
                _ => sixteen::$function(address, $shared, local),
            }
        }
    }};
}

#[inline(always)]
pub unsafe fn load<T>(from: *mut T, shared: bool) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    // SAFETY: the caller promises a live, aligned element, and the pieces cover all of it.
    unsafe {
        each_piece!(load::<T>(
            from as u64,
            shared,
            value.as_mut_ptr().cast::<u8>()
        ));
        value.assume_init()
    }
}

#[inline(always)]
pub unsafe fn store<T>(to: *mut T, shared: bool, value: T) {
    // SAFETY: the caller promises a live, aligned element, and a `T` with no padding.
    unsafe {
        each_piece!(store::<T>(
            to as u64,
            shared,
            (&raw const value).cast::<u8>()
        ))
    }
}
