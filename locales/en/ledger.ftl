ledger-restore-remedy = Stop the gateway and copy a backup to ledger.sqlite in the data folder, deleting any ledger.sqlite-wal and -shm there. With no backup, start once with `dsh-gateway --new-ledger`: what dsh's own logs have is read again, but callers, devices and the spend of deleted sessions are gone
ledger-unavailable = the ledger failed: { $cause }. Check the free space and permissions of the data folder
ledger-too-new = the ledger has format { $cause }, from a newer dsh-gateway; upgrade, or use another data folder
ledger-damaged = the ledger is damaged: { $cause }. { $remedy }
ledger-missing = the ledger is missing, although this data folder had one. { $remedy }
ledger-empty = the ledger is empty, as a copy made without its -wal file can be. { $remedy }
ledger-closed = the ledger is closed, since the gateway is stopping
ledger-statement-failed = the ledger could not store or load a record: { $cause }. This is a fault in dsh-gateway, not in the disk; please report it
