//! The `dsh-gateway` command.

fn main() -> std::process::ExitCode {
    dsh_gateway::cli::main()
}
