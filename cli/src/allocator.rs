//! Asks the allocator for huge pages, which spare a large simulation most of its misses of the TLB,
//! and for long lists of small free blocks, of which a crowd of waiting backends needs thousands.
//!
//! A sweep's threads get huge pages only if each of their 64 MB heaps is mapped whole, and not a few
//! pages at a time. That is what `top_pad` is for.

/// glibc's `malloc` takes the request only from the environment, when a program starts. So this
/// starts the program again in the same process, unless the user has set tunables of their own.
/// Children inherit the request, so it is not for a command that times a real server.
pub fn restart_tuned() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use std::env;
        use std::os::unix::process::CommandExt;

        const TUNABLES: &str = "GLIBC_TUNABLES";
        const WANTED: &str =
            "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864:glibc.malloc.tcache_count=8192";
        let mut args = env::args_os();
        // Under a loader that was named by hand, the program's own path is not what is running.
        let is_named = |program: &std::path::Path, name: &std::ffi::OsStr| {
            program.file_name() == std::path::Path::new(name).file_name()
        };
        if let (None, Ok(program), Some(name)) =
            (env::var_os(TUNABLES), env::current_exe(), args.next())
            && is_named(&program, &name)
        {
            let mut again = std::process::Command::new(program);
            // It returns only if it fails, and then the defaults will do.
            let _ = again.arg0(name).args(args).env(TUNABLES, WANTED).exec();
        }
    }
}
