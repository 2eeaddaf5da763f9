data-folder-never-used = no gateway has run on { $path } yet
listen-failed = cannot listen on { $address }: { $error }.
body-framing-invalid = a body is framed by Content-Length or by `chunked` alone
connect-method-refused = the gateway opens no tunnels
