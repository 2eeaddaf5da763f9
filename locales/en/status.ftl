gateway-crashed-and-is-started = the gateway's { $task } crashed, and is started again: { $detail }
dsh-is-starting = dsh is starting
release-is-not-on-offer = dsh { $release } is not on offer. See `lockedRelease` in health, or set `dsh-version`.
