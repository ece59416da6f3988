use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::ffi::{pyro_record_alloc, pyro_record_free};

static IS_IN_USE: AtomicBool = AtomicBool::new(false);

/// Shows heap profiles what any allocator hands out. Without it they see what goes to `malloc`.
///
/// ```
/// #[global_allocator]
/// static HEAP: pyrometer::Allocator = pyrometer::Allocator(std::alloc::System);
/// ```
#[derive(Debug, Default)]
pub struct Allocator<A = System>(pub A);

pub(crate) fn is_in_use() -> bool {
    drop(std::hint::black_box(Box::new(0_u8)));
    IS_IN_USE.load(Relaxed)
}

#[inline(always)]
fn recorded(pointer: *mut u8, size: usize) -> *mut u8 {
    if !IS_IN_USE.load(Relaxed) {
        IS_IN_USE.store(true, Relaxed);
    }
    // SAFETY: it never reads through the pointer, nor calls this allocator.
    unsafe { pyro_record_alloc(pointer, size) };
    pointer
}

// SAFETY: each call goes to the inner allocator as it came.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Allocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        recorded(unsafe { self.0.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        recorded(unsafe { self.0.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe {
            pyro_record_free(pointer);
            self.0.dealloc(pointer, layout);
        }
    }

    #[inline]
    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        unsafe {
            pyro_record_free(pointer);
            recorded(self.0.realloc(pointer, layout, size), size)
        }
    }
}
