gateway-crashed-and-is-started = the gateway's { $task } crashed, and is started again: { $detail }
dsh-is-starting = dsh is starting
