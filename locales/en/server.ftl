no-gateway-has-run-on-yet = no gateway has run on { $path } yet
cannot-listen-on = cannot listen on { $address }: { $error }.
body-is-framed-by-content = a body is framed by Content-Length or by `chunked` alone
gateway-opens-no-tunnels = the gateway opens no tunnels
