//! A library that is preloaded into a test binary. It logs each file that is opened for reading, each shared
//! library, and a `*` for each program that is started. Entries end with a zero byte.
//!
//! It allocates nothing, as it may be called between `fork` and `exec`.

#![no_std]

use core::ffi::{c_char, c_int, c_long, c_void};
use core::ptr::null_mut;
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

const RTLD_NEXT: isize = -1;
const O_WRONLY: usize = 1;
const O_APPEND_AND_CLOEXEC: usize = 0o2000 | 0o2000000;
const LOG_VARIABLE: &[u8] = b"VERDIKT_USAGE\0";

#[link(name = "c")]
#[link(name = "dl")]
extern "C" {
    fn __errno_location() -> *mut c_int;
    fn __open64(path: *const c_char, flags: c_int, ...) -> c_int;
    fn abort() -> !;
    fn close(fd: c_int) -> c_int;
    fn dl_iterate_phdr(each: unsafe extern "C" fn(&Library) -> c_int, data: *mut c_void) -> c_int;
    fn dlsym(handle: isize, name: *const u8) -> *mut c_void;
    fn getenv(name: *const u8) -> *mut c_char;
    fn readlink(path: *const u8, target: *mut u8, size: usize) -> isize;
    fn snprintf(text: *mut u8, size: usize, format: *const u8, ...) -> c_int;
    fn strlen(text: *const u8) -> usize;
    fn unsetenv(name: *const u8) -> c_int;
    fn write(fd: c_int, bytes: *const u8, size: usize) -> isize;
}

/// The start of `dl_phdr_info`.
#[repr(C)]
struct Library {
    address: usize,
    name: *const u8,
}

static LOG: AtomicPtr<c_char> = AtomicPtr::new(null_mut());

/// No descriptor is kept, as tests may count or close them.
unsafe fn log(entry: *const u8) {
    let errno = *__errno_location();
    let fd = __open64(LOG.load(Relaxed), (O_WRONLY | O_APPEND_AND_CLOEXEC) as c_int);
    write(fd, entry, strlen(entry) + 1);
    close(fd);
    *__errno_location() = errno;
}

unsafe fn log_opened(fd: c_int, flags: usize) {
    if fd >= 0 && flags & O_WRONLY == 0 {
        let (mut link, mut path) = ([0; 32], [0; 4097]);
        snprintf(link.as_mut_ptr(), link.len(), b"/proc/self/fd/%d\0".as_ptr(), fd);
        let is_known = readlink(link.as_ptr(), path.as_mut_ptr(), path.len() - 1) > 0;
        log(if is_known { path.as_ptr() } else { b"*\0".as_ptr() });
    }
}

unsafe extern "C" fn log_libraries() {
    unsafe extern "C" fn each(library: &Library) -> c_int {
        log(library.name);
        0
    }
    dl_iterate_phdr(each, null_mut());
}

/// The tests see the environment that they would without us.
unsafe extern "C" fn start() {
    LOG.store(getenv(LOG_VARIABLE.as_ptr()), Relaxed);
    unsetenv(LOG_VARIABLE.as_ptr());
    unsetenv(b"LD_PRELOAD\0".as_ptr());
    log_libraries();
}

#[used]
#[link_section = ".init_array"]
static START: unsafe extern "C" fn() = start;

#[used]
#[link_section = ".fini_array"]
static END: unsafe extern "C" fn() = log_libraries;

/// Stands in for functions of the C library, none of which has more than six arguments or any but whole words.
macro_rules! watch {
    ($($name:ident)*: $before:expr, $after:expr) => {$(
        #[no_mangle]
        pub unsafe extern "C" fn $name(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> c_long {
            type Original = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize) -> c_long;
            static ORIGINAL: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
            if ORIGINAL.load(Relaxed).is_null() {
                ORIGINAL.store(dlsym(RTLD_NEXT, concat!(stringify!($name), "\0").as_ptr()), Relaxed);
            }
            $before;
            let result = core::mem::transmute::<*mut c_void, Original>(ORIGINAL.load(Relaxed))(a, b, c, d, e, f);
            $after(result as c_int, b, c);
            result
        }
    )*};
}

watch!(open open64: {}, |fd, flags, _| log_opened(fd, flags));
watch!(openat openat64: {}, |fd, _, flags| log_opened(fd, flags));
watch!(execv execve execvp fork popen posix_spawn posix_spawnp system: log(b"*\0".as_ptr()), |_, _, _| ());
watch!(dlclose: log_libraries(), |_, _, _| ());

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { abort() }
}
