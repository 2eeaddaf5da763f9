socket-lookup-reply-unexpected = an unexpected reply about a socket
socket-lookup-blind = it does not show even the gateway's own
