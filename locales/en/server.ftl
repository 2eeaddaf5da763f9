data-folder-never-used = no gateway has run on { $path } yet
listen-failed = cannot listen on { $address }: { $error }.
body-framing-invalid = a body is framed by Content-Length or by `chunked` alone
connect-method-refused = the gateway opens no tunnels
config-not-taken = config.toml has a mistake, so the earlier settings still hold: { $error }
config-needs-restart = config.toml has changes that take effect only at the next start
remedy-mend-config = Mend the file, and save it.
remedy-restart-for-config = Restart the gateway when no op is running.
