no-reply-in-s-it = no reply in { $seconds } s; it may be frozen
dsh-wants-its-login-token = dsh wants its login token. Copy the whole line that `dsh web` printed when it last started, `http://127.0.0.1:PORT/?token=…`, and start the gateway with --upstream "<that URL>" (keep the quotes). The token changes whenever dsh restarts
dsh-is-proxied-but-not-observed = dsh is proxied but not observed, so there is no ledger and no notices: { $cause }
history-of-session-cannot-be-read = the history of the session { $id } cannot be read: { $why }
dsh-unreachable-at-address = { $error } (at { $authority })
