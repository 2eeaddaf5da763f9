run-tunnel-command-by-hand = Run the tunnel's command by hand, to see what it needs.
tunnel-ended-and-is-started = the tunnel ended, and is started again: { $ending }
tunnel-has-printed-no-https-address = the tunnel has printed no https address
