//! Keeps the library from taking the dynamic loader's lock in a collection.

fn main() {
    // glibc takes that lock to register a thread-local's destructor. Its holder may be running a
    // constructor that waits for libgc's lock, which the collecting thread holds. The standard
    // library links the function weakly, and without it uses a pthread key, which takes no lock.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os: String| os == "linux") {
        let argument: &str = "-Wl,--wrap=__cxa_thread_atexit_impl";
        println!("cargo::rustc-link-arg-cdylib={argument}");
        println!("cargo::metadata=link_arg={argument}");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
