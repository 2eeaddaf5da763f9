//! Parses the command line, with `--help` and complaints in the user's language. The English help
//! is in the commands' doc comments, and the Chinese in `locales/zh/help.ftl`.

use clap::{
    Arg, Command, Parser, ValueEnum,
    error::{ContextKind, ErrorKind},
};

use super::{Exit, print};
use crate::{model::Language, text::messages};

/// The commands as `--help` lists them, under their headings.
fn groups() -> [(String, &'static [&'static str]); 6] {
    [
        (
            t!("help-group-start"),
            &["serve", "open", "key", "doctor", "stop"],
        ),
        (
            t!("help-group-tasks"),
            &[
                "run", "ops", "approve", "answer", "steer", "cancel", "resume",
            ],
        ),
        (
            t!("help-group-changes"),
            &["undo", "apply", "rewind", "worktrees"],
        ),
        (
            t!("help-group-records"),
            &["usage", "balance", "search", "backup", "forget", "import"],
        ),
        (
            t!("help-group-others"),
            &["pair", "devices", "connect", "mcp", "skill", "hana-plugin"],
        ),
        (t!("help-group-rest"), &["rehearse", "completions", "help"]),
    ]
}

pub fn parse<Cli: Parser>() -> Cli {
    Cli::try_parse().unwrap_or_else(|_| parse_for_a_reader())
}

/// Parses again with all the wording, which a command that simply runs does not wait for.
fn parse_for_a_reader<Cli: Parser>() -> Cli {
    let language = named_language().unwrap_or_else(Language::of_system);
    messages::set_language(language);
    let mut command = Cli::command();
    // Only then does it have its own `--help` and `help`.
    command.build();
    if language == Language::Zh {
        command = in_chinese(command);
    }
    let command = with_groups(command);
    let parsed = command
        .try_get_matches()
        .and_then(|matches| Cli::from_arg_matches(&matches));
    parsed.unwrap_or_else(|error| {
        let Some(complaint) = complaint(&error).filter(|_| language == Language::Zh) else {
            error.exit()
        };
        print::aside(&format!(
            "dsh-gateway: {complaint}\n{}",
            t!("usage-see-help")
        ));
        std::process::exit(Exit::BadUsage as i32)
    })
}

/// clap has only one heading for commands, so its own list is hidden and the groups stand there.
fn with_groups(command: Command) -> Command {
    let (heading, literal) = {
        let styles = command.get_styles();
        (*styles.get_header(), *styles.get_literal())
    };
    let groups = groups();
    let names = groups.iter().flat_map(|(_, names)| *names);
    let width = names.map(|name| name.len()).max().unwrap_or_default();
    let mut list = String::new();
    for (title, names) in groups {
        list += &format!("{heading}{title}{heading:#}\n");
        for name in names {
            let about = command.find_subcommand(name).and_then(Command::get_about);
            let about = about.map(ToString::to_string).unwrap_or_default();
            list += &format!("  {literal}{name:width$}{literal:#}  {about}\n");
        }
        list += "\n";
    }
    let usage = t!("help-usage-heading");
    let template =
        format!("{{about}}\n\n{heading}{usage}{heading:#}{{usage}}\n\n{list}{{all-args}}");
    command
        .override_usage("dsh-gateway [OPTIONS] [COMMAND]")
        .help_template(template)
        .mut_subcommands(|listed| listed.hide(true))
}

/// Help is printed before parsing ends, so `--lang` is looked for beforehand.
fn named_language() -> Option<Language> {
    let words: Vec<_> = std::env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let joined = words.iter().find_map(|word| word.strip_prefix("--lang="));
    let apart = words
        .windows(2)
        .find(|pair| pair[0] == "--lang")
        .map(|pair| &*pair[1]);
    Language::from_str(joined.or(apart)?, true).ok()
}

fn chinese(id: &str) -> Option<String> {
    messages::text_in(Language::Zh, &format!("help-{id}"), Vec::new())
}

/// A command's own message for it comes before one that several commands share.
fn help_for(command: &str, argument: &Arg) -> Option<String> {
    let id = argument.get_id().as_str().replace('_', "-");
    chinese(&format!("{command}--{id}")).or_else(|| chinese(&format!("any--{id}")))
}

fn in_chinese(command: Command) -> Command {
    let name = command.get_name().to_owned();
    let translate = |argument: Arg| {
        let heading = if argument.is_positional() {
            "参数"
        } else {
            "选项"
        };
        let is_of_serve = argument.get_help_heading().is_some();
        let help =
            help_for(if is_of_serve { "serve" } else { &name }, &argument).unwrap_or_default();
        let heading = if is_of_serve {
            "默认命令 `serve` 的选项"
        } else {
            heading
        };
        argument
            .help(help)
            .long_help(None)
            .help_heading(heading)
            .hide_default_value(true)
            .hide_possible_values(true)
            .hide_env(true)
    };
    command
        .about(chinese(&name).unwrap_or_default())
        .long_about(None)
        .help_template("{about}\n\n用法：{usage}\n\n{all-args}")
        .subcommand_help_heading("命令")
        .mut_args(translate)
        .mut_subcommands(in_chinese)
}

fn complaint(error: &clap::Error) -> Option<String> {
    let part = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let argument = part(ContextKind::InvalidArg);
    Some(match error.kind() {
        ErrorKind::UnknownArgument => t!("usage-unknown-word", given = argument),
        ErrorKind::InvalidSubcommand => t!(
            "usage-unknown-word",
            given = part(ContextKind::InvalidSubcommand)
        ),
        ErrorKind::MissingRequiredArgument => t!("usage-missing", argument),
        ErrorKind::ArgumentConflict => t!(
            "usage-conflict",
            argument,
            other = part(ContextKind::PriorArg)
        ),
        ErrorKind::InvalidValue | ErrorKind::ValueValidation => {
            let cause = std::error::Error::source(error).map(ToString::to_string);
            let why = cause.unwrap_or_else(|| part(ContextKind::ValidValue));
            t!(
                "usage-bad-value",
                argument,
                given = part(ContextKind::InvalidValue),
                why
            )
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    fn untranslated(command: &Command) -> Vec<String> {
        let name = command.get_name();
        let arguments = command
            .get_arguments()
            .filter(|argument| !argument.is_hide_set() && argument.get_help_heading().is_none());
        let mut missing: Vec<_> = arguments
            .filter(|argument| help_for(name, argument).is_none())
            .map(|argument| format!("{name}--{}", argument.get_id()))
            .collect();
        missing.extend(chinese(name).is_none().then(|| name.to_owned()));
        missing.extend(
            command
                .get_subcommands()
                .filter(|inner| !inner.is_hide_set())
                .flat_map(untranslated),
        );
        missing
    }

    #[test]
    fn every_command_is_in_one_group() {
        let mut command = super::super::Cli::command();
        command.build();
        let shown = command.get_subcommands().filter(|it| !it.is_hide_set());
        let mut shown: Vec<_> = shown.map(Command::get_name).collect();
        let mut grouped: Vec<_> = groups()
            .into_iter()
            .flat_map(|(_, names)| names)
            .copied()
            .collect();
        shown.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(shown, grouped);
    }

    #[test]
    fn every_command_and_option_has_help_in_chinese() {
        let mut command = super::super::Cli::command();
        command.build();
        assert_eq!(untranslated(&command), [""; 0]);
    }
}
