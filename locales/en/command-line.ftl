grade-ok = ok
grade-warning = warning
grade-failed = failed
usage-unknown-word = there is no command or option `{ $given }`
usage-missing = { $argument } is missing
usage-bad-value = { $argument } cannot be `{ $given }`. { $why }
usage-conflict = { $argument } does not go with { $other }
usage-see-help = See --help.
