unexpected-reply-about-socket = an unexpected reply about a socket
it-does-not-show-even = it does not show even the gateway's own
