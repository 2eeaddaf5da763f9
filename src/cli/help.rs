//! Parses the command line, with `--help` and complaints in the user's language. The English help
//! is in the commands' doc comments, and the Chinese in `locales/zh/help.ftl`.

use clap::{
    Arg, Command, Parser, ValueEnum,
    error::{ContextKind, ErrorKind},
};

use super::{Exit, print};
use crate::{model::Language, text::messages};

pub fn parse<Cli: Parser>() -> Cli {
    let language = named_language().unwrap_or_else(Language::of_system);
    let mut command = Cli::command();
    if language == Language::Zh {
        // Only then does it have its own `--help` and `help`.
        command.build();
        command = in_chinese(command);
    }
    let parsed = command
        .try_get_matches()
        .and_then(|matches| Cli::from_arg_matches(&matches));
    parsed.unwrap_or_else(|error| {
        messages::set_language(language);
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
    fn every_command_and_option_has_help_in_chinese() {
        let mut command = super::super::Cli::command();
        command.build();
        assert_eq!(untranslated(&command), [""; 0]);
    }
}
