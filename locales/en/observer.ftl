heartbeat-timed-out = no reply in { $seconds } s; it may be frozen
upstream-token-needed = dsh wants its login token. Copy the whole line that `dsh web` printed when it last started, `http://127.0.0.1:PORT/?token=…`, and start the gateway with --upstream "<that URL>" (keep the quotes). The token changes whenever dsh restarts
wire-unobservable = dsh is proxied but not observed, so there is no ledger and no notices: { $cause }
session-history-unreadable = the history of the session { $id } cannot be read: { $why }
dsh-unreachable-at-address = { $error } (at { $authority })
