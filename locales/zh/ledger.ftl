ledger-restore-remedy = 请停止网关，把备份复制为数据目录里的 ledger.sqlite，并删除那里的 ledger.sqlite-wal 和 -shm。如果没有备份，用 `dsh-gateway --new-ledger` 启动一次：dsh 自己日志里的内容会重新读入，但来源、设备和已删除会话的费用会丢失
ledger-unavailable = 账本出错：{ $cause }。请检查数据目录的剩余空间和权限
ledger-too-new = 账本的格式是 { $cause }，来自更新的 dsh-gateway；请升级，或换一个数据目录
ledger-damaged = 账本已损坏：{ $cause }。{ $remedy }
ledger-missing = 账本不见了，而这个数据目录原来是有的。{ $remedy }
ledger-empty = 账本是空的，复制时漏掉 -wal 文件就会这样。{ $remedy }
ledger-closed = 网关正在停止，账本已关闭
ledger-statement-failed = 账本无法保存或读取一条记录：{ $cause }。这是 dsh-gateway 的缺陷，与磁盘无关，请报告此问题
