//! The `dsh-gateway` command.

/// A request makes a few dozen small allocations, and musl's and Windows' allocators are slow at those.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    dsh_gateway::cli::main()
}
